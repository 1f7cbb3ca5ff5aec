"""What a rebalance leaves wrong, and why."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain, repeat

from ...analysis.heat import HOT_CPU, HOT_MEMORY
from ...analysis.violations import Violation, uneven_zones, violations
from ...fit.assignments import Bundle, Consents, bundle_refusals
from ...fit.explanations import judge
from ...fit.resources import capacity_of
from ...fit.rules import NEEDS_RESTART
from ...model import Names, Obstacle, Vm
from ...search.batches import hardest_first
from .board import Board, Move
from .busy import Busy
from .faults import EVERY_KIND, Faults
from .imbalance_score import NOTHING
from .loads import RESOURCES
from .vacating import can_be_emptied

_MOST_EXPLAINED = 50  # an explanation asks every host
_MOST_NAMED = 3
_UNEXPLAINED = "too much is wrong to explain it all"


def still_broken(board: Board, goal: str) -> list[tuple[Violation, str]]:
    """Each broken rule, and each host above the watermark, with the reason why it is not mended."""
    fleet = board.fleet
    found = [*_above_the_watermark(board), *violations(fleet, board.ledger.policy), *uneven_zones(fleet, board.hosts)]
    if not found:
        return []
    faults, relieved = Faults(board, EVERY_KIND), ("watermark", *RESOURCES) if board.watermark else ()
    reasons = [_why(board, faults, one, goal == "rules" or one.rule in relieved) for one in found[:_MOST_EXPLAINED]]
    return list(zip(found, chain(reasons, repeat(_UNEXPLAINED)), strict=False))


def still_hot(board: Board, busy: Busy, watermark: Fraction | None) -> list[tuple[Violation, str]]:
    """Each host that is measured above the watermark or, without one, is hot, with the reason why it stays so."""
    marks = (float(watermark),) * 2 if watermark else (HOT_MEMORY, HOT_CPU)
    found: list[tuple[Violation, str]] = []
    for host in board.hosts:
        shares = (busy.levels if watermark else busy.means)(host.name, busy.on[host.name].sure)
        counted = (watermark or busy.has_memory, watermark or busy.has_cpu)
        over = [
            one for one in zip(RESOURCES, shares, marks, counted, strict=True) if one[3] and one[1] > one[2] + NOTHING
        ]
        if parts := " and ".join(f"{share:.0%} of its {key}" for key, share, *_ in over):
            rule, state = ("watermark", "above the watermark") if watermark else ("hot", "hot")
            why = _why_hot(board, host.name) if len(found) < _MOST_EXPLAINED else _UNEXPLAINED
            found.append((Violation(rule, f"{host.name} is {state}, at {parts}", (host.name,)), why))
    return found


def _why_hot(board: Board, host: str) -> str:
    stay = held(board, [vm for vm in board.guests(host) if vm.running])
    if not (bundles := board.balanced(host)):
        return stay or ("its VMs have no figures that can be trusted" if board.guests(host) else "the load is its own")
    if not any(next(board.options(one, keeping_spread=True), None) for one in bundles):
        smallest = max(bundles, key=hardest_first)
        return f"{smallest[0].name}: {why_no_host(board, smallest).message}"
    return "; ".join(filter(None, ["no further move would help enough without heating another host", stay]))


def why_in_use(board: Board) -> dict[str, str]:
    """For each host that holds a VM that cannot move, why it was not emptied."""
    names = (host.name for host in board.hosts if not can_be_emptied(board, host.name))
    return {name: held(board, board.guests(name)) or "it holds room for VMs that are not listed" for name in names}


def why_it_stays(board: Board, vm: Vm) -> Obstacle | None:
    """Why a VM may not move. A consent to restart it is offered only if some host would then take it."""
    bundle = board.bundle_of(vm)
    obstacle = board.movers.obstacle(bundle, vm)
    if obstacle is None or obstacle.reason != "needs_restart":
        return obstacle
    hosts = (host for host in board.hosts if host.name != vm.host)
    fits = any(not bundle_refusals(board.ledger, bundle, host, _restarting) for host in hosts)
    return obstacle if fits else why_no_host(board, bundle, _restarting)


def _restarting(vm: Vm) -> Names:
    return frozenset({"restart"})


def why_no_host(board: Board, bundle: Bundle, consents: Consents | None = None) -> Obstacle:
    skip = frozenset(name for name in board.fleet.hosts if _is_spoken_for(board, name)) | {bundle[0].host}
    fitting = (host for host in board.hosts if host.name not in skip)
    fitting = (host for host in fitting if not bundle_refusals(board.ledger, bundle, host, board.movers.consents))
    if board.guard and (host := next(fitting, None)) and (objection := board.objection(Move(bundle, host))):
        return Obstacle(objection.reason, f"on {host.name}, {objection.message}; others do no better")
    verdicts = judge(board.ledger, bundle, consents or board.movers.consents, skip)
    message = ("with its affinity group, " if len(bundle) > 1 else "") + verdicts.sentence()
    if board.watermark is not None:
        message += ", counting only the room below the watermark"
    if verdicts.cured_by_dropping(NEEDS_RESTART):
        message += f". {bundle[0].consent_to('restart')} permits a restart that costs no control plane its majority"
    return Obstacle(verdicts.reason, message)


def held(board: Board, vms: Sequence[Vm]) -> str:
    """Why those of these VMs that may not move may not, with equal reasons told once."""
    names: dict[str, list[str]] = defaultdict(list)
    for vm in vms:
        if len(names) > _MOST_NAMED:  # no further reason would be told, and each may ask every host
            break
        if obstacle := why_it_stays(board, vm):
            names[obstacle.message].append(vm.name)
    return "; ".join(f"{some(alike)}: {message}" for message, alike in list(names.items())[:_MOST_NAMED])


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _is_spoken_for(board: Board, name: str) -> bool:
    """The fit check has nothing against it, and yet it takes no VM of a rebalance."""
    host = board.fleet.hosts[name]
    return name not in board.in_play and host.takes_vms and not host.off_limits


def _above_the_watermark(board: Board) -> Iterator[Violation]:
    if board.watermark is None:
        return
    for host in board.hosts:
        over, shares = board.loads.over(host.name, board.watermark), board.loads.shares(host.name)
        resources = capacity_of(host).resources
        if parts := [f"{shares[axis]:.0%} of its {key}" for axis, key in enumerate(resources) if over[axis] > 0]:
            yield Violation("watermark", f"{host.name} is above the watermark, at {' and '.join(parts)}", (host.name,))


def _why(board: Board, faults: Faults, violation: Violation, was_tried: bool) -> str:
    vms = [board.vms[id] for id in violation.vm_ids] or board.guests(violation.hosts[0])
    bundles = {one[0].id: one for one in map(board.bundle_of, vms) if not board.movers.obstacle(one)}
    if not bundles:
        return held(board, vms) or "none of its VMs is listed"
    if not was_tried:
        return "only `goal: rules` repairs that"
    smallest_first = sorted(bundles.values(), key=hardest_first, reverse=True)
    moves = [move for one in smallest_first if (move := next(board.options(one, bool(board.watermark)), None))]
    if any(_helps(board, faults, move) for move in moves):
        return "a further move would help, so run it again or raise `max_moves`"
    if moves or any(board.options(smallest_first[0], keeping_spread=False)):
        return "; ".join(filter(None, ["no move was found that helps and keeps the other rules", held(board, vms)]))
    return f"{smallest_first[0][0].name}: {why_no_host(board, smallest_first[0]).message}"


def _helps(board: Board, faults: Faults, move: Move) -> bool:
    before = faults.harm
    board.make(move)
    faults.moved(move)
    after = faults.harm
    faults.moved(board.take_back())
    return after < before
