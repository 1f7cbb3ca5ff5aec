"""Replays a plan against the fleet, in every order that its `after` lists permit.

It shares the model with the planners, and neither their fit check nor their search: a fault in one is caught by
the other. For each step it counts every arrival not ordered after it, and credits only departures ordered before it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from . import capacity
from .effects import host_after, vm_after
from .groups import Group, Groups
from .model import ANY_STORAGE, Host, Names, Vm
from .plan import HOST_ACTIONS, Draft, Step
from .quorum import ControlPlanes, site_obstacle


def faults(draft: Draft, steps: Sequence[Step], done: Collection[int] = ()) -> list[str]:
    """Every way in which the steps that are not yet done would break a promise. Empty for a safe plan."""
    if malformed := list(_numbering_faults(steps)):
        return malformed
    replay = _Replay(draft, steps)
    if unmatched := [fault for step in steps if step.id not in done for fault in replay.record(step)]:
        return unmatched
    checks = (replay.steps_alone, replay.room, replay.separation, replay.togetherness, replay.quorums, replay.hosts)
    return list(dict.fromkeys(fault for check in checks for fault in check()))


def _numbering_faults(steps: Sequence[Step]) -> Iterator[str]:
    seen: set[int] = set()
    for step in steps:
        if step.id in seen:
            yield _fault(step, "its id is used twice")
        if not seen.issuperset(step.after):
            yield _fault(step, "it waits for a step that is not listed before it")
        seen.add(step.id)


def _fault(step: Step, text: str) -> str:
    return f"step {step.id} ({step.describe()}): {text}"


def _forbidden(step: Step, vm: Vm) -> str | None:
    if step.action == "delete" and vm.protected:
        return "the VM is protected"
    if step.action == "stop" and vm.mobility.unstoppable:
        return vm.mobility.unstoppable.message
    return None


@dataclass(frozen=True)
class _Event:
    step: Step
    vm: Vm  # as it is when the step starts

    @property
    def arrives_on(self) -> str | None:
        """The host where this step takes new room. Resumed work holds its room already."""
        return None if self.step.reason == "resume" else self.step.arrives_on

    @property
    def goes_down(self) -> bool:
        return self.step.action in ("stop", "delete") or self.step.mode == "restart"


class _Replay:
    def __init__(self, draft: Draft, steps: Sequence[Step]) -> None:
        self.draft = draft
        self.fleet = draft.fleet
        self.groups = Groups(draft.fleet, draft.policy, draft.new_vms.values())
        self.events: list[_Event] = []
        self.host_steps: dict[str, Step] = {}  # those that change a cordon
        self.market_steps: list[Step] = []
        self.latest: dict[str, tuple[Step, Vm]] = {}
        self.bit = {step.id: 1 << index for index, step in enumerate(steps)}
        self.ancestors: dict[int, int] = {}
        for step in steps:
            self.ancestors[step.id] = 0
            for earlier in step.after:
                self.ancestors[step.id] |= self.ancestors[earlier] | self.bit[earlier]

    def precedes(self, first: Step, second: Step) -> bool:
        return bool(self.ancestors[second.id] & self.bit[first.id])

    def consents(self, event: _Event) -> Names:
        allow = self.draft.allow | event.vm.rules.allow
        return event.vm.usable(allow | event.vm.marks.home_allow if event.step.reason == "return" else allow)

    def record(self, step: Step) -> Iterator[str]:
        """Matches a step with the host or the VM that it names."""
        if any(name not in self.fleet.hosts for name in (step.host or step.source, step.host or step.target)):
            yield _fault(step, "it names no known host")
        elif step.action in ("cordon", "uncordon"):
            if self.host_steps.setdefault(step.host or "", step) is not step:
                yield _fault(step, "another step changes the same cordon")
        elif step.action in HOST_ACTIONS:
            self.market_steps.append(step)
        elif (vm := self.draft.vm_of(step)) is None:
            yield _fault(step, "it names no known VM")
        else:
            previous, vm = self.latest.get(vm.id, (None, vm))
            if previous and (previous.action == "delete" or not self.precedes(previous, step)):
                yield _fault(step, f"it conflicts with step {previous.id}")
            elif problem := self._mismatch(step, vm):
                yield _fault(step, problem)
            else:
                self.events.append(_Event(step, vm))
                self.latest[vm.id] = (step, vm_after(self.draft, vm, step))

    def _mismatch(self, step: Step, vm: Vm) -> str | None:
        if step.vm != vm.name or (step.vm_uid and vm.uid and step.vm_uid != vm.uid):
            return "that id now belongs to another VM"
        if step.reason == "resume" and (vm.unfinished is None or vm.half_made != (step.action == "create")):
            return "there is nothing to resume"
        if step.action == "create" and step.reason != "resume":
            return "the VM exists" if vm.host else None
        if step.action == "tag" and step.reason != "resume" and vm.id not in self.draft.new_marks:
            return "the task changes no marks of this VM"
        return None if vm.host == (step.source or step.host) else f"the VM is on {vm.host or 'no host'}"

    def steps_alone(self) -> Iterator[str]:
        for event in self.events:
            problems = list(self._action_problems(event))
            if event.arrives_on:
                host = self._host_during(event.step, event.arrives_on)
                problems += [*self._host_problems(event.vm, host), *self._rule_problems(event.vm, host)]
            yield from (_fault(event.step, problem) for problem in problems)

    def _host_during(self, step: Step, name: str) -> Host:
        """The host at its least welcoming, over every order that the plan permits."""
        host, change = self.fleet.hosts[name], self.host_steps.get(name)
        if change is None:
            return host
        applies = self.precedes(change, step) if change.action == "uncordon" else not self.precedes(step, change)
        return host_after(self.draft, host, change) if applies else host

    def _action_problems(self, event: _Event) -> Iterator[str]:
        step, vm = event.step, event.vm
        if vm.host and not self.fleet.hosts[vm.host].online:
            yield "its host is offline"
        if vm.mobility.busy and step.reason != "resume":
            yield "another operation holds the VM"
        if step.action == "move" and step.reason == "resume":
            if vm.unfinished and (step.target, step.mode) != (vm.unfinished.host, vm.unfinished.mode):
                yield "that is not the move that was begun"
        elif step.action == "move":
            yield from self._move_problems(event)
        elif self.draft.draining and step.action in ("create", "delete"):
            yield from self._replacement_problems(event)
        elif step.action == "stop" and (vm.host not in self.draft.draining or "shutdown" not in self.consents(event)):
            yield "stopping it needs a drain and `allow: [shutdown]`"
        elif step.action == "start" and step.reason != "resume" and not vm.marks.stopped_for:
            yield "Berth did not stop this VM"
        if obstacle := _forbidden(step, vm):
            yield obstacle

    def _replacement_problems(self, event: _Event) -> Iterator[str]:
        step = event.step
        old = event.vm if step.action == "delete" else self.draft.replaced_by(step)
        if old is None or old.host not in self.draft.draining or old.mobility.kind != "rebuild":
            yield "the task does not call for this replacement"
        elif "replace" not in self.draft.allow | old.rules.allow or old.rules.move == "never":
            yield "it needs `allow: [replace]`, and a VM that may move"
        elif step.action == "delete" and not self._is_replaced_before(old, step):
            yield "no replacement is up by then"
        elif step.reason not in ("replace", "resume"):  # the executor goes by it to mark the replacement ready
            yield "it needs `reason: replace`"
        elif event.arrives_on and (other := self._member_in_replacement(old, step)):
            yield f"it can overlap the replacement of {other.name}, on the same control plane"

    def _is_replaced_before(self, old: Vm, step: Step) -> bool:
        building = [event.step for event in self.events if self.draft.replaced_by(event.step) == old]
        if building:
            return all(self.precedes(create, step) and self._stays_up(create.host or "") for create in building)
        new = self.fleet.replacement_of(old)
        if new is None or new.half_made or new.in_doubt or not new.running:
            return False
        return self._stays_up(new.host)

    def _stays_up(self, name: str) -> bool:
        host = self.fleet.hosts[name]
        return host.online and not host.drained and name not in self.draft.draining

    def _member_in_replacement(self, old: Vm, create: Step) -> Vm | None:
        """Another member of its control plane that can exist twice when this creation starts."""
        if old.rules.control_plane is None:
            return None
        earlier = [event.step for event in self.events if self.precedes(event.step, create)]
        doubled = [vm for vm in self.fleet.vms.values() if self.fleet.replacement_of(vm)]
        doubled += filter(None, map(self.draft.replaced_by, earlier))
        gone = {step.vm_id for step in earlier if step.action == "delete"}
        members = (vm for vm in doubled if vm.rules.control_plane == old.rules.control_plane)
        return next((vm for vm in members if vm.id not in gone), None)

    def _move_problems(self, event: _Event) -> Iterator[str]:
        step, vm = event.step, event.vm
        asked_for = {"drain": vm.host in self.draft.draining, "return": step.target == vm.marks.home}
        if not asked_for.get(step.reason or "") or step.target == vm.host:
            yield "the task does not call for this move"
        if vm.mobility.kind not in ("live", "restart") or vm.unfinished:
            yield "the VM is not known to be movable"
        if vm.rules.move == "never":
            yield "the VM has `move: never`"
        if (step.mode == "offline") == vm.running:
            yield f"the VM is {'running' if vm.running else 'stopped'}"
        if step.mode == "live" and vm.mobility.restart_reason(step.target or ""):
            yield "the VM cannot move there live"
        if step.mode == "restart" and "restart" not in self.consents(event):
            yield "it needs `allow: [restart]`"
        if (preferred := self.fleet.ha_preference(vm)) and step.target not in preferred:
            yield "HA would move the VM again"

    def _host_problems(self, vm: Vm, host: Host) -> Iterator[str]:
        if not host.online or host.cordons or host.closed:
            yield f"{host.name} is not in service"
        if host.name in vm.mobility.unreachable:
            yield vm.mobility.unreachable[host.name].message
        if host.networks is not None and not vm.networks <= host.networks:
            yield f"{host.name} lacks a network"
        named = vm.disks.keys() - {ANY_STORAGE}
        if self.fleet.storages and not host.planned and not all(self.fleet.storage(name, host.name) for name in named):
            yield f"{host.name} lacks a storage"
        if host.slots is not None:
            if not host.slots.get(vm.instance_type or ""):
                yield f"{host.name} has no such slot"
        elif vm.cpu > host.cpu or vm.memory > host.memory or (vm.instance_type and not vm.memory):
            yield f"{host.name} cannot run a VM of this size"

    def _rule_problems(self, vm: Vm, host: Host) -> Iterator[str]:
        rules = vm.rules
        holds = {
            "zone": rules.zone in (None, host.zone),
            "pool": rules.pool in (None, host.pool),
            "host_tags": rules.host_tags <= host.tags | host.reserved_for,
            "reserved_for": not host.reserved_for or not host.reserved_for.isdisjoint(rules.host_tags),
            "only_hosts": not rules.only_hosts or host.name in rules.only_hosts,
            "not_hosts": host.name not in rules.not_hosts,
            "network": vm.zones is None or host.zone in vm.zones,
            "own_host": (host.kept_for is not None) == vm.marks.own_host and host.kept_for in (None, vm.name),
            "policy.host_overrides": not host.off_limits or host.name == vm.marks.home,
            "not_with": not self.groups.missing_partners(vm),
        }
        yield from (f"it breaks `{rule}`" for rule, held in holds.items() if not held)

    def hosts(self) -> Iterator[str]:
        getting = {step.host: step for step in self.market_steps if step.action in ("add_host", "await_host")}
        for event in self.events:
            get = getting.get(event.arrives_on)
            if event.arrives_on and self.fleet.hosts[event.arrives_on].pending:
                yield from (
                    () if get and self.precedes(get, event.step) else [_fault(event.step, "its host is not ready")]
                )
        for step in self.market_steps:
            host = self.fleet.hosts[step.host or ""]
            if step.action in ("add_host", "await_host") and replace(step, id=0, after=()) != Step.to_get(host):
                yield _fault(step, "the task calls for another host")
            if step.action == "release_host" and (vm := self._left_on(host.name, step)):
                yield _fault(step, f"{vm.name} can still be on it")
        if len(getting) < sum(step.action in ("add_host", "await_host") for step in self.market_steps):
            yield "a host is added twice"

    def _left_on(self, host: str, release: Step) -> Vm | None:
        leaving = (event for event in self.events if event.step.action in ("move", "delete"))
        gone = {event.vm.id for event in leaving if self.precedes(event.step, release)}
        there = [vm for vm in self.fleet.vms.values() if host in vm.hosts and vm.id not in gone]
        return next(iter(there + [event.vm for event in self.events if event.step.arrives_on == host]), None)

    def room(self) -> Iterator[str]:
        takes: dict[capacity.Account, list[tuple[Step, int | Fraction]]] = defaultdict(list)
        gives: dict[capacity.Account, list[tuple[Step, int | Fraction]]] = defaultdict(list)
        for event in self.events:
            if event.arrives_on is None:
                continue
            host = self.fleet.hosts[event.arrives_on]
            claim = capacity.claim(self.fleet, self.draft.policy, event.vm, host)
            borrowed = capacity.staging_claim(self.fleet, event.vm, host)
            left = capacity.credit(self.fleet, self.draft.policy, event.vm) if event.vm.host else {}
            for book, amounts in ((takes, claim), (takes, borrowed), (gives, borrowed), (gives, left)):
                for account, amount in amounts.items():
                    book[account].append((event.step, amount))
        free = capacity.room(self.fleet, self.draft.policy)
        for account, arrivals in takes.items():
            if sum(amount for _, amount in arrivals) <= free[account]:
                continue
            for step in (step for step, amount in arrivals if amount):
                taken = sum(amount for other, amount in arrivals if not self.precedes(step, other))
                given = sum(amount for other, amount in gives[account] if self.precedes(other, step))
                if taken > free[account] + given:
                    yield _fault(step, f"it can overfill the {account[0]} of {account[1]}")

    def separation(self) -> Iterator[str]:
        stays: dict[tuple[Group, str], list[tuple[Vm, Step | None]]] = defaultdict(list)
        departures: dict[tuple[str, str], list[Step]] = defaultdict(list)
        for vm in self.fleet.vms.values():
            for group in self.groups.apart(vm):
                for host in vm.hosts:
                    stays[group, host].append((vm, None))
        for event in (event for event in self.events if event.arrives_on):
            departures[event.vm.id, event.vm.host].append(event.step)
            for group in self.groups.apart(event.vm):
                stays[group, event.arrives_on or ""].append((event.vm, event.step))
        for event in (event for event in self.events if event.arrives_on):
            host = event.arrives_on or ""
            for group in self.groups.apart(event.vm):
                met = [
                    other
                    for other, came in stays[group, host]
                    if other.id != event.vm.id and self._may_meet(event.step, came, departures[other.id, host])
                ]
                if met and not self._may_colocate(event, group, stays[group, host]):
                    yield _fault(event.step, f"it can put {event.vm.name} beside {met[0].name}, against `{group.kind}`")

    def _may_meet(self, step: Step, came: Step | None, departures: list[Step]) -> bool:
        if came and self.precedes(step, came):
            return False
        return not any(self.precedes(left, step) and (came is None or self.precedes(came, left)) for left in departures)

    def _may_colocate(self, event: _Event, group: Group, stays: list[tuple[Vm, Step | None]]) -> bool:
        """Every member but the first on the host needs the consent, and only a drain may use it."""
        if group.kind == "not_with" or event.step.reason != "drain":
            return False
        if "colocate" in self.consents(event):
            return True
        others = [(vm, came) for vm, came in stays if vm.id != event.vm.id]
        return all(came and "colocate" in self.draft.allow | vm.rules.allow for vm, came in others)

    def togetherness(self) -> Iterator[str]:
        before: dict[str, set[str]] = defaultdict(set)
        after: dict[str, set[str]] = defaultdict(set)
        for vm in self.fleet.vms.values():
            for name in vm.rules.affinity:
                before[name].add(vm.host)
        # While a VM and its replacement both exist, it is the replacement's place that will last.
        replaced = {vm.marks.replaces for vm in [*self.fleet.vms.values(), *self.draft.new_vms.values()]}
        for vm in {**self.fleet.vms, **{id: vm for id, (_, vm) in self.latest.items()}}.values():
            for name in () if vm.id in replaced else vm.rules.affinity:
                after[name].add(vm.host)
        for name in sorted(after):
            if len(after[name]) > max(len(before[name]), 1):
                yield f"affinity group {name} would end on {', '.join(sorted(after[name]))}"

    def quorums(self) -> Iterator[str]:
        newly_drained = frozenset(name for name, step in self.host_steps.items() if step.action == "cordon")
        if self.draft.cordon.drained and (
            obstacle := site_obstacle(self.fleet, self.draft.policy, newly_drained, self.draft.allow)
        ):
            yield obstacle.message
        planes = ControlPlanes(self.fleet, self.draft.draining | self._back_in_time())
        deleted = {event.vm.id for event in self.events if event.step.action == "delete"}
        previous: dict[str, Step] = {}
        for event in self.events:
            step, vm, plane = event.step, event.vm, event.vm.rules.control_plane
            if plane is None or (step.action in ("create", "tag") and not self.draft.replaced_by(step)):
                continue
            if plane in previous and not self.precedes(previous[plane], step):
                yield _fault(step, f"it can overlap step {previous[plane].id}, on the same control plane")
            previous[plane] = step
            if self.draft.draining and step.action == "delete":  # its replacement has taken its seat
                continue
            needed = step.reason != "resume" and not planes.members(vm) <= deleted
            if event.goes_down and needed and (obstacle := planes.obstacle(vm, self.consents(event))):
                yield _fault(step, obstacle.message)
            if step.action in ("stop", "delete"):
                planes.mark_down(vm)
            elif step.action == "start":
                planes.mark_up(vm)

    def _back_in_time(self) -> Names:
        """The hosts that stop counting as drained before any VM goes down."""
        downs = [event.step for event in self.events if event.goes_down]
        return frozenset(
            name
            for name, change in self.host_steps.items()
            if change.action == "uncordon"
            and not host_after(self.draft, self.fleet.hosts[name], change).drained
            and all(self.precedes(change, step) for step in downs)
        )
