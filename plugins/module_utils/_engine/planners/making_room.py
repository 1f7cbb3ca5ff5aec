"""Makes room for a drain's VMs by moving others, without downtime, or says that nothing could."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..groups import bundles
from ..ledger import Ledger
from ..model import Host, Mobility, Vm
from ..numbers import Numbers
from ..plan import Step
from ..search import Bundle, Consents, Landed, book, bundle_refusals, no_consents, planes_of
from ..sizes import show_cpu, show_mib
from ..solvers.problem import Problem
from ..solvers.room import GroupShortage, ItemShortage, Outcome, Shortage, make_room, shortage


@dataclass
class RoomMade:
    """With `landed`, everything here is booked in the ledger. Without it, nothing is."""

    tried: bool = False
    landed: Landed = field(default_factory=list)
    moves: list[Step] = field(default_factory=list)
    proofs: dict[str, str] = field(default_factory=dict)  # by the id of a bundle's first VM: why no plan can exist
    to_inspect: set[str] = field(default_factory=set)  # a better plan may move these, once it is known that they can


def rearrange(ledger: Ledger, waiting: Sequence[Bundle], consents: Consents) -> RoomMade:
    """Hosts for all the bundles that any host could ever hold, or for none."""
    hosts = [host for host in ledger.fleet.hosts.values() if host.online and not (host.cordons or host.closed)]
    roomy = frozenset(host.name for host in hosts if host.slots is None)  # what a departure frees of slots is not known
    residents = [one for one in bundles(ledger.fleet.vms_on(roomy)) if all(_may_give_way(ledger, vm) for vm in one)]
    made = RoomMade(tried=True)
    if not hosts:
        return made
    search = _Rearrangement(ledger, hosts, waiting, consents, made)
    if not search.attempt(residents) and made.to_inspect:
        known = [one for one in residents if all(vm.mobility.kind != "unknown" for vm in one)]
        search.attempt(known, proving=False)
    return made


def _may_give_way(ledger: Ledger, vm: Vm) -> bool:
    """Members of a control plane are left in peace, and so are VMs that the provider would move in company."""
    movable = vm.mobility.kind in ("live", "unknown") or (vm.mobility.kind == "restart" and not vm.running)
    held = vm.unfinished or vm.mobility.busy or vm.mobility.moves_with or vm.marks.stopped_for or vm.marks.replaces
    bound = vm.rules.move == "never" or vm.rules.control_plane or ledger.groups.missing_partners(vm)
    return movable and not (held or bound)


class _Rearrangement:
    def __init__(
        self,
        ledger: Ledger,
        hosts: Sequence[Host],
        waiting: Sequence[Bundle],
        consents: Consents,
        made: RoomMade,
    ) -> None:
        self.ledger = ledger
        self.hosts = hosts
        self.waiting = list(waiting)
        self.consents = consents
        self.made = made

    def attempt(self, residents: Sequence[Bundle], proving: bool = True) -> bool:
        """A proof counts only if every VM that might be able to move was taken to be."""
        numbers = Numbers(self.ledger, self.hosts, (vm for one in (*self.waiting, *residents) for vm in one))
        problem = self._possible_part(numbers, residents, proving)
        if problem is None:
            return False
        outcome = self._solve(numbers, problem, residents)
        if outcome.hosts is None:
            if outcome.impossible and proving:
                self._prove(self.waiting, "every arrangement was tried")
            return False
        movers = [residents[index] for index, _ in outcome.moves]
        if unknown := [vm for one in movers for vm in one if vm.mobility.kind == "unknown"]:
            # Their neighbours too, or a host full of VMs that cannot move would be found out one at a time.
            sources = {vm.host for vm in unknown}
            self.made.to_inspect |= {vm.id for one in residents for vm in one if vm.host in sources}
            return False
        return self._commit(list(zip(movers, (self.hosts[to] for _, to in outcome.moves), strict=True)), outcome.hosts)

    def _problem(self, numbers: Numbers, residents: Sequence[Bundle], spreading: bool = False) -> Problem:
        items = [numbers.item(one, self.consents, planes_of(one) if spreading else ()) for one in self.waiting]
        moving = frozenset(vm.id for one in residents for vm in one)
        return numbers.problem(items, [numbers.resident(_hopefully(one)) for one in residents], moving)

    def _possible_part(self, numbers: Numbers, residents: Sequence[Bundle], proving: bool) -> Problem | None:
        """Sets aside the bundles that no host could hold. None if the rest cannot all fit either."""
        problem = self._problem(numbers, residents)
        while problem.items and (short := shortage(problem)):
            if not isinstance(short, ItemShortage):
                self._prove(self.waiting if proving else [], _in_words(short, numbers))
                return None
            if proving and any(problem.items[short.item].allowed):
                self._prove([self.waiting[short.item]], _in_words(short, numbers))
            del self.waiting[short.item]
            problem = replace(problem, items=[*problem.items[: short.item], *problem.items[short.item + 1 :]])
        return problem if problem.items else None

    def _solve(self, numbers: Numbers, problem: Problem, residents: Sequence[Bundle]) -> Outcome:
        if any(map(planes_of, self.waiting)):
            apart = make_room(self._problem(numbers, residents, spreading=True), self.ledger.effort / 2)
            if apart.hosts is not None:
                return apart
        return make_room(problem, self.ledger.effort)

    def _prove(self, stuck: Sequence[Bundle], why: str) -> None:
        self.made.proofs |= {bundle[0].id: why for bundle in stuck}

    def _commit(self, moves: Sequence[tuple[Bundle, Host]], places: Sequence[int]) -> bool:
        """Books the solver's plan if the fit check agrees with each of its steps."""
        trial, steps = self.ledger.copy(), []
        now: dict[str, Vm] = {}
        for bundle, host in moves:
            bundle = tuple(now.get(vm.id, vm) for vm in bundle)
            if bundle_refusals(trial, bundle, host, no_consents):
                return False
            for vm in bundle:
                trial.add(vm, host)
                trial.lift(vm)
                steps.append(Step.move(vm, host.name, "make_room"))
                now[vm.id] = replace(vm, host=host.name)
        landed = list(zip(self.waiting, (self.hosts[place] for place in places), strict=True))
        for bundle, host in sorted(landed, key=lambda pair: "colocate" in self.consents(pair[0][0])):
            if bundle_refusals(trial, bundle, host, self.consents):
                return False
            book(trial, [(bundle, host)])
        self.ledger.become(trial)
        self.made.landed, self.made.moves = landed, steps
        return True


def _hopefully(bundle: Bundle) -> Bundle:
    return tuple(replace(vm, mobility=Mobility()) if vm.mobility.kind == "unknown" else vm for vm in bundle)


def _in_words(short: Shortage, numbers: Numbers) -> str:
    if isinstance(short, GroupShortage):
        group = next(group for group, number in numbers.groups.items() if number == short.group)
        return f"{group.kind} {group.name} has {short.members} members, and {short.hosts} hosts could take one"
    resource, storage = numbers.resources[short.resource]
    if resource == "slots":
        return "the other hosts have too few slots"
    show, what = (show_cpu, "cpu") if resource == "cpu" else (show_mib, storage or "memory")
    missing, figures = (
        show(short.wanted - short.available),
        f"{show(short.available)} free, {show(short.wanted)} wanted",
    )
    if not isinstance(short, ItemShortage):
        return f"the other hosts are short of {missing} of {what} in all ({figures})"
    return f"the best host is short of {missing} of {what} even with every VM that can move gone ({figures})"
