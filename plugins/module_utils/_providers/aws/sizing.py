"""The instance types that an instance can be changed to."""

from __future__ import annotations

from ..._engine.model import Obstacle, Size, Sizing, Vm
from .api import Json
from .instances import size_of
from .listing import InstanceTypes, family_of, host_of


def sizing_of(vm: Vm, instance: Json, types: InstanceTypes) -> Sizing:
    if obstacle := _obstacle(vm, instance):
        return Sizing(fixed=obstacle)
    names = types.sizes_in(family_of(instance["InstanceType"])) | {instance["InstanceType"]}
    sizes = (Size(*size_of(types.known[name]), name) for name in names)
    return Sizing(types=tuple(sorted(sizes, key=lambda size: (size.cpu, size.memory, size.instance_type))))


def _obstacle(vm: Vm, instance: Json) -> Obstacle | None:
    if vm.mobility.kind == "none":
        return vm.mobility.obstacle
    if ".metal" in instance["InstanceType"]:
        return Obstacle("immobile", "it is bare metal, which Berth does not resize")
    if instance.get("HibernationOptions", {}).get("Configured"):
        return Obstacle("immobile", "it is enabled for hibernation, so AWS does not let its type change")
    return None if host_of(instance) else Obstacle("immobile", "it is on no Dedicated Host")
