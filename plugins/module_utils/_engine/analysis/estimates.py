"""Says which sizes in a fleet are not limits, but measured or unknown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..model import Fleet

_MOST_NAMED = 5


def size_warnings(fleet: Fleet) -> Iterator[str]:
    for resource in ("memory", "cpu"):
        if names := [vm.name for vm in fleet.vms.values() if resource in vm.unlimited]:
            yield f"{_some(names)}: no limit on {resource}, so the measured use is counted, which may grow"
    for host in sorted({vm.host for vm in fleet.vms.values() if vm.unreadable}):
        names = [vm.name for vm in fleet.vms.values() if vm.unreadable and vm.host == host]
        yield f"{_some(names)}: size, rules and home cannot be read until {host} answers again"


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
