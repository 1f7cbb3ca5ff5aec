"""Makes room for a drain's VMs by moving others, without downtime."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from ...fit.assignments import Bundle, Consents, Landed, book, bundle_refusals, left_over, no_consents, planes_of
from ...fit.groups import bundles
from ...fit.ledger import Ledger
from ...fit.movability import Purpose, why_it_stays
from ...fit.resources import capacity_of
from ...model import NO_NAMES, Fleet, Host, Mobility, Names, Vm
from ...model.move_cost import Copies, move_cost
from ...search.batches import search
from ...search.making_room.solver import ItemShortage, Outcome, Shortage, make_room, shortage
from ...search.problem import Problem, Resident
from ...search.solver_input import SolverInput
from ...speed import altered
from ...steps import MoveVm
from ..hosts.scale_up import find_hosts

# Each try at finding room for one more VM that may stay is a whole search.
_MOST_RESCUES = 8
# An uninspected VM may have no local disk. On a site where all have one, that hope would get every VM inspected.
_MOST_INSPECTED_FOR_COST = 64


@dataclass
class RoomMade:
    """The VMs in `landed` and the moves are booked in the ledger."""

    landed: Landed = field(default_factory=list)
    moves: list[MoveVm] = field(default_factory=list)
    to_inspect: set[str] = field(default_factory=set)  # a better plan may move these, once it is known that they can


def find_room(
    ledger: Ledger, waiting: Sequence[Bundle], consents: Consents, may_stay: Callable[[Bundle, bool], bool]
) -> RoomMade:
    """Like `find_hosts`. Where not all fit, the bundles that must leave come first, and then those that are running.

    `may_stay` is told whether the bundle is without a host in the ledger.
    """
    start = ledger.copy()
    made = least_harmful(ledger, waiting, consents)
    if not (homeless := {bundle[0].id for bundle in left_over(waiting, made.landed)}):
        return made
    optional = {bundle[0].id for bundle in waiting if may_stay(bundle, bundle[0].id in homeless)}

    def urgency(bundle: Bundle) -> int:
        return 2 if bundle[0].id not in optional else int(any(vm.running for vm in bundle))

    def worth(found: RoomMade) -> list[int]:
        return [sum(urgency(bundle) == level for bundle, _ in found.landed) for level in (2, 1, 0)]

    def with_only(some: Sequence[Bundle]) -> RoomMade:
        trial = start.copy()
        other = least_harmful(trial, some, consents)
        other.to_inspect = made.to_inspect = made.to_inspect | other.to_inspect
        # A plan that added hosts in two rounds would be one that the next plan cannot retrace.
        if any(host.planned for _, host in other.landed):
            return made
        other.landed += find_hosts(trial, left_over(waiting, other.landed), consents)
        if worth(other) <= worth(made):
            return made
        ledger.become(trial)
        return other

    needed = [bundle for bundle in waiting if urgency(bundle) == 2]
    if optional and left_over(needed, made.landed):
        made = with_only(needed)
    # The search finds room for all or for none, so those that may stay are added one at a time, the smallest first.
    queue = sorted(waiting, key=lambda one: (-urgency(one), sum(vm.memory for vm in one)))[len(needed) :]
    for bundle in islice((one for one in queue if left_over([one], made.landed)), _MOST_RESCUES):
        before = [other for other, _ in made.landed if urgency(other) >= urgency(bundle)]
        if len(before) + 1 < len(waiting):
            made = with_only([*before, bundle])
    return made


def least_harmful(ledger: Ledger, waiting: Sequence[Bundle], consents: Consents) -> RoomMade:
    """Moving other VMs harms nobody, so it comes before a new host, and before sharing one."""

    def without_colocate(vm: Vm) -> Names:
        return consents(vm) - {"colocate"}

    if len(plain := search(ledger, waiting, without_colocate)) == len(waiting):
        book(ledger, plain)
        return RoomMade(landed=plain)
    start, made = ledger.copy(), _rearrange(ledger, waiting, without_colocate)
    if len(made.landed) <= len(plain):  # the ranking chooses better hosts than the solver does
        ledger.become(start.copy())
        made.landed, made.moves = [], []
    made.landed += find_hosts(ledger, left_over(waiting, made.landed), consents)
    if len(made.landed) < len(waiting) and any("colocate" in consents(vm) for one in waiting for vm in one):
        sharing = _rearrange(start, waiting, consents)
        made.to_inspect |= sharing.to_inspect
        if len(sharing.landed) > len(made.landed):
            ledger.become(start)
            made.landed, made.moves = sharing.landed, sharing.moves
    return made


def hosts_to_rearrange(fleet: Fleet) -> tuple[list[Host], Names]:
    """The hosts that take VMs, and those whose VMs may give way."""
    hosts = [host for host in fleet.hosts.values() if host.takes_vms]
    return hosts, frozenset(host.name for host in hosts if capacity_of(host).tracks_guests)


def _rearrange(ledger: Ledger, waiting: Sequence[Bundle], consents: Consents) -> RoomMade:
    """Hosts for all the bundles that any host could ever hold, or for none."""
    hosts, roomy = hosts_to_rearrange(ledger.fleet)
    residents = [one for one in bundles(ledger.fleet.vms_on(roomy)) if all(_gives_way(ledger, vm) for vm in one)]
    made = RoomMade()
    if not hosts:
        return made
    attempts = _Rearrangement(ledger, hosts, waiting, consents, made)
    if not attempts.cheapest(residents) and made.to_inspect:
        attempts.cheapest(list(filter(_is_inspected, residents)))
    return made


def _is_inspected(bundle: Bundle) -> bool:
    return all(vm.mobility.kind != "unknown" for vm in bundle)


def _gives_way(ledger: Ledger, vm: Vm) -> bool:
    return vm.mobility.kind in ("live", "restart", "unknown") and not why_left_alone(ledger, vm)


def why_left_alone(ledger: Ledger, vm: Vm) -> str | None:
    """Why a drain does not move a VM out of another's way, though somebody could."""
    obstacle = why_it_stays(ledger.fleet, ledger.groups, vm, Purpose.MAKE_ROOM)
    return obstacle.message if obstacle else None


def without_hopeless(problem: Problem) -> tuple[Problem, dict[int, ItemShortage], Shortage | None]:
    """Sets aside the items that no host could hold, by index, and says why the rest cannot all fit, if sums show it."""
    left, hopeless = list(range(len(problem.items))), {}
    while isinstance(short := shortage(problem), ItemShortage):
        hopeless[left.pop(short.item)] = short
        problem = replace(problem, items=[*problem.items[: short.item], *problem.items[short.item + 1 :]])
    return problem, hopeless, short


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

    def cheapest(self, residents: Sequence[Bundle]) -> bool:
        """The solver knows one cost for each VM, so those with a replica are first tried with nowhere else to go."""
        if not any(vm.mobility.replicas for one in residents for vm in one):
            return self._attempt(residents, anywhere=True)
        asked = set(self.made.to_inspect)
        if self._attempt(residents, anywhere=False):
            return True
        return self.made.to_inspect == asked and self._attempt(residents, anywhere=True)

    def _as_movers(self, numbers: SolverInput, residents: Sequence[Bundle], anywhere: bool) -> list[Resident]:
        fleet = self.ledger.fleet
        vms = [tuple(map(_without_replicas, one)) if anywhere else one for one in residents]
        costs = [move_cost(fleet, one).copies for one in vms]
        known = [cost.disk for one, cost in zip(residents, costs, strict=True) if _is_inspected(one)]
        feared = Copies(disk=max(known) if len(known) >= _MOST_INSPECTED_FOR_COST else 0)
        movers = []
        for one, cost in zip(residents, costs, strict=True):
            mover = numbers.resident(_assume_movable(one), cost if _is_inspected(one) else cost + feared)
            for replicas in () if anywhere else filter(None, (vm.mobility.replicas for vm in one)):
                hosts = zip(mover.item.allowed, self.hosts, strict=True)
                allowed = bytes(may and host.name in replicas for may, host in hosts)
                mover = replace(mover, item=replace(mover.item, allowed=allowed))
            movers.append(mover)
        return movers

    def _attempt(self, residents: Sequence[Bundle], anywhere: bool) -> bool:
        numbers = SolverInput(self.ledger, self.hosts, (vm for one in (*self.waiting, *residents) for vm in one))
        problem, hopeless, short = without_hopeless(self._problem(numbers, residents, anywhere))
        if hopeless and not anywhere:
            return False
        self.waiting = [one for index, one in enumerate(self.waiting) if index not in hopeless]
        if short or not problem.items:
            return False
        outcome = self._solve(numbers, problem, residents, anywhere)
        if outcome.hosts is None:
            return False
        movers = [residents[index] for index, _ in outcome.moves]
        if unknown := [vm for one in movers for vm in one if vm.mobility.kind == "unknown"]:
            # Their neighbours too, or a host full of VMs that cannot move would be found out one at a time.
            sources = {vm.host for vm in unknown}
            self.made.to_inspect |= {vm.id for one in residents for vm in one if vm.host in sources}
            return False
        return self._commit(list(zip(movers, (self.hosts[to] for _, to in outcome.moves), strict=True)), outcome.hosts)

    def _problem(
        self, numbers: SolverInput, residents: Sequence[Bundle], anywhere: bool, spreading: bool = False
    ) -> Problem:
        items = [numbers.item(one, self.consents, planes_of(one) if spreading else ()) for one in self.waiting]
        moving = frozenset(vm.id for one in residents for vm in one)
        return numbers.problem(items, self._as_movers(numbers, residents, anywhere), moving)

    def _solve(self, numbers: SolverInput, problem: Problem, residents: Sequence[Bundle], anywhere: bool) -> Outcome:
        if any(map(planes_of, self.waiting)):
            apart = make_room(self._problem(numbers, residents, anywhere, spreading=True), self.ledger.effort / 2)
            if apart.hosts is not None:
                return apart
        return make_room(problem, self.ledger.effort)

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
                steps.append(MoveVm.to(vm, host.name, "make_room"))
                now[vm.id] = replace(vm, host=host.name)
        landed = list(zip(self.waiting, (self.hosts[place] for place in places), strict=True))
        for bundle, host in sorted(landed, key=lambda pair: "colocate" in self.consents(pair[0][0])):
            if bundle_refusals(trial, bundle, host, self.consents):
                return False
            book(trial, [(bundle, host)])
        self.ledger.become(trial)
        self.made.landed, self.made.moves = landed, steps
        return True


def _without_replicas(vm: Vm) -> Vm:
    return altered(vm, mobility=altered(vm.mobility, replicas=NO_NAMES)) if vm.mobility.replicas else vm


def _assume_movable(bundle: Bundle) -> Bundle:
    return tuple(replace(vm, mobility=Mobility()) if vm.mobility.kind == "unknown" else vm for vm in bundle)
