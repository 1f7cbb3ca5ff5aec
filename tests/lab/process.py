"""Running a simulator as a process of its own."""

from __future__ import annotations

import argparse
import json
import os
import signal
import time
from pathlib import Path

from lab.serving import LoopbackServer


def parser(module: str, description: str | None) -> argparse.ArgumentParser:
    """The options that `serve` needs. Each simulator adds its own."""
    options = argparse.ArgumentParser(prog=f"python -m {module}", description=description)
    options.add_argument("--state-file", type=Path, required=True, help="gets the URL, token and process ID as JSON")
    options.add_argument("--max-seconds", type=float, default=900, help="exit after this long, even if nobody asks")
    return options


def serve(server: LoopbackServer, arguments: argparse.Namespace, **login: str) -> None:
    """Serve until asked to quit, terminated or out of time. `login` goes into the state file."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with server:
        try:
            _announce(arguments.state_file, {"url": server.url, **login, "pid": os.getpid()})
            server.asked_to_quit.wait(arguments.max_seconds)
            # Let the reply to /lab/quit leave before its connection is closed.
            time.sleep(0.1)
        except KeyboardInterrupt:
            pass


def _announce(path: Path, facts: dict[str, str | int]) -> None:
    """Readers poll for the file, so it must never be seen half written."""
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    draft.write_text(json.dumps(facts))
    draft.replace(path)
