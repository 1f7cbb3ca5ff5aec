"""What steps do to the model. Previews, diffs and the marks that the executor writes all come from here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from ..fit import resources
from ..model import NO_NAMES, Fleet, Host, Marks, Mobility, Size, Vm
from ..speed import altered, without_collection
from .draft import Draft, Step

_FREE_TO_MOVE = Mobility()
_COVER_A_RETURN = frozenset({"restart", "erase_local_disks", "lose_quorum"})


def marks_after(draft: Draft, vm: Vm, step: Step) -> Marks:
    marks = vm.marks
    if step.action == "create":  # a half-made VM ends with the marks that are asked for now
        return draft.new_vms.get(vm.name, vm).marks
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
    if step.action == "resize":
        return replace(marks, resizing_to=step.size if step.mode == "pending" else None)
    return marks


def homeless(marks: Marks) -> Marks:
    return replace(marks, home=None, home_allow=NO_NAMES)


def ready(marks: Marks) -> Marks:
    return replace(marks, awaits=None)


def _leaving_home(draft: Draft, vm: Vm, step: Step) -> Marks:
    used = (draft.allow | vm.rules.allow) & _COVER_A_RETURN if step.mode == "restart" else NO_NAMES
    earlier = draft.fleet.hosts.get(vm.marks.home or "")
    if earlier and earlier.cordons and earlier.name != vm.host:
        # It is only a lodger here, and still belongs to the first host that it was drained from.
        return replace(vm.marks, home_allow=vm.marks.home_allow | used)
    return altered(vm.marks, home=vm.host, home_allow=used)


def vm_after(draft: Draft, vm: Vm, step: Step) -> Vm:
    marks = marks_after(draft, vm, step)
    restarted = step.action in ("start", "create") or step.mode == "restart"
    changed = altered(
        vm,
        host=step.target or step.host or vm.host,
        running=restarted or (vm.running and step.action != "stop"),
        marks=marks,
        tags=(vm.tags - vm.marks.tags) | marks.tags if step.action in ("tag", "create") else vm.tags,
        unfinished=None if step.reason == "resume" else vm.unfinished,
    )
    if not vm.host:  # its image binds a VM only until it exists
        changed = altered(changed, staging=None, mobility=_FREE_TO_MOVE)
    return draft.policy.govern(resized(changed, step.size, step.mode) if step.size else changed)


def resized(vm: Vm, size: Size, mode: str | None) -> Vm:
    """The VM at a new size, before its marks and the policy are seen to. What can change at once does not wait."""
    now, is_live = vm.size, vm.sizing.is_live
    if mode != "pending":
        now = size
    elif is_live(now, replace(now, cpu=size.cpu)):
        now = replace(now, cpu=size.cpu)
    if is_live(now, replace(now, memory=size.memory)):
        now = replace(now, memory=size.memory)
    return altered(vm, **vars(now), sizing=replace(vm.sizing, pending=None if now == size else size))


def host_after(draft: Draft, host: Host, step: Step) -> Host:
    if step.action not in ("cordon", "uncordon"):
        return draft.new_hosts[host.name] if step.action == "update_host" else host
    own = host.cordon_of(draft.cordon.owner)
    cordons = [cordon for cordon in host.cordons if cordon is not own]
    if step.action == "cordon":
        # Cordoning again neither forgets the reason nor makes a drained host count as up.
        kept = own or draft.cordon
        reason, drained = draft.cordon.reason or kept.reason, draft.cordon.drained or kept.drained
        cordons.append(replace(draft.cordon, reason=reason, drained=drained))
    return replace(host, cordons=tuple(sorted(cordons, key=lambda cordon: cordon.owner)), cordon_incomplete=False)


@without_collection()
def fleet_after(draft: Draft, steps: Iterable[Step]) -> Fleet:
    """The fleet once the steps have run. Slots and measured memory are estimates that err on the full side."""
    fleet = draft.fleet
    hosts, vms = dict(fleet.hosts), dict(fleet.vms)
    taken: Counter[resources.Account] = Counter()
    for step in steps:
        vm = draft.vm_of(step)
        if vm is None:
            host = hosts.pop(step.host or "")
            hosts |= {} if step.action == "release_host" else {host.name: host_after(draft, host, step)}
            continue
        before = vms.pop(vm.id, vm)
        after = None if step.action == "delete" else vm_after(draft, before, step)
        if after:
            vms[vm.id] = after
        elif step.reason == "replace":
            vms |= {id: replace(new, marks=ready(new.marks)) for id, new in vms.items() if new.marks.replaces == vm.id}
        _account_for(draft, before, after, taken)
    storages = tuple(replace(one, free=max(one.free - taken["storage", one.key], 0)) for one in fleet.storages)
    hosts = {name: _less_room(host, taken) for name, host in hosts.items()}
    return replace(
        fleet, hosts=hosts, vms=vms, storages=storages, released=fleet.released | (fleet.hosts.keys() - hosts.keys())
    )


def _account_for(draft: Draft, before: Vm, after: Vm | None, taken: Counter[resources.Account]) -> None:
    """Books one step against the figures that providers report: disk space, slots and measured memory."""
    fleet, policy = draft.fleet, draft.policy
    moved = after is None or after.host != before.host
    if moved and before.host and not before.half_made:
        taken.subtract(resources.credit(fleet, policy, before))
    if after and (moved or before.half_made):
        arriving = before if after.size == before.size else altered(after, host=before.host)
        taken.update(resources.claim(fleet, policy, arriving, fleet.hosts[after.host]))
    elif after and after.size != before.size:
        amounts = resources.growth(fleet, policy, before, after)
        taken.update(amounts | {key: max(after.memory - before.memory, 0) for key in amounts if key[0] == "memory"})
    elif after and after.running and not before.running:
        taken["memory", after.host] += after.memory


def _less_room(host: Host, taken: Counter[resources.Account]) -> Host:
    if host.slots is not None and (share := taken["slots", host.name]):
        return replace(host, slots={kind: int(count * max(1 - share, 0)) for kind, count in host.slots.items()})
    if host.memory_used is not None and (memory := taken["memory", host.name]):
        return replace(host, memory_used=max(host.memory_used + memory, 0))
    return host
