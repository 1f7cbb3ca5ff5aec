"""What one run knows for certain. Each read may come from another replica, so a later one can show less."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from ...interface import Json
from ..marks import is_berths
from .listing import Listing


class Memory:
    def __init__(self) -> None:
        self.bought: set[str] = set()  # the hosts that it allocated and has not released
        self.launched: set[str] = set()
        self.by_token: dict[str, str] = {}  # the instances that it has seen, by client token
        self.records: dict[str, dict[str, Any] | None] = {}  # its own writes; None is a deletion
        self.listed_records: dict[str, dict[str, Any]] = {}  # as last read
        self.did_not_start: str | None = None  # the name of an instance; after that, no other is stopped
        self.writing_a_record = threading.Lock()
        self._changes: dict[tuple[str, str], Callable[[Json], bool]] = {}
        self._never_listed: set[str] = set()

    def expect(self, id: str, aspect: str, holds: Callable[[Json], bool]) -> None:
        """Notes a change to a host or an instance. It replaces an earlier one of the same aspect."""
        self._changes[id, aspect] = holds

    def expected(self, id: str, aspect: str) -> Callable[[Json], bool]:
        return self._changes.get((id, aspect), bool)

    def missing_from(self, listing: Listing) -> set[str]:
        """What this run made. To plan without it would be to make it again."""
        unlisted = {id for id in self.bought if not is_berths(listing.hosts.get(id))}
        return unlisted | (self.launched - listing.instances.keys())

    def is_ahead_of(self, listing: Listing) -> bool:
        """Whether the listing looks late. Somebody else may have undone a change, so this is no proof."""
        return bool(self._unmet(listing) or listing.unlisted_guests - self._never_listed)

    def accept(self, listing: Listing) -> None:
        for key in self._unmet(listing):
            del self._changes[key]
        self._never_listed |= listing.unlisted_guests
        self.by_token |= {one.get("ClientToken", ""): id for id, one in listing.instances.items()}

    def _unmet(self, listing: Listing) -> list[tuple[str, str]]:
        listed = listing.hosts | listing.instances
        return [key for key, holds in self._changes.items() if key[0] in listed and not holds(listed[key[0]])]
