"""Changes the limits of an instance, with a restart or a move where the plan says so."""

from __future__ import annotations

from ...._engine.errors import BerthError
from ...._engine.model import Size, Vm
from ...common.failures import NoEffect
from ...interface import Json
from .. import config
from ..client import TaskFailed
from ..config import Instance
from ..replies import Refused
from . import move
from .instances import Instances


class LxdResizer:
    def __init__(self, instances: Instances) -> None:
        self._instances = instances

    def resize(self, vm: Vm, size: Size, target: str, mode: str) -> bool:
        instances = self._instances
        instance = instances.find(vm)
        if mode != "restart" and instance.host == target:
            try:
                self._set(instance, vm.size, size)
            except (Refused, TaskFailed) as error:
                raise NoEffect(error.code, str(error)) from None
            return True
        if instance.running and mode != "restart":
            raise NoEffect("vm_changed", "it has been started since the plan was made")
        instance = instances.shut_down(move.set_out(instances, instance, vm), vm)
        try:
            self._arrive(instance, vm, (vm.size, size), target, start=mode == "restart")
        except (Refused, TaskFailed) as error:
            try:
                instance = self._set(instances.find(vm), size, vm.size)
                self._arrive(move.set_out(instances, instance, vm), vm, (size, vm.size), vm.host, mode == "restart")
            except BerthError as second:
                raise TaskFailed(f"it is stopped: {error}; and putting it back as it was failed: {second}") from second
            raise NoEffect(error.code, f"{error}; it is as it was, on {vm.host}") from None
        return True

    def _arrive(self, instance: Instance, vm: Vm, sizes: tuple[Size, Size], host: str, start: bool) -> None:
        """It moves first, so that a run that dies in between never leaves it too large for where it is."""
        if instance.host != host:
            instance, failure = move.relocate(self._instances, instance, vm, host)
            if failure:
                raise failure
        instance = move.settle(self._instances, self._set(instance, *sizes))
        if start:
            self._instances.start(instance)

    def _set(self, instance: Instance, old: Size, new: Size) -> Instance:
        return self._instances.edit(instance, lambda now: _change(now, old, new))


def _change(instance: Instance, old: Size, new: Size) -> Json:
    """A limit that stays is not written, so that it goes on following its profile."""
    keys: dict[str, str] = {}
    devices = {}
    if new.cpu != old.cpu:
        keys |= config.cpu_keys(new.cpu, instance.config)
    if new.memory != old.memory:
        keys["limits.memory"] = f"{new.memory}MiB"
        name, root = config.root_disk(instance.devices)
        if config.has_room_for_state(root, old.memory) and not config.has_room_for_state(root, new.memory):
            devices[name] = {**root, "size.state": f"{new.memory}MiB"}
    return {"config": keys, **({"devices": devices} if devices else {})}
