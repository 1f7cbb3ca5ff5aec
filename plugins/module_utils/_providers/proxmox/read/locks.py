"""The locks that routine work takes on a guest, and that end by themselves."""

from __future__ import annotations

import re

from ...common.failures import Unreachable
from ..client import Api
from ..replies import Refused
from .listing import Guest, guest_at
from .replication import is_syncing

PASSING = ("backup", "snapshot", "snapshot-delete", "rollback", "fstrim", "disk")
REFUSAL = re.compile(rf"is locked \(({'|'.join(PASSING)})\)")


def lock_on(api: Api, vmid: str, node: str) -> str | None:
    """A guest that cannot be asked has none. Its step then finds out what is wrong."""
    try:
        guest = guest_at(api, vmid, node, "qemu") or guest_at(api, vmid, node, "lxc")
        return _lock_of(api, guest) if guest else None
    except (Refused, Unreachable):
        return None


def _lock_of(api: Api, guest: Guest) -> str | None:
    if guest.lock in PASSING:
        return guest.lock
    return "replication" if is_syncing(api, guest) else None
