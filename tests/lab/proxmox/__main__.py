"""Serve a ready-made site as a process of its own."""

from __future__ import annotations

import argparse
import json
import os
import signal
import time
from collections.abc import Callable
from pathlib import Path

from lab.proxmox.cluster import Cluster
from lab.proxmox.server import Server
from lab.proxmox.sites import ceph_site, empty_site

SITES: dict[str, Callable[..., Cluster]] = {"ceph": ceph_site, "empty": empty_site}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m lab.proxmox", description=__doc__)
    parser.add_argument("--site", choices=SITES, default="ceph")
    parser.add_argument("--version", type=int, choices=(8, 9), default=9)
    parser.add_argument("--state-file", type=Path, required=True, help="gets the URL, token and process ID as JSON")
    parser.add_argument("--task-seconds", type=float, default=0.03, help="how long a task takes")
    parser.add_argument("--max-seconds", type=float, default=900, help="exit after this long, even if nobody asks")
    return parser.parse_args()


def _announce(path: Path, server: Server) -> None:
    """Readers poll for the file, so it must never be seen half written."""
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    draft.write_text(json.dumps({"url": server.url, "token": server.cluster.token, "pid": os.getpid()}))
    draft.replace(path)


def main() -> None:
    arguments = _arguments()
    server = Server(SITES[arguments.site](arguments.version, task_seconds=arguments.task_seconds))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with server:
        try:
            _announce(arguments.state_file, server)
            server.asked_to_quit.wait(arguments.max_seconds)
            # Let the reply to /lab/quit leave before its connection is closed.
            time.sleep(0.1)
        except KeyboardInterrupt:
            pass


if __name__ == "__main__":
    main()
