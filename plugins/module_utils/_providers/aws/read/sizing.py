"""The instance types that an instance can be changed to."""

from __future__ import annotations

from ...._engine.model import Obstacle, Size, Sizing, Vm
from ...._engine.model.units import CORE
from ...interface import Json
from .instances import size_of
from .listing import InstanceTypes, family_of, free_slots, host_of


def sizing_of(vm: Vm, instance: Json, host: Json, types: InstanceTypes) -> Sizing:
    if ".metal" in instance["InstanceType"]:
        return Sizing(fixed=Obstacle("cannot_resize", "it is bare metal"))
    names = types.sizes_in(family_of(instance["InstanceType"])) | {instance["InstanceType"]}
    every = (Size(*size_of(types.known[name]), name) for name in names)
    sizes = (size for size in every if size == vm.size or not (vm.size.holds(size) and _is_refused(host, size)))
    return Sizing(
        _obstacle(vm, instance), types=tuple(sorted(sizes, key=lambda size: (size.cpu, size.memory, str(size))))
    )


def _is_refused(host: Json, size: Size) -> bool:
    """Whether a host of mixed sizes has the vCPUs for a type and no slot of it, so that a stop would free none."""
    if host.get("HostProperties", {}).get("InstanceType") or not free_slots(host):
        return False
    spare = host["AvailableCapacity"].get("AvailableVCpus", 0) * CORE
    return spare >= size.cpu and not free_slots(host).get(size.instance_type or "")


def _obstacle(vm: Vm, instance: Json) -> Obstacle | None:
    if vm.mobility.kind == "none":
        return vm.mobility.obstacle
    if instance.get("HibernationOptions", {}).get("Configured"):
        return Obstacle("cannot_resize", "it is enabled for hibernation, so AWS does not let its type change")
    return None if host_of(instance) else Obstacle("cannot_resize", "it is on no Dedicated Host")
