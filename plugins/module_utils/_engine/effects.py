"""What steps do to the model. Previews, diffs and the marks that the executor writes all come from here."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from . import capacity
from .model import NO_NAMES, Fleet, Host, Marks, Vm
from .plan import Draft, Step


def marks_after(draft: Draft, vm: Vm, step: Step) -> Marks:
    marks = vm.marks
    if step.action == "tag" and not step.finishes_a_move:
        return draft.new_marks[vm.id]
    if step.action == "stop":
        return replace(marks, stopped_for=vm.host)
    if step.action == "start" and not step.finishes_a_move:
        return replace(marks, stopped_for=None)
    if step.action == "move" and step.reason == "drain":
        return _leaving_home(draft, vm, step)
    if step.action == "move" and step.reason == "return":
        return homeless(marks)
    return marks


def homeless(marks: Marks) -> Marks:
    return replace(marks, home=None, home_allow=NO_NAMES)


def _leaving_home(draft: Draft, vm: Vm, step: Step) -> Marks:
    used = (draft.allow | vm.rules.allow) & {"restart", "lose_quorum"} if step.mode == "restart" else NO_NAMES
    earlier = draft.fleet.hosts.get(vm.marks.home or "")
    if earlier and earlier.cordons and earlier.name != vm.host:
        # It is only a lodger here, and still belongs to the first host that it was drained from.
        return replace(vm.marks, home_allow=vm.marks.home_allow | used)
    return replace(vm.marks, home=vm.host, home_allow=used)


def vm_after(draft: Draft, vm: Vm, step: Step) -> Vm:
    marks = marks_after(draft, vm, step)
    restarted = step.action in ("start", "create") or step.mode == "restart"
    changed = replace(
        vm,
        host=step.target or step.host or vm.host,
        running=restarted or (vm.running and step.action != "stop"),
        marks=marks,
        tags=(vm.tags - vm.marks.tags) | marks.tags if step.action == "tag" else vm.tags,
        unfinished=None if step.reason == "resume" else vm.unfinished,
    )
    return draft.policy.govern(changed)


def host_after(draft: Draft, host: Host, step: Step) -> Host:
    own = host.cordon_of(draft.cordon.owner)
    cordons = [cordon for cordon in host.cordons if cordon is not own]
    if step.action == "cordon":
        # Cordoning again neither forgets the reason nor makes a drained host count as up.
        kept = own or draft.cordon
        reason, drained = draft.cordon.reason or kept.reason, draft.cordon.drained or kept.drained
        cordons.append(replace(draft.cordon, reason=reason, drained=drained))
    return replace(host, cordons=tuple(sorted(cordons, key=lambda cordon: cordon.owner)))


def fleet_after(draft: Draft, steps: Iterable[Step]) -> Fleet:
    """The fleet once the steps have run. Space is taken but not given back, so it errs on the full side."""
    fleet = draft.fleet
    hosts, vms = dict(fleet.hosts), dict(fleet.vms)
    free = {("storage", storage.key): storage.free for storage in fleet.storages}
    for step in steps:
        vm = draft.vm_of(step)
        if vm is None:
            hosts[step.host or ""] = host_after(draft, hosts[step.host or ""], step)
        elif step.action == "delete":
            del vms[vm.id]
        else:
            before = vms.get(vm.id, vm)
            vms[vm.id] = vm_after(draft, before, step)
            for account, amount in capacity.claim(fleet, draft.policy, before, hosts[vms[vm.id].host]).items():
                if account in free:
                    free[account] -= int(amount)
    storages = tuple(replace(storage, free=free["storage", storage.key]) for storage in fleet.storages)
    return replace(fleet, hosts=hosts, vms=vms, storages=storages)
