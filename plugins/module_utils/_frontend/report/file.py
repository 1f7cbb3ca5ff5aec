"""The file that a page goes to."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..._engine.errors import InputError

GENERATOR = "berth.placement.site_report"


class PageFile:
    """It is checked before the site is read, which can take minutes."""

    def __init__(self, dest: str) -> None:
        self.path = Path(os.path.realpath(dest))
        with self._explained():
            if not self.path.parent.is_dir():
                raise InputError(f"dest: there is no folder {self.path.parent}")
            if self.path.exists() and not self.path.is_file():
                raise InputError(f"dest: {self.path} is not a file; name one, such as berth-report.html")
            self._old = self.path.read_bytes() if self.path.exists() else b""
        if self._old and f'<meta name="generator" content="{GENERATOR}">'.encode() not in self._old:
            raise InputError(f"dest: {self.path} is not one of Berth's reports, so it is kept; name another file")

    def differs_from(self, page: str) -> bool:
        return self._old != page.encode()

    def write(self, page: str) -> None:
        """Whoever serves the file never sees half a page."""
        draft = self.path.with_name(f".berth-{os.getpid()}.html")
        with self._explained():
            file = draft.open("xb")
            try:
                with file:
                    if self.path.exists():
                        shutil.copymode(self.path, draft)
                    file.write(page.encode())
                draft.replace(self.path)
            finally:
                draft.unlink(missing_ok=True)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"dest: {self.path} cannot be written: {error.strerror}") from None
