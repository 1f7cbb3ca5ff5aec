"""Moves an instance, and confirms that it has arrived.

Berth stops and starts it itself. Left to LXD, a move of a running instance that is not live may cut its power.
"""

from __future__ import annotations

from contextlib import suppress

from ...._engine.errors import BerthError
from ...._engine.model import Vm
from ...common.failures import NoEffect
from ..client import Call, TaskFailed, path
from ..cloud_init import INSTANCE_ID
from ..config import Instance
from ..marks import TRANSIT, Transit, transit_key, transit_of
from ..read.rules import CLUSTER_GROUP
from ..replies import Refused
from .instances import Instances

# Some versions renew the one with each move, which makes cloud-init run again, and some drop the other.
_LOST_IN_A_MOVE = (INSTANCE_ID, CLUSTER_GROUP)


def move(instances: Instances, vm: Vm, target: str, mode: str) -> None:
    instance = instances.find(vm)
    source, was_running, failure = instance.host, instance.running, None
    if source != target:
        if was_running and mode == "offline":
            raise NoEffect("vm_changed", "it has been started since the plan was made")
        instance = set_out(instances, instance, vm)
        if mode == "restart":
            instance = instances.shut_down(instance, vm)
        instance, failure = relocate(instances, instance, vm, target)
    instance = settle(instances, instance)
    if mode == "restart":
        # An earlier run's move may have ended since the plan was made.
        start_or_go_back(instances, instance, vm, source if source != target else _way_back(instance, vm))
    elif was_running and not instance.running:
        raise TaskFailed(f"it was running, and is now stopped on {instance.host}" + (f": {failure}" if failure else ""))
    if failure:
        raise NoEffect(failure.code, f"it is on {instance.host}: {failure}")


def start(instances: Instances, vm: Vm) -> None:
    """An instance that a dead run has left where it cannot start goes back, as that run would have taken it."""
    instance = settle(instances, instances.find(vm))
    try:
        start_or_go_back(instances, instance, vm, _way_back(instance, vm))
    except NoEffect as error:
        instances.warnings.append(f"{vm.name}: {error}")


def set_out(instances: Instances, instance: Instance, vm: Vm) -> Instance:
    """Notes what a rerun must know. The note of a move that was never finished holds the older, and right, values."""
    if vm.unfinished and transit_of(instance):
        return instance
    kept = {key: instance.own[key] for key in _LOST_IN_A_MOVE if key in instance.own}
    return instances.set_keys(instance, transit_key(instance, Transit(instance.name, kept)))


def relocate(instances: Instances, instance: Instance, vm: Vm, target: str) -> tuple[Instance, BerthError | None]:
    """Returns a failure that is over. One that may still have effects is raised, so that its intent is kept."""
    body = {"name": instance.name, "migration": True, "live": instance.running}
    call = Call("POST", path("instances", instance.name), body, {"project": instance.project, "target": target})
    failure: BerthError = TaskFailed("it did not stay on its target")
    try:
        instances.api.write(call, instances.guard, lambda: instances.find(vm).host == target, instances.timeout)
    except (Refused, TaskFailed) as error:
        failure = error
    instance = instances.find(vm)
    return instance, None if instance.host == target else failure


def settle(instances: Instances, instance: Instance) -> Instance:
    """Gives back what the move took, and drops the note."""
    if (transit := transit_of(instance)) is None:
        return instance
    lost = {
        key: transit.keys[key]
        for key in _LOST_IN_A_MOVE
        if transit.keys.get(key, "") not in ("", instance.own.get(key))
    }
    try:
        return instances.set_keys(instance, {**lost, TRANSIT: ""})
    except (Refused, TaskFailed) as error:  # a restricted project forbids such keys, which must not keep it down
        instances.warnings.append(f"{instance.name}: {' and '.join(lost) or TRANSIT} could not be put back: {error}")
    with suppress(Refused, TaskFailed):
        return instances.set_keys(instance, {TRANSIT: ""})
    return instance


def start_or_go_back(instances: Instances, instance: Instance, vm: Vm, way_back: str | None) -> None:
    """NoEffect says that it had to go back, and runs there."""
    try:
        instances.start(instance)
    except (Refused, TaskFailed) as error:
        if way_back in (None, instance.host):
            raise
        back, failure = relocate(instances, set_out(instances, instance, vm), vm, way_back or "")
        try:
            if failure:
                raise failure from None
            instances.start(settle(instances, back))
        except BerthError as second:
            raise TaskFailed(f"it is stopped: {error}; and taking it back to {way_back} failed: {second}") from second
        raise NoEffect(
            error.code, f"it does not start on {instance.host}, and runs on {way_back} again: {error}"
        ) from None


def _way_back(instance: Instance, vm: Vm) -> str | None:
    """Only a host that the plan still counts it on, or that a drain keeps empty, is certain to have room."""
    if vm.host != instance.host:
        return vm.host
    return vm.marks.home if vm.unfinished and vm.unfinished.action == "move" else None
