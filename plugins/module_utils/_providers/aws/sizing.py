"""The instance types that an instance can be changed to."""

from __future__ import annotations

from ..._engine.model import Obstacle, Size, Sizing, Vm
from ..base import Json
from .instances import size_of
from .listing import InstanceTypes, family_of, host_of


def sizing_of(vm: Vm, instance: Json, types: InstanceTypes) -> Sizing:
    if ".metal" in instance["InstanceType"]:
        return Sizing(fixed=Obstacle("cannot_resize", "it is bare metal"))
    names = types.sizes_in(family_of(instance["InstanceType"])) | {instance["InstanceType"]}
    sizes = (Size(*size_of(types.known[name]), name) for name in names)
    return Sizing(
        _obstacle(vm, instance), types=tuple(sorted(sizes, key=lambda size: (size.cpu, size.memory, str(size))))
    )


def _obstacle(vm: Vm, instance: Json) -> Obstacle | None:
    if vm.mobility.kind == "none":
        return vm.mobility.obstacle
    if instance.get("HibernationOptions", {}).get("Configured"):
        return Obstacle("cannot_resize", "it is enabled for hibernation, so AWS does not let its type change")
    return None if host_of(instance) else Obstacle("cannot_resize", "it is on no Dedicated Host")
