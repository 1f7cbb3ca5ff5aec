"""The part of a drain that replaces VMs: a new one is built elsewhere, and the old one is deleted once that is up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...errors import certain
from ...fit.movability import can_only_be_rebuilt
from ...model import Fleet, Marks, Names, Obstacle, Vm
from ...model.policy import Policy
from ...model.request import Request, as_begun, new_vm
from ...model.rule_tags import read_tag
from ...steps import CreateVm, DeleteVm, Step
from ..named import existing
from ..update_marks import check_references

_NOT_ASKED = Obstacle(
    "needs_rebuild",
    "it cannot be moved. With its entry in `vms`, `allow: [replace]` rebuilds it on another host and loses its disks",
)
_NOT_OURS = Obstacle(
    "needs_rebuild", "it cannot be moved. Berth did not make it, and rebuilds it only after `state: adopted`"
)
_NO_SPEC = Obstacle(
    "needs_rebuild", "it cannot be moved, and `allow: [replace]` needs its entry in `vms` to rebuild it"
)


class Rebuilds:
    """Sorts the VMs that can leave only by being rebuilt, and gathers the steps for those that the drain takes on."""

    def __init__(
        self, fleet: Fleet, policy: Policy, vms: Sequence[Vm], specs: Sequence[Request], allow: Names, checked: bool
    ) -> None:
        self._fleet = fleet
        self._policy = policy
        self._allow = allow
        self._checked = checked
        self._vms = {vm.id: vm for vm in vms if can_only_be_rebuilt(vm)}
        self._leaving_groups = {name for vm in vms for name in vm.rules.affinity}
        names = {vm.name for vm in self._vms.values()}
        self._specs = {vm.id: spec for spec in specs if spec.name in names and (vm := existing(fleet, spec))}
        self.steps: list[Step] = []
        self.new_vms: dict[str, Vm] = {}
        self.begun: list[Vm] = []  # those that have a replacement already
        self.successors: dict[str, Vm] = {}  # by the old VM's id: what is to be built, if it finds a host
        self.obstacles: dict[str, Obstacle] = {}
        # Replacements that were begun come first, since the others may have to wait for them.
        for vm in sorted(self._vms.values(), key=lambda vm: fleet.replacement_of(vm) is None):
            self._sort(vm)
        check_references(fleet, [self._specs[id] for id in self.successors])

    def original(self, vm: Vm) -> Vm:
        return vm if vm.host else self._vms[vm.marks.replaces or ""]

    def begin(self, new: Vm, host: str) -> None:
        self.new_vms[new.name] = new
        create = CreateVm(vm=new.name, host=host, reason="replace")
        self.steps += [create, DeleteVm.on(self.original(new), "replace")]

    def finish(self, old: Vm) -> Obstacle | None:
        """Adds the steps that are left of a replacement, or says why the old VM must stay."""
        new = certain(self._fleet.replacement_of(old))
        if problem := self._problem_with(new, old):
            advice = "To start afresh, delete the replacement by its id"
            return Obstacle("replacement", f"its replacement (id {new.id} on {new.host}) {problem}. {advice}")
        if new.half_made:
            self.new_vms[new.name] = self._succeeding(old, as_begun(self._specs[old.id], new, self._fleet))
            self.steps.append(CreateVm.resuming(new))
        self.steps.append(DeleteVm.on(old, "replace"))
        return None

    def _sort(self, vm: Vm) -> None:
        if not self._consented(vm):
            self.obstacles[vm.id] = self._not_asked(vm)
        elif vm.protected:
            self.obstacles[vm.id] = Obstacle("protected", "it cannot be moved, and is protected against deletion")
        elif self._fleet.replacement_of(vm):
            self.begun.append(vm)
        elif obstacle := self._cannot_begin(vm):
            self.obstacles[vm.id] = obstacle
        else:
            self.successors[vm.id] = self._succeeding(vm, new_vm(self._specs[vm.id], self._fleet))

    def lacks_only_consent(self, vm: Vm) -> bool:
        """Whether `replace` is worth a trial."""
        return vm.id in self._specs and "replace" not in self._allow | vm.rules.allow and vm.owned and not vm.protected

    def _not_asked(self, vm: Vm) -> Obstacle:
        if not vm.owned:
            return _NOT_OURS
        return Obstacle("needs_rebuild", "it cannot be moved") if vm.protected or vm.id in self._specs else _NOT_ASKED

    def _consented(self, vm: Vm) -> bool:
        """The task's `replace` gives way where the disks can be kept at a price that was agreed to, or at none."""
        if "replace" in vm.rules.allow:
            return True
        may_stay = "shutdown" in (vm.rules.allow if vm.running else self._allow | vm.rules.allow)
        return "replace" in self._allow and not may_stay

    def _cannot_begin(self, vm: Vm) -> Obstacle | None:
        if first := self._fleet.vms.get(vm.marks.replaces or ""):
            advice = "Finish that host's drain, or delete one of the two by its id"
            return Obstacle("replacement", f"it has yet to take over from id {first.id} on {first.host}. {advice}")
        spec = self._specs.get(vm.id)
        if spec is None:
            return _NO_SPEC
        if not vm.owned:  # a name alone never gets somebody else's VM deleted
            return _NOT_OURS
        if spec.ip and spec.ip in vm.addresses:
            return Obstacle("address", f"its replacement cannot have {spec.ip} too; give another in `addresses`")
        if vm.rules.control_plane and spec.rules.control_plane not in (None, vm.rules.control_plane):
            return Obstacle("control_plane", f"its entry would take it out of control plane {vm.rules.control_plane}")
        if joined := (spec.rules.affinity - vm.rules.affinity) & self._leaving_groups:
            advice = "Provision it with that entry first, so that the group leaves as one"
            return Obstacle("affinity", f"its entry adds it to {min(joined)}, which is being drained too. {advice}")
        return self._turn_obstacle(vm)

    def _turn_obstacle(self, vm: Vm) -> Obstacle | None:
        for old in self._fleet.vms.values() if vm.rules.control_plane else ():
            if old.rules.control_plane == vm.rules.control_plane and self._stays_paired(old):
                return Obstacle("quorum", f"members are replaced one at a time, and {old.name} on {old.host} is first")
        return None

    def _stays_paired(self, old: Vm) -> bool:
        """Whether it has a replacement that this drain will not see through."""
        new = self._fleet.replacement_of(old)
        return new is not None and (old not in self.begun or self._problem_with(new, old) is not None)

    def _succeeding(self, old: Vm, new: Vm) -> Vm:
        """A rule of the old VM that the entry does not mention still holds for the new one."""
        stated = new.marks.rules.given()
        earlier = self._fleet.replacement_of(old)
        checked = self._checked or (earlier is not None and earlier.marks.awaits == "check")
        # Its seat in a control plane is stored, since the tag or the tool that gave it one may not know the new VM.
        rules = replace(old.marks.rules, **{"control_plane": old.rules.control_plane, **stated})
        marks = replace(new.marks, rules=rules, replaces=old.id, awaits="check" if checked else "boot")
        unstored = self._policy.govern(replace(old, marks=Marks())).rules
        tags = new.tags.union(filter(read_tag, old.tags - old.marks.tags))  # the rules that were typed on the old one
        return self._policy.govern(replace(new, tags=tags, marks=marks, implied=unstored.plus(new.implied)))

    def _problem_with(self, new: Vm, old: Vm) -> str | None:
        host = self._fleet.hosts[new.host]
        if host.drained or not host.online:
            return "is on a host that is drained or offline"
        if new.marks.awaits == "check" and not self._checked:
            return "has not passed its readiness tasks, and this run has none; run it with them again"
        if new.half_made:
            return self._problem_finishing(new, self._specs.get(old.id))
        if old.rules.control_plane not in (None, new.rules.control_plane):
            return f"is not a member of control plane {old.rules.control_plane}"
        return None if new.running and not new.in_doubt else "is not running"

    def _problem_finishing(self, new: Vm, spec: Request | None) -> str | None:
        if spec is None:
            return "is half made, and finishing it needs the entry in `vms`"
        joined = spec.rules.affinity - new.rules.affinity
        return f"got its host before its entry named affinity group {min(joined)}" if joined else None
