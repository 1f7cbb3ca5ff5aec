"""How full each host is, as shares of its memory and of its cpu. A host with slots has only the first share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction

from ...fit import resources
from ...fit.ledger import Ledger
from ...fit.resources import CPU_AND_MEMORY, capacity_of
from ...fit.slots import WHOLE, free_slots, slots_of_hardware
from ...model import Fleet, Load, Vm
from ...speed import altered

Pair = tuple[int, int]
RESOURCES = CPU_AND_MEMORY.resources


class Loads:
    """Unlike a ledger, which errs on the full side, this expects a VM to weigh the same on any host."""

    def __init__(self, ledger: Ledger) -> None:
        self._fleet, self._policy = fleet, policy = ledger.fleet, ledger.policy
        self._weights: dict[str, Pair] = {}
        self.limit: dict[str, Pair] = {}
        self.used: dict[str, Pair] = {}
        for host in fleet.hosts.values():
            if capacity_of(host).sized:
                bare = altered(host, memory_used=None if host.memory_used is None else 0, unlisted=Load())
                whole = resources.limits(policy, bare)
                memory, cpu = (int(whole[resource, host.name]) for resource in RESOURCES)
                self.limit[host.name] = memory, cpu
                self.used[host.name] = (
                    memory - int(ledger.free["memory", host.name]),
                    cpu - int(ledger.free["cpu", host.name]),
                )
        self._slot_sizes = self._measure_slots(fleet) if len(self.used) < len(fleet.hosts) else {}

    def weight(self, vms: Sequence[Vm]) -> Pair:
        if len(vms) == 1:
            return self._weights.get(vms[0].id) or self._weights.setdefault(vms[0].id, self._weigh(vms[0]))
        weights = [self.weight((vm,)) for vm in vms]
        return sum(memory for memory, _ in weights), sum(cpu for _, cpu in weights)

    def shift(self, vms: Sequence[Vm], source: str, target: str) -> None:
        memory, cpu = self.weight(vms)
        for name, sign in ((source, -1), (target, 1)):
            self.used[name] = self.used[name][0] + sign * memory, self.used[name][1] + sign * cpu

    def shares(self, host: str) -> tuple[float, float]:
        (memory, cpu), (all_memory, all_cpu) = self.used[host], self.limit[host]
        return memory / all_memory if all_memory > 0 else 0.0, cpu / all_cpu if all_cpu > 0 else 0.0

    def over(self, host: str, mark: Fraction) -> Pair:
        """By how much a host is above this share of its limits. Negative if it is below."""
        (memory, cpu), (all_memory, all_cpu) = self.used[host], self.limit[host]
        top, bottom = mark.numerator, mark.denominator
        return memory - all_memory * top // bottom, cpu - all_cpu * top // bottom

    def keep_free(self, ledger: Ledger, mark: Fraction) -> None:
        """Takes the room above a mark out of the ledger, so that the fit check itself holds arrivals below it."""
        for host in self._fleet.hosts.values():
            over = self.over(host.name, mark)
            if capacity_of(host).sized:
                ledger.free.update({(key, host.name): -amount for key, amount in zip(RESOURCES, over, strict=True)})
            else:
                left = self.limit[host.name][0] - self.used[host.name][0]
                ledger.free["slots", host.name] *= Fraction(max(-over[0], 0), max(left, 1))

    def _weigh(self, vm: Vm) -> Pair:
        if not capacity_of(self._fleet.hosts[vm.host]).sized:
            return self._slot_sizes.get(vm.instance_type or "", 0), 0
        if vm.running and self._policy.memory_basis == "allocated":  # the usual case, which is worth a short cut
            return vm.held.memory, vm.held.cpu
        freed = resources.credit(self._fleet, self._policy, vm)
        return int(freed.get(("memory", vm.host), 0)), int(freed.get(("cpu", vm.host), 0))

    def _measure_slots(self, fleet: Fleet) -> dict[str, int]:
        """Notes the load of each host with slots, and returns the size of each instance type."""
        guests = {host.name: Counter[str]() for host in fleet.hosts.values() if not capacity_of(host).sized}
        for vm in fleet.vms_on(frozenset(guests)):
            guests[vm.host][vm.instance_type or ""] += 1
        most: Counter[str] = Counter()
        for name, counts in guests.items():
            most |= Counter(slots_of_hardware(fleet.hosts[name])) or counts + Counter(free_slots(fleet.hosts[name]))
        sizes = {kind: WHOLE // count for kind, count in most.items()}  # the largest host of a kind is whole

        def amounts(counts: Iterable[tuple[str, int]]) -> list[int]:
            return [count * sizes.get(kind, 0) for kind, count in counts] or [0]

        for name, counts in guests.items():
            host, used = fleet.hosts[name], sum(amounts(counts.items()))
            whole = max(amounts(slots_of_hardware(host).items())) or used + max(amounts(free_slots(host).items()))
            self.used[name], self.limit[name] = (used, 0), (max(whole, used), 0)
        return sizes
