"""Says what to do about a VM that blocks a drain because its host cannot be reached."""

from __future__ import annotations

from ...model import Obstacle, Vm

_BY_HAND = "recover the VM on another host with the platform's own tools, or delete it there"


def stranded(vm: Vm, why: Obstacle, lacks_only_replace: bool) -> Obstacle:
    """`why` is what else keeps it on its host. A provider may say in the VM's mobility how to recover it."""
    stated = vm.mobility.obstacle
    if lacks_only_replace:
        way_out = "`allow: [replace]` rebuilds the VM on another host and loses its disks"
    elif stated and stated.reason == "host_offline":
        way_out = stated.message
    elif vm.mobility.kind == "rebuild" and why.reason != "host_offline":
        way_out = f"delete the VM with the platform's own tools, or have it rebuilt: {why.message}"
    else:
        way_out = _BY_HAND
    return Obstacle(
        "host_offline",
        f"its host {vm.host} cannot be reached. Bring the host back and drain again. If it is gone for good, {way_out}",
    )
