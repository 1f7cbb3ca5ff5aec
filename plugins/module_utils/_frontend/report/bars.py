"""One host in one state: its bar, its figures, and the VMs that deserve a look."""

from __future__ import annotations

from collections import defaultdict
from xml.etree.ElementTree import Element

from ..._engine.fit.capacity import Amount
from ..._engine.fit.resources import capacity_of
from ..._engine.fit.slots import free_slots
from ..._engine.forecast import Forecast, State
from ..._engine.model import Host, Vm
from ..._engine.model.units import cores
from .. import words
from .markup import tag
from .vm_changes import KINDS, VmChange, vm_changes

_PLACE = {kind: place for place, kind in enumerate(KINDS)}


def longest_bar(forecast: Forecast) -> Amount:
    """The memory that the full width stands for, so that a GiB is as wide on one host as on any other."""
    states = (forecast.before, forecast.after)
    ones = (one for s in states for name, one in s.occupancy.items() if capacity_of(s.fleet.hosts[name]).sized)
    return max((max(one.limit, one.used) for one in ones), default=0) or 1


class Bars:
    """Draws the hosts of one state."""

    def __init__(self, forecast: Forecast, state: State, longest: Amount) -> None:
        self.state = state
        self.vm_changes = vm_changes(forecast, state)
        self._longest = longest
        self._faults: dict[str, list[str]] = defaultdict(list)
        for violation in state.violations:
            for name in violation.hosts:
                self._faults[name].append(violation.rule)

    def guests(self, name: str) -> list[tuple[Vm, Amount, VmChange]]:
        found = ((vm, amount, self.vm_changes[vm.id]) for vm, amount in self.state.occupancy[name].vms)
        return sorted(found, key=lambda one: (_PLACE[one[2].kind], -one[1]))

    def stands_out(self, name: str) -> bool:
        host = self.state.fleet.hosts.get(name)
        if host is None or host.cordons or not host.online or name in self._faults:
            return True
        return any(self.vm_changes[vm.id].note for vm, _ in self.state.occupancy[name].vms)

    def pane(self, name: str) -> list[Element]:
        noted = [_noted(vm, vm_change) for vm, _, vm_change in self.guests(name) if vm_change.note]
        figures = tag("p.figures", tag("b", self.fullness(name)), tag("span", self._figures(name)), *self.badges(name))
        return [figures, self.bar(name, labelled=True), *([tag("ul.noted", *noted)] if noted else [])]

    def bar(self, name: str, labelled: bool) -> Element:
        occupancy, host = self.state.occupancy[name], self.state.fleet.hosts[name]
        whole = self._longest if capacity_of(host).sized else max(occupancy.used, 1)
        guests = [one for one in self.guests(name) if one[1]]
        boxes = [_box(vm, vm_change, _width(amount, whole), labelled) for vm, amount, vm_change in guests]
        if other := occupancy.used - sum(amount for _, amount, _ in guests):
            boxes.insert(0, tag("span.vm.other", style=_width(other, whole), title="Not taken by a VM shown here"))
        limit = tag(f"span.limit{'.over' * (occupancy.used > occupancy.limit)}", style=_width(occupancy.limit, whole))
        return tag("div.bar", limit, *boxes, role="img", aria_label=f"{self.fullness(name)} {self._figures(name)}")

    def fullness(self, name: str) -> str:
        occupancy = self.state.occupancy[name]
        return "" if self.state.fleet.hosts[name].slots_unknown else words.percent(occupancy.used, occupancy.limit)

    def badges(self, name: str) -> list[Element]:
        host, faults = self.state.fleet.hosts[name], self._faults.get(name, ())
        bad = ["offline"] * (not host.online) + [f"over its {one} limit" for one in ("cpu", "memory") if one in faults]
        return [
            *(tag("span.badge.bad", text) for text in bad),
            *(tag("span.badge", text) for text in self._states(host)),
            *([tag("span.badge.warn", "▲ at risk")] if name in self.state.at_risk else []),
        ]

    def _states(self, host: Host) -> list[str]:
        idle = not any(vm.running for vm, _ in self.state.occupancy[host.name].vms)
        cordon = "drained" if host.drained and idle else "cordoned"
        states = [f"{cordon} by {one.owner}{f': {one.reason}' if one.reason else ''}" for one in host.cordons]
        states += ["not ready yet"] * host.pending + ["not used by Berth"] * host.off_limits
        return states + ([host.closed.message] if host.closed else [])

    def _figures(self, name: str) -> str:
        one, host = self.state.occupancy[name], self.state.fleet.hosts[name]
        parts = [words.counted(len(one.vms) + host.unlisted.vms, "VM")]
        if capacity_of(host).sized and one.limit > 0:
            parts += [f"{words.gib(one.used)} of {words.gib(one.limit)} GiB"]
            parts += [f"{cores(one.cpu_used):,} of {cores(one.cpu_limit):,} cores"]
        elif capacity_of(host).sized or host.slots_unknown:
            parts += ["capacity not known"]
        elif host.takes_vms:
            free = sorted(((count, kind) for kind, count in free_slots(host).items() if count), reverse=True)
            parts += [
                "room for " + " or ".join(f"{count} {kind}" for count, kind in free[:2]) if free else "no free slot"
            ]
        return " · ".join(parts)


def described(vm: Vm) -> str:
    return words.size(vm.size) + ("" if vm.running else ", stopped")


def _box(vm: Vm, vm_change: VmChange, width: str, labelled: bool) -> Element:
    tip = f"{vm.name} ({described(vm)})" + (f": {vm_change.note}" if vm_change.note else "")
    return tag(f"span.vm.{vm_change.kind}", tag("bdi", vm.name) if labelled else None, style=width, title=tip)


def _noted(vm: Vm, vm_change: VmChange) -> Element:
    return tag("li", tag(f"span.key.{vm_change.kind}"), tag("bdi", vm.name), f" {vm_change.note}")


def _width(amount: Amount, whole: Amount) -> str:
    return f"width:{float(100 * max(amount, 0) / whole):.3f}%"
