"""Quick proofs that some bundles cannot all be placed, which spare the search from trying every way."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import reduce
from operator import and_

from . import capacity
from .groups import Group
from .ledger import Ledger
from .model import Host, Vm

# A bundle, and some hosts, among them all that would take it if it were alone.
Options = tuple[Sequence[Vm], Sequence[Host]]


def size_of(bundle: Sequence[Vm]) -> Hashable:
    """Equal for bundles that take the same cpu, memory and slots on any host."""
    return tuple(
        (vm.cpu, vm.memory, vm.instance_type, vm.running, vm.marks.stopped_for, vm.unfinished) for vm in bundle
    )


def lack_room(ledger: Ledger, options: Sequence[Options]) -> bool:
    """Whether the bundles that are confined to some hosts want more than those have left between them."""
    wanted: dict[frozenset[str], Counter[str]] = defaultdict(Counter)
    least: dict[Hashable, Counter[str]] = {}
    for bundle, hosts in options:
        names = frozenset(host.name for host in hosts)
        if (key := (size_of(bundle), names)) not in least:
            least[key] = _least_claim(ledger, bundle, hosts)
        wanted[names].update(least[key])
    for names in (*wanted, frozenset[str]().union(*wanted)):
        confined = sum((amounts for among, amounts in wanted.items() if among <= names), Counter[str]())
        for resource, amount in confined.items():
            if amount > sum(max(ledger.free.get((resource, name), 0), 0) for name in names):
                return True
    return False


def lack_hosts(ledger: Ledger, options: Sequence[Options]) -> bool:
    """Whether more of the bundles must be kept apart than they have hosts."""
    members: Counter[Group] = Counter()
    names: dict[Group, set[str]] = defaultdict(set)
    for bundle, hosts in options:
        for group in {group for vm in bundle for group in ledger.groups.apart(vm)}:
            members[group] += 1
            names[group].update(host.name for host in hosts)
    return any(count > len(names[group]) for group, count in members.items())


def _least_claim(ledger: Ledger, bundle: Sequence[Vm], hosts: Sequence[Host]) -> Counter[str]:
    claims = []
    for host in hosts:
        if host.slots is not None and not all(host.slots.get(vm.instance_type or "") for vm in bundle):
            continue
        claim: Counter[str] = Counter()
        for vm in bundle:
            amounts = capacity.claim(ledger.fleet, ledger.policy, vm, host)
            claim.update({resource: amount for (resource, _), amount in amounts.items() if resource != "storage"})
        claims.append(claim)
    return reduce(and_, claims)
