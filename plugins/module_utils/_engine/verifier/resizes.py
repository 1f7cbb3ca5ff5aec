"""Whether a VM may be given a size, and in that way."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import Host, Size, Vm
from ..model.units import CORE
from .replay import Event, Replay


def resize_problems(replay: Replay, event: Event) -> Iterator[str]:
    step, vm = event.step, event.vm
    size, goal = step.size or vm.size, replay.terms.new_sizes.get(vm.id)
    if goal is None or not (vm.size.at_least(goal).holds(size) and size.holds(vm.size.at_most(goal))):
        yield "the task does not call for this size"
    if vm.sizing.fixed or vm.unfinished or vm.mobility.kind == "unknown":
        yield "the VM is not known to be resizable"
    if not _is_valid(vm, size):
        yield "the VM cannot have this size"
    if step.host and not _can_run(replay.fleet.hosts[step.host], vm, size):
        yield f"{step.host} cannot run a VM of this size"
    yield from _mode_problems(replay, event, size)


def _is_valid(vm: Vm, size: Size) -> bool:
    sizing = vm.sizing
    if sizing.types or size.instance_type:
        return size in sizing.types
    cpu_is_valid = size.cpu == vm.cpu or not (sizing.whole_cores and size.cpu % CORE)
    return cpu_is_valid and (size.memory == vm.memory or size.memory in (sizing.memory_steps or [size.memory]))


def _can_run(host: Host, vm: Vm, size: Size) -> bool:
    if host.slots is None:
        return size.cpu <= max(host.cpu, vm.cpu) and size.memory <= max(host.memory, vm.memory)
    free = host.slots.get(size.instance_type or "")
    return free is not None and (free > 0 or vm.size.holds(size))


def _mode_problems(replay: Replay, event: Event, size: Size) -> Iterator[str]:
    mode, vm = event.step.mode, event.vm
    if (mode == "offline") == vm.running:
        yield f"the VM is {'running' if vm.running else 'stopped'}"
    if mode == "live" and not vm.sizing.is_live(vm.size, size):
        yield "the VM cannot get this size while it runs"
    if mode == "pending" and (not vm.sizing.defers or event.step.target):
        yield "the change cannot be left pending"
    if mode == "restart" and "restart" not in replay.consents(event):
        yield "it needs `allow: [restart]`"
