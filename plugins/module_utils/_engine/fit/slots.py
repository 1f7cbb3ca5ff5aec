"""Slots: room that a provider states as a free count for each instance type.

The counts are alternatives, so a host has one account, of one whole, and one of 4 free slots takes a quarter of it.
They are net of the VMs that are there, and what a departure frees is not known.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from fractions import Fraction

from ..model import Host, Vm
from ..model.policy import Policy
from .capacity import Amounts

# A whole host, for those who count in integers. The usual counts of slots divide it.
WHOLE = 720_720 * 16


def free_slots(host: Host) -> Mapping[str, int]:
    """By instance type. A host of another kind has none."""
    return host.slots or {}


def slots_of_hardware(host: Host) -> dict[str, int]:
    """What the host holds when it is empty, as far as its hardware says."""
    return dict(host.hardware.slots or {}) if host.hardware else {}


def _free_for(host: Host, vm: Vm) -> int:
    return free_slots(host).get(vm.instance_type or "", 0)


class Slots:
    resources: tuple[str, ...] = ("slots",)
    sized = False
    tracks_guests = False

    def limits(self, policy: Policy, host: Host) -> Amounts:
        return {("slots", host.name): 1}

    def claim(self, policy: Policy, vm: Vm, host: Host) -> Amounts:
        count = _free_for(host, vm)
        return {("slots", host.name): Fraction(1, count)} if count else {}

    def growth(self, policy: Policy, old: Vm, new: Vm, host: Host) -> Amounts:
        """A smaller type fits in the room that the larger one leaves. For any other, a slot must be free."""
        return {} if old.size.holds(new.size) else self.claim(policy, new, host)

    def sold_out(self, host: Host, vm: Vm) -> bool:
        return not _free_for(host, vm)

    def tariff(self, host: Host) -> Hashable:
        return host.overcommit_enforced, frozenset(free_slots(host).items())

    def room_left(self, free: Amounts, host: Host, vm: Vm) -> tuple[float | Fraction, ...]:
        share = free["slots", host.name]  # fractions sort slowly, and equal ones give equal quotients
        return (share.numerator * _free_for(host, vm) / share.denominator,)

    def largest_guest(self, free: Amounts, host: Host, vm: Vm) -> tuple[float | Fraction, float | Fraction]:
        return math.inf if free["slots", host.name] * _free_for(host, vm) >= 1 else -1, math.inf
