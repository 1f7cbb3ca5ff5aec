"""What is wrong on a board, as figures that a search can lower."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple

from ...fit.groups import Group
from ...fit.rules import STANDING_RULES, first_refusal
from ...model import NO_NAMES, Vm, by_name
from .board import Board, Move

# A group of VMs or, with the kind `host` or `vm`, one of those.
Subject = Group
EVERY_KIND = ("host", "vm", "anti_affinity", "not_with", "affinity", "control_plane")

# Any amount of one of these outweighs all of those after it.
BROKEN_RULE, _EXCESS, _SHARED_HOST, _SHARED_ZONE = (1 << bits for bits in (120, 72, 36, 0))
_PARTS = 10**9  # of a host's limit, in which an excess is counted
_FULL = Fraction(1)


class Fault(NamedTuple):
    harm: int
    need: int  # no fewer moves can mend it
    culprits: Sequence[Vm]


class Faults:
    """Tell it of every move that is made or taken back. It counts only the given kinds of subject."""

    def __init__(self, board: Board, kinds: Collection[str]) -> None:
        self._board = board
        self._zones = {host.zone for host in board.hosts}
        self._kinds = kinds
        self.found: dict[Subject, Fault] = {}
        self.harm = 0
        ruled = (vm for vm in board.vms.values() if "vm" in kinds or vm.rules.affinity)
        self._update(set(self._subjects(board.fleet.hosts, ruled)))

    def moved(self, move: Move) -> None:
        self._update(self.touched_by(move))

    def touched_by(self, move: Move) -> set[Subject]:
        return set(self._subjects((move.source, move.target.name), move.bundle))

    def need(self, subject: Subject) -> int:
        return self.found[subject].need if subject in self.found else 0

    def _subjects(self, hosts: Iterable[str], vms: Iterable[Vm]) -> Iterator[Subject]:
        yield from (Group("host", name) for name in hosts if "host" in self._kinds)
        for vm in vms:
            yield from (
                one for one in (Group("vm", vm.id), *self._board.ledger.groups.of(vm)) if one.kind in self._kinds
            )

    def _update(self, subjects: Iterable[Subject]) -> None:
        for subject in subjects:
            if old := self.found.pop(subject, None):
                self.harm -= old.harm
            if new := self._judge(subject):
                self.found[subject] = new
                self.harm += new.harm

    def _judge(self, subject: Subject) -> Fault | None:
        board = self._board
        if subject.kind == "host":
            return self._overfull(subject.name)
        if subject.kind == "vm":
            vm = board.vms[subject.name]
            broken = first_refusal(board.ledger, vm, board.fleet.hosts[vm.host], NO_NAMES, STANDING_RULES)
            return Fault(BROKEN_RULE, 1, [vm]) if broken else None
        by_host = board.ledger.members_by_host(subject)
        members = sorted((board.vms[id] for id in {vm.id for vms in by_host.values() for vm in vms}), key=by_name)
        counts = Counter(vm.host for vm in members)
        if subject.kind == "affinity":
            split = len(counts) - 1
            return Fault(split * BROKEN_RULE, len(members) - max(counts.values()), members) if split else None
        return self._crowded(subject, members, counts)

    def _crowded(self, group: Group, members: list[Vm], on_host: Counter[str]) -> Fault | None:
        extra = len(members) - len(on_host)
        harm = extra * BROKEN_RULE if self._board.ledger.groups.keeps_apart(group) else 0
        if group.kind != "control_plane":
            return Fault(harm, extra, [vm for vm in members if on_host[vm.host] > 1]) if extra else None
        in_zone = Counter(self._board.fleet.hosts[vm.host].zone for vm in members)
        counts = sorted((in_zone[zone] for zone in self._zones | in_zone.keys()), reverse=True)
        each, more = divmod(len(members), len(counts))
        even = [each + (place < more) for place in range(len(counts))]
        harm += _pairs(on_host.values()) * _SHARED_HOST + (_pairs(counts) - _pairs(even)) * _SHARED_ZONE
        astray = sum(max(count - wanted, 0) for count, wanted in zip(counts, even, strict=True))
        return Fault(harm, max(extra, astray), members) if harm else None

    def _overfull(self, name: str) -> Fault | None:
        board, loads = self._board, self._board.loads
        over = loads.over(name, board.watermark or _FULL)
        if max(over) <= 0 or not (name in board.in_play if board.watermark else board.fleet.hosts[name].online):
            return None
        axes = [axis for axis, amount in enumerate(over) if amount > 0]
        weights = [(vm, loads.weight((vm,))) for bundle in board.movable(name) for vm in bundle]
        excess = need = 0
        for axis in axes:
            excess += -(-over[axis] * _PARTS // max(loads.limit[name][axis], 1))
            freed = accumulate(sorted((weight[axis] for _, weight in weights if weight[axis]), reverse=True), initial=0)
            need = max(need, sum(amount < over[axis] for amount in freed))
        culprits = [vm for vm, weight in weights if any(weight[axis] for axis in axes)]
        return Fault(BROKEN_RULE + excess * _EXCESS, need, culprits)


def _pairs(counts: Iterable[int]) -> int:
    return sum(count * (count - 1) // 2 for count in counts)
