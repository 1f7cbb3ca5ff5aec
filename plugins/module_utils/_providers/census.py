"""For a provider that reads only a job's own VMs: a way to learn whether some other VM exists."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol, runtime_checkable

from .._engine.model import Vm


@runtime_checkable
class CensusTaker(Protocol):
    def census(self, tag: str | None) -> Iterator[Vm]:
        """The id, name and tags of every VM of the site, after a `read`, which it leaves as it is.

        The caller stops at the VM that it looks for, so the cheapest come first, and then those with this tag.
        A VM may come more than once, and lack its tags but for the last time.
        """
