"""Waits for a slot. AWS frees one some time after an instance has left, and no call reserves one."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ...common.waiting import ticks
from ...interface import Json
from ..client import Api
from ..read.hosts import COMING, LEAVING, is_scrubbed
from ..read.listing import free_slots, host_of, instances_by_id, read_host, state_of

# How long a host that looks full, for no reason that can be seen, is given to think again.
_PATIENCE = 20.0
# The same for one that still counts an instance that has left.
_PATIENCE_WITH_LEAVERS = 600.0


def is_open(host: Json | None) -> bool:
    return host is not None and host["State"] == "available"


def has_slot(host: Json | None, instance_type: str) -> bool:
    return is_open(host) and free_slots(host or {}).get(instance_type, 0) > 0


def looks(api: Api, host_id: str, timeout: float) -> Iterator[tuple[Json | None, bool]]:
    """The host, read again and again for as long as it may soon make room, and whether this look is the last.

    The caller holds the lease, so a Mac's scrubbing is not waited for.
    """
    for spent in ticks(timeout):
        host = read_host(api, host_id)
        coming = host is not None and host["State"] in COMING
        patient = spent < _PATIENCE or (spent < _PATIENCE_WITH_LEAVERS and _counts_leavers(api, host))
        last = spent >= timeout or is_scrubbed(host) or not (coming or patient)
        yield host, last
        if last:
            return


def guests_of(api: Api, host: Json | None) -> Collection[Json]:
    return instances_by_id(api, (guest["InstanceId"] for guest in (host or {}).get("Instances") or ())).values()


def _counts_leavers(api: Api, host: Json | None) -> bool:
    here = (host or {}).get("HostId")
    return any(state_of(one) in LEAVING or host_of(one) != here for one in guests_of(api, host))
