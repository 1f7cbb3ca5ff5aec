"""The results that say where VMs are, which `vm` and `vm_host_select` share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._engine.model import Fleet, Vm
from .._engine.model.request import Request
from .results import described_host

Found = Sequence[tuple[Request, Vm]]


def placements(found: Found) -> dict[str, str]:
    return {vm.name: vm.host for _, vm in found}


def hosts_of(fleet: Fleet, found: Found) -> list[dict[str, Any]]:
    return [described_host(fleet.hosts[name]) for name in sorted({vm.host for _, vm in found})]
