# Copyright (c) Berth contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs a module as usual, tells it where Ansible was started, and shows its progress while it runs."""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from ansible.plugins.action.normal import ActionModule as NormalAction
from ansible.utils.display import Display

from ..module_utils._frontend.options import PROGRESS_VARIABLE, START_FOLDER_VARIABLE

_PAUSE = 0.2


class ActionModule(NormalAction):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Any:
        run_module: Callable[..., Any] = super().run
        original = self._task.environment
        silent = self._task.no_log or self._task.async_val
        with nullcontext("") if silent else _shown_file() as progress:
            layers = original if isinstance(original, list) else [original or {}]
            self._task.environment = [*layers, {PROGRESS_VARIABLE: progress, START_FOLDER_VARIABLE: str(Path.cwd())}]
            try:
                return run_module(tmp, task_vars)
            finally:
                self._task.environment = original


@contextmanager
def _shown_file() -> Iterator[str]:
    """The path of a file whose lines are displayed as they are added."""
    finished = threading.Event()
    with tempfile.NamedTemporaryFile("rb", prefix="berth-progress-") as progress:
        follower = threading.Thread(target=_follow, args=(progress, finished), daemon=True)
        follower.start()
        try:
            yield progress.name
        finally:
            finished.set()
            follower.join()


def _follow(progress: IO[bytes], finished: threading.Event) -> None:
    rest, last_round = b"", False
    while not last_round:
        last_round = finished.wait(_PAUSE)
        *lines, rest = (rest + progress.read()).split(b"\n")
        for line in lines:
            # Names come from the provider, and must not be able to steer a terminal.
            Display().display("".join(filter(str.isprintable, line.decode(errors="replace"))))
