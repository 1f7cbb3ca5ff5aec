"""Makes room for a drain's VMs by moving others, without downtime, or says that nothing could."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ..groups import bundles
from ..landing import Bundle, Consents, Landed, book, bundle_refusals, left_over, no_consents, planes_of
from ..ledger import Ledger
from ..model import Host, Mobility, Names, Vm
from ..numbers import Numbers
from ..plan import Step
from ..search import search
from ..sizes import show_cpu, show_mib
from ..solvers.problem import Problem
from ..solvers.room import GroupShortage, ItemShortage, Outcome, Shortage, make_room, shortage
from .scale_up import find_hosts


@dataclass
class RoomMade:
    """The VMs in `landed` and the moves are booked in the ledger."""

    tried: bool = False
    landed: Landed = field(default_factory=list)
    moves: list[Step] = field(default_factory=list)
    proofs: dict[str, str] = field(default_factory=dict)  # by the id of a bundle's first VM: why no plan can exist
    to_inspect: set[str] = field(default_factory=set)  # a better plan may move these, once it is known that they can


def find_room(
    ledger: Ledger, waiting: Sequence[Bundle], consents: Consents, may_stay: Callable[[Bundle, bool], bool]
) -> RoomMade:
    """Like `find_hosts`. Where not all fit, the bundles that must leave come first.

    `may_stay` is told whether the bundle is without a host in the ledger.
    """
    start = ledger.copy()
    made = _least_harmful(ledger, waiting, consents)
    if not (homeless := {bundle[0].id for bundle in left_over(waiting, made.landed)}):
        return made
    needed = [bundle for bundle in waiting if not may_stay(bundle, bundle[0].id in homeless)]
    if len(needed) == len(waiting) or not (left := left_over(needed, made.landed)):
        return made
    fewer = _least_harmful(start, needed, consents)
    fewer.to_inspect |= made.to_inspect
    # A plan that added hosts in two rounds would be one that the next plan cannot retrace.
    if len(left_over(needed, fewer.landed)) >= len(left) or _adds_hosts(fewer):
        return replace(made, proofs={} if _adds_hosts(made) else fewer.proofs, to_inspect=fewer.to_inspect)
    fewer.landed += find_hosts(start, left_over(waiting, fewer.landed), consents)
    ledger.become(start)
    return fewer


def _least_harmful(ledger: Ledger, waiting: Sequence[Bundle], consents: Consents) -> RoomMade:
    """Moving other VMs harms nobody, so it comes before a new host, and before sharing one."""

    def gently(vm: Vm) -> Names:
        return consents(vm) - {"colocate"}

    if len(plain := search(ledger, waiting, gently)) == len(waiting):
        book(ledger, plain)
        return RoomMade(landed=plain)
    start, made = ledger.copy(), _rearrange(ledger, waiting, gently)
    if len(made.landed) <= len(plain):  # the ranking chooses better hosts than the solver does
        ledger.become(start.copy())
        made.landed, made.moves = [], []
    made.landed += find_hosts(ledger, left_over(waiting, made.landed), consents)
    if len(made.landed) < len(waiting) and any("colocate" in consents(vm) for one in waiting for vm in one):
        sharing = _rearrange(start, waiting, consents)
        made.proofs = sharing.proofs
        made.to_inspect |= sharing.to_inspect
        if len(sharing.landed) > len(made.landed):
            ledger.become(start)
            made.landed, made.moves = sharing.landed, sharing.moves
    return replace(made, proofs={}) if _adds_hosts(made) else made


def _adds_hosts(made: RoomMade) -> bool:
    """If so, no proof holds, since they know nothing of those hosts."""
    return any(host.planned for _, host in made.landed)


def _rearrange(ledger: Ledger, waiting: Sequence[Bundle], consents: Consents) -> RoomMade:
    """Hosts for all the bundles that any host could ever hold, or for none."""
    hosts = [host for host in ledger.fleet.hosts.values() if host.takes_vms]
    roomy = frozenset(host.name for host in hosts if host.slots is None)  # what a departure frees of slots is not known
    movable = [one for one in bundles(ledger.fleet.vms_on(roomy)) if all(_may_give_way(ledger, vm) for vm in one)]
    residents = [one for one in movable if not any(map(is_held, one))]
    made = RoomMade(tried=True)
    if not hosts:
        return made
    attempts = _Rearrangement(ledger, hosts, waiting, consents, made)
    if not attempts.attempt(residents) and made.to_inspect:
        known = [one for one in residents if all(vm.mobility.kind != "unknown" for vm in one)]
        attempts.attempt(known, proving=False)
    if made.proofs and len(residents) < len(movable):
        made.proofs = {}
        _Rearrangement(ledger, hosts, waiting, consents, made).prove_by_sums(movable)
    return made


def _may_give_way(ledger: Ledger, vm: Vm) -> bool:
    """Members of a control plane are left in peace."""
    movable = vm.mobility.kind in ("live", "unknown") or (vm.mobility.kind == "restart" and not vm.running)
    bound = vm.rules.move == "never" or vm.rules.control_plane or ledger.groups.missing_partners(vm)
    return (movable or vm.mobility.busy) and not bound


def is_held(vm: Vm) -> bool:
    """It is busy for now, or the provider would move it in company. It stays, but no proof may rest on that."""
    return bool(
        vm.unfinished or vm.mobility.busy or vm.mobility.moves_with or vm.marks.stopped_for or vm.marks.replaces
    )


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
        numbers = self._numbers(residents)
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

    def prove_by_sums(self, residents: Sequence[Bundle]) -> None:
        self._possible_part(self._numbers(residents), residents, proving=True)

    def _numbers(self, residents: Sequence[Bundle]) -> Numbers:
        return Numbers(self.ledger, self.hosts, (vm for one in (*self.waiting, *residents) for vm in one))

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
    return tuple(
        replace(vm, mobility=Mobility()) if vm.mobility.kind == "unknown" or vm.mobility.busy else vm for vm in bundle
    )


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
