"""Matches the steps of a plan with the fleet, and knows which of them must precede which."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from ..fit.groups import Groups
from ..model import Names, Vm
from ..plan.draft import HOST_ACTIONS, Draft, Step
from ..plan.effects import vm_after


def fault(step: Step, text: str) -> str:
    return f"step {step.id} ({step.describe()}): {text}"


class Event:
    def __init__(self, step: Step, vm: Vm, after: Vm) -> None:
        self.step = step
        self.vm = vm  # as it is when the step starts
        self.after = after
        self.arrives_on = None if step.reason == "resume" else step.arrives_on  # resumed work holds its room already
        self.goes_down = step.action in ("stop", "delete") or step.mode == "restart"


class Replay:
    def __init__(self, draft: Draft, steps: Sequence[Step]) -> None:
        self.draft = draft
        self.steps = steps
        self.fleet = draft.fleet
        self.groups = Groups(draft.fleet, draft.policy, draft.new_vms.values())
        self.events: list[Event] = []
        self.cordon_steps: dict[str, Step] = {}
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

    @cached_property
    def boundaries_met(self) -> Mapping[str, set[Names]]:
        """By host, the licence boundaries of the VMs that are there or arrive, but for those that come home."""
        met = defaultdict(set)
        stays = [(vm.hosts[-1], vm) for vm in self.fleet.vms.values()]
        arrivals = [(one.arrives_on, one.vm) for one in self.events if one.arrives_on not in (None, one.vm.marks.home)]
        for host, vm in (*stays, *arrivals):
            met[host or ""].add(self.fleet.boundaries_of(vm))
        return met

    def consents(self, event: Event) -> Names:
        allow = self.draft.allow | event.vm.rules.allow
        return event.vm.usable(allow | event.vm.marks.home_allow if event.step.reason == "return" else allow)

    def record(self, step: Step) -> Iterator[str]:
        """Matches a step with the host or the VM that it names."""
        if (step.host or step.source) not in self.fleet.hosts or (step.host or step.target) not in self.fleet.hosts:
            yield fault(step, "it names no known host")
        elif step.action in ("cordon", "uncordon"):
            if self.cordon_steps.setdefault(step.host or "", step) is not step:
                yield fault(step, "another step changes the same cordon")
        elif step.action in HOST_ACTIONS:
            self.market_steps.append(step)
        elif (vm := self.draft.vm_of(step)) is None:
            yield fault(step, "it names no known VM")
        else:
            previous, vm = self.latest.get(vm.id, (None, vm))
            if previous and (previous.action == "delete" or not self.precedes(previous, step)):
                yield fault(step, f"it conflicts with step {previous.id}")
            elif problem := self._mismatch(step, vm):
                yield fault(step, problem)
            else:
                self.events.append(event := Event(step, vm, vm_after(self.draft, vm, step)))
                self.latest[vm.id] = (step, event.after)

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
