"""How many more VMs of one size fit."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace

from ..fit import resources
from ..fit.assignments import Landed
from ..fit.capacity import Amounts
from ..fit.ledger import Ledger
from ..fit.rules import refusals
from ..model import NO_NAMES, Fleet, Host, Vm
from ..model.policy import Policy
from ..model.request import Request, new_vm
from ..search.batches import assign
from .keep_failover import FailoverGuard

# Placing copies one by one can fit a few more than an even spread, but checks every host for every copy.
_MOST_CHECKS = 10_000


def headroom(fleet: Fleet, policy: Policy, request: Request) -> int:
    vm = policy.govern(new_vm(request, fleet))
    most = _as_many_as_fit(Ledger(fleet, policy, [vm]), vm)
    if not policy.keep_failover:
        return most
    spread = replace(policy, strategy="spread")
    even = bisect_left(range(1, most + 1), True, key=lambda count: not _keeps_failover(fleet, spread, vm, count))
    if even == most or vm.rules.affinity or most * len(fleet.hosts) > _MOST_CHECKS:
        return even
    guard, landed = _with_copies(fleet, policy, vm, most)
    return max(even, len(guard.kept(landed)))


def _as_many_as_fit(ledger: Ledger, vm: Vm) -> int:
    """Equal VMs need no search: each host takes as many as its scarcest resource has room for."""
    hosts = [host for host in ledger.fleet.hosts.values() if not any(refusals(ledger, vm, host, NO_NAMES))]
    if vm.rules.affinity:
        return max((_count_on(ledger, vm, host, dict(ledger.free)) for host in hosts), default=0)
    return sum(_count_on(ledger, vm, host, ledger.free) for host in hosts)


def _count_on(ledger: Ledger, vm: Vm, host: Host, free: Amounts) -> int:
    """It takes them from `free`, since a storage may serve several hosts."""
    claim = {
        account: amount for account, amount in resources.claim(ledger.fleet, ledger.policy, vm, host).items() if amount
    }
    count = min(int(free[account] // amount) for account, amount in claim.items())
    if any(group.kind != "not_with" for group in ledger.groups.apart(vm)):
        count = min(count, 1)
    for account, amount in claim.items():
        free[account] -= count * amount
    return count


def _keeps_failover(fleet: Fleet, policy: Policy, vm: Vm, count: int) -> bool:
    guard, landed = _with_copies(fleet, policy, vm, count)
    return sum(len(bundle) for bundle, _ in landed) == count and guard.broken_by(landed) is None


def _with_copies(fleet: Fleet, policy: Policy, vm: Vm, count: int) -> tuple[FailoverGuard, Landed]:
    copies = [replace(vm, id=f"{vm.id}-{number}") for number in range(count)]
    ledger = Ledger(fleet, policy, copies)
    guard = FailoverGuard(ledger)
    return guard, assign(ledger, [tuple(copies)] if vm.rules.affinity else [(copy,) for copy in copies])
