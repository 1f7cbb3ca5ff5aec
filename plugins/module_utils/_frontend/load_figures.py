"""The hosts' load as the result of a rebalance shows it, in figures and in words."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from statistics import pstdev
from typing import Any

from .._engine.fit.resources import capacity_of
from .._engine.goals.rebalance.board import Board

_TITLES = {"memory": "Memory", "cpu": "CPU", "slots": "Slots"}


def basis_of(board: Board) -> dict[str, str]:
    """For each resource of the hosts, whether its shares are `measured` or `allocated`."""
    busy, policy = board.busy, board.ledger.policy
    memory = bool(busy and busy.has_memory) or (bool(board.hosts) and all(map(policy.measures, board.hosts)))
    measured = {"memory": memory, "cpu": busy and busy.has_cpu}
    present = {key for host in board.hosts for key in capacity_of(host).resources}
    return {key: "measured" if measured.get(key) else "allocated" for key in _TITLES if key in present}


def figures_of(board: Board) -> dict[str, Any]:
    """Shares are in percent."""
    hosts: dict[str, dict[str, float]] = {}
    for host in board.hosts:
        shares = zip(capacity_of(host).resources, _shares(board, host.name), strict=False)
        hosts[host.name] = {"vms": board.ledger.guests[host.name], **{key: 100 * share for key, share in shares}}
    figures: dict[str, Any] = {"hosts_in_use": sum(bool(one["vms"]) for one in hosts.values())}
    for key in _TITLES:
        if values := [one[key] for one in hosts.values() if key in one]:
            figures[key] = _rounded({"lowest": min(values), "highest": max(values), "deviation": pstdev(values)})
    return figures | {"hosts": {name: _rounded(one) for name, one in hosts.items()}}


def in_words(result: Mapping[str, Any]) -> Iterator[str]:
    before, after = result["before"], result["after"]
    for key in (key for key in result["basis"] if key in before and key in after):
        spans = ("{lowest:.0f} to {highest:.0f}% (deviation {deviation})".format(**one[key]) for one in (before, after))
        basis = "in use" if result["basis"][key] == "measured" else "allocated"
        yield f"{_TITLES[key]} {basis}: {' -> '.join(dict.fromkeys(spans))}"


def _shares(board: Board, host: str) -> tuple[float, float]:
    allocated, busy = board.loads.shares(host), board.busy
    if busy is None:
        return allocated
    memory, cpu = busy.levels(host)
    return memory if busy.has_memory else allocated[0], cpu if busy.has_cpu else allocated[1]


def _rounded(figures: Mapping[str, float]) -> dict[str, float]:
    return {key: round(value, 1) for key, value in figures.items()}
