"""Finds the VMs that keep another off a host."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from ...fit.assignments import Bundle, bundle_refusals
from ...fit.groups import Group
from ...model import Host
from .board import Board

_MOST_HOSTS = 4


def in_the_way(board: Board, bundle: Bundle) -> list[tuple[Host, list[Bundle]]]:
    """A few hosts that departures could open to a bundle, each with the VMs that should go first, by size."""
    groups = board.ledger.groups
    apart = {group for vm in bundle for group in groups.apart(vm)}
    found = []
    for host in islice(_shut_for_now(board, bundle), _MOST_HOSTS):
        guests = sorted(board.movable(host.name), key=board.loads.weight, reverse=True)
        rivals = [one for one in guests if any(apart.intersection(groups.apart(vm)) for vm in one)]
        found.append((host, rivals or guests))
    return found


def _shut_for_now(board: Board, bundle: Bundle) -> Iterator[Host]:
    """Those of the rest of its affinity group come first, and then the roomiest."""
    ledger = board.ledger
    mates = {name for vm in bundle for one in vm.rules.affinity for name in ledger.hosts_of(Group("affinity", one))}
    hosts = [host for host in board.hosts if host.name != bundle[0].host]
    for host in sorted(hosts, key=lambda host: (host.name not in mates, -ledger.free.get(("memory", host.name), 0))):
        board.work += 1
        codes = {one.code for one in bundle_refusals(ledger, bundle, host, board.movers.consents, every=True)}
        if codes and all(code.cured_by_moves for code in codes) and board.movable(host.name):
            yield host
