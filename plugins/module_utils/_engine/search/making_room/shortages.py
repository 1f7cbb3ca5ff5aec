"""Quick proofs that no moves can make enough room, with the figures that show it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress

from ..problem import Item, Problem, Resident


@dataclass(frozen=True)
class ItemShortage:
    """No host that the item may use could hold it, even with every resident gone."""

    item: int
    resource: int
    wanted: int
    available: int  # on the host that comes closest, or 0 if it may use none


@dataclass(frozen=True)
class GroupShortage:
    """A group has more members than there are hosts that can take one."""

    group: int
    members: int
    hosts: int


@dataclass(frozen=True)
class ResourceShortage:
    """The items need more than is free on all the hosts that they, or the residents in their way, may use."""

    resource: int
    wanted: int
    available: int


Shortage = ItemShortage | GroupShortage | ResourceShortage


def shortage(problem: Problem) -> Shortage | None:
    """A reason why there can be no plan. There may be no plan even when there is no such reason."""
    if not problem.items:
        return None
    proofs = _Proofs(problem)
    found: Iterator[Shortage] = chain(proofs.of_items(), proofs.of_groups(), proofs.of_resources())
    return next(found, None)


class _Proofs:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.hosts = range(len(problem.free))
        self.kinds = set(problem.kinds)
        self.residents: list[list[Resident]] = [[] for _ in self.hosts]
        for resident in problem.residents:
            self.residents[resident.host].append(resident)

    def of_items(self) -> Iterator[ItemShortage]:
        for index, item in enumerate(self.problem.items):
            if not any(item.allowed):
                yield ItemShortage(index, 0, item.needs[0][0] if item.needs else 0, 0)
                continue
            for resource in range(len(self.problem.free[0])):
                if all(wanted > available for wanted, available in self._offers(item, resource)):
                    closest = min(self._offers(item, resource), key=lambda offer: offer[0] - offer[1])
                    yield ItemShortage(index, resource, *closest)

    def of_groups(self) -> Iterator[GroupShortage]:
        items: dict[int, list[Item]] = defaultdict(list)
        residents: dict[int, list[Resident]] = defaultdict(list)
        for item in self.problem.items:
            for group in set(item.groups):
                items[group].append(item)
        for resident in self.problem.residents:
            for group in resident.item.groups:
                residents[group].append(resident)
        for group in sorted(items):
            # Counting the residents adds members, but also hosts that only they may use. Either count can be the proof.
            yield from self._of_group(group, items[group], residents[group])
            yield from self._of_group(group, items[group], [])

    def of_resources(self) -> Iterator[ResourceShortage]:
        hosts = self._within_reach()
        needs = [self._least_needs(item) for item in self.problem.items]
        for resource, wanted in enumerate(map(sum, zip(*needs, strict=True))):
            available = sum(max(0, self.problem.free[host][resource]) for host in hosts)
            if wanted > available:
                available += sum(self._saving(one, resource) for host in hosts for one in self.residents[host])
            if wanted > available:
                yield ResourceShortage(resource, wanted, available)

    def _offers(self, item: Item, resource: int) -> Iterator[tuple[int, int]]:
        """What the item wants of each host that it may use, and what that host would have with no residents."""
        for host in compress(self.hosts, item.allowed):
            emptied = self.problem.free[host][resource] + sum(one.frees[resource] for one in self.residents[host])
            yield item.needs[self.problem.kinds[host]][resource], max(0, emptied)

    def _of_group(self, group: int, items: Sequence[Item], residents: Sequence[Resident]) -> Iterator[GroupShortage]:
        # Residents that already share a host may go on doing so, and count as one.
        hosts = {resident.host for resident in residents}
        members = len(items) + len(hosts)
        for item in chain(items, (resident.item for resident in residents)):
            for host in compress(self.hosts, item.allowed):
                if self.problem.barred[host].isdisjoint(item.groups):
                    hosts.add(host)
                if len(hosts) >= members:
                    return
        yield GroupShortage(group, members, len(hosts))

    def _within_reach(self) -> set[int]:
        """The hosts that the items may use, those that the residents there may use, and so on."""
        unreached = set(self.hosts)
        movers: Iterable[Item] = self.problem.items
        while True:
            before = set(unreached)
            for allowed in {item.allowed for item in movers}:
                unreached = {host for host in unreached if not allowed[host]}
            if not unreached or unreached == before:
                return set(self.hosts) - unreached
            movers = [resident.item for host in before - unreached for resident in self.residents[host]]

    def _least_needs(self, item: Item) -> Sequence[int]:
        kinds = set(compress(self.problem.kinds, item.allowed)) if len(self.kinds) > 1 else self.kinds
        return [min(amounts) for amounts in zip(*(item.needs[kind] for kind in kinds or self.kinds), strict=True)]

    def _saving(self, resident: Resident, resource: int) -> int:
        """The room that the fleet as a whole could gain, if the resident takes less on another kind of host."""
        return max(0, resident.frees[resource] - min(resident.item.needs[kind][resource] for kind in self.kinds))
