"""Bundles of VMs on hosts: checking them, and booking them in a ledger."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..model import NO_NAMES, Host, Names, Vm
from .groups import Group
from .ledger import Ledger
from .refusals import Refusal
from .rules import first_refusal, refusals

Bundle = tuple[Vm, ...]
Landed = list[tuple[Bundle, Host]]
Consents = Callable[[Vm], Names]


def no_consents(vm: Vm) -> Names:
    return NO_NAMES


def planes_of(bundle: Bundle) -> list[Group]:
    return [Group("control_plane", vm.rules.control_plane) for vm in bundle if vm.rules.control_plane]


def bundle_refusals(
    ledger: Ledger, bundle: Bundle, host: Host, consents: Consents, every: bool = False
) -> list[Refusal]:
    """Why a host cannot take a whole bundle: the first reason, or every one. Empty when it can."""
    if len(bundle) == 1 and not every:
        refusal = first_refusal(ledger, bundle[0], host, consents(bundle[0]))
        return [refusal] if refusal else []
    found: list[Refusal] = []
    landed: list[Vm] = []
    for vm in bundle:
        reasons = refusals(ledger, vm, host, consents(vm))
        found += reasons if every else filter(None, [next(reasons, None)])
        if (found and not every) or vm is bundle[-1]:
            break
        ledger.add(vm, host)
        landed.append(vm)
    for vm in landed:
        ledger.undo_add(vm, host)
    return found


def book(ledger: Ledger, landed: Landed) -> None:
    for bundle, host in landed:
        for vm in bundle:
            ledger.add(vm, host)


def unbook(ledger: Ledger, landed: Landed) -> None:
    for bundle, host in landed:
        for vm in bundle:
            ledger.undo_add(vm, host)


def left_over(bundles: Sequence[Bundle], landed: Landed) -> list[Bundle]:
    placed = {bundle[0].id for bundle, _ in landed}
    return [bundle for bundle in bundles if bundle[0].id not in placed]


def agreed(ledger: Ledger, proposed: Landed, consents: Consents) -> Landed:
    """As much of a solver's answer as the fit check agrees with. It books nothing."""
    found: Landed = []
    # Those that may share a host come last, and those that borrow space first.
    for pair in sorted(proposed, key=lambda pair: ("colocate" in consents(pair[0][0]), not pair[0][0].staging)):
        if not bundle_refusals(ledger, *pair, consents):
            found.append(pair)
            book(ledger, [pair])
    unbook(ledger, found)
    return found
