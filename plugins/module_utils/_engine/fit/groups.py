"""The groups that VMs' rules put them in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..model import NO_RULES, Fleet, Rules, Vm
from ..model.policy import Policy


class Group(NamedTuple):
    kind: str  # the rule that makes it
    name: str


class Groups:
    """Looks up a VM's groups. A `not_with` rule becomes a group of two, so that it binds both VMs."""

    def __init__(self, fleet: Fleet, policy: Policy, newcomers: Iterable[Vm] = ()) -> None:
        self._apart = {"anti_affinity", "not_with"}
        if policy.control_plane_spread == "required":
            self._apart.add("control_plane")
        self._missing: dict[str, list[str]] = defaultdict(list)
        newcomers = list(newcomers)
        ruled = [vm for vm in (*fleet.vms.values(), *newcomers) if vm.rules is not NO_RULES]
        self._groups: dict[str, list[Group]] = defaultdict(list, {vm.id: named_groups(vm.rules) for vm in ruled})
        if any(vm.rules.not_with for vm in ruled):
            everyone = fleet.with_vms(newcomers)
            for vm in everyone.vms.values():
                for reference in sorted(vm.rules.not_with):
                    self._pair(vm, reference, everyone.matching(reference))

    def of(self, vm: Vm) -> Sequence[Group]:
        return self._groups.get(vm.id, ())

    def apart(self, vm: Vm) -> list[Group]:
        """The VM's groups whose members may not share a host."""
        return [group for group in self._groups.get(vm.id, ()) if group.kind in self._apart]

    def keeps_apart(self, group: Group) -> bool:
        return group.kind in self._apart

    def missing_partners(self, vm: Vm) -> Sequence[str]:
        return self._missing.get(vm.id, ())

    def _pair(self, vm: Vm, reference: str, partners: list[Vm]) -> None:
        if not partners:
            self._missing[vm.id].append(reference)
        for partner in partners:
            pair = Group("not_with", " and ".join(sorted((vm.id, partner.id))))
            if partner.id != vm.id and pair not in self._groups[vm.id]:
                self._groups[vm.id].append(pair)
                self._groups[partner.id].append(pair)


def named_groups(rules: Rules) -> list[Group]:
    groups = [Group("control_plane", rules.control_plane)] if rules.control_plane else []
    for kind in ("anti_affinity", "affinity", "spread_groups"):
        if names := getattr(rules, kind):
            groups += [Group(kind, name) for name in sorted(names)]
    return groups


def bundles(vms: Iterable[Vm]) -> list[tuple[Vm, ...]]:
    """Splits VMs into the sets that must land together: those on one host that affinity groups link."""
    waiting = list(vms)
    members = defaultdict(list)
    for vm in waiting:
        for name in vm.rules.affinity:
            members[vm.host, name].append(vm)
    seen: set[str] = set()
    found: list[tuple[Vm, ...]] = []
    for first in waiting:
        if not first.rules.affinity:
            found.append((first,))
            continue
        if first.id in seen:
            continue
        seen.add(first.id)
        bundle = [first]
        for vm in bundle:  # grows as it is walked
            for name in sorted(vm.rules.affinity):
                joining = [other for other in members.pop((vm.host, name), []) if other.id not in seen]
                seen.update(other.id for other in joining)
                bundle += joining
        found.append(tuple(bundle))
    return found
