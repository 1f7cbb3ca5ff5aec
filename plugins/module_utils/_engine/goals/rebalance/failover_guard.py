"""`policy.keep_failover` for a rebalance, whose searches try many moves and take most of them back."""

from __future__ import annotations

from collections.abc import Mapping

from ...analysis.failover_watch import FailoverWatch
from ...model import Fleet, Obstacle, Vm
from ...model.policy import Policy
from ...speed import altered

# A check takes longer the more VMs there are, so their number stops on a count of work.
_CHECKS_TIMES_VMS, _FEWEST_CHECKS, _MOST_CHECKS = 400_000, 200, 3_000
_OUT_OF_WORK = Obstacle("failover", "too many moves had to be held against `policy.keep_failover`")


class MoveGuard:
    def __init__(self, fleet: Fleet, policy: Policy) -> None:
        self._fleet = fleet
        self._watch = FailoverWatch(fleet, policy)
        self._accepted: dict[str, str] = {}
        self._checks = min(max(_CHECKS_TIMES_VMS // max(len(fleet.vms), 1), _FEWEST_CHECKS), _MOST_CHECKS)

    def objection(self, so_far: Mapping[str, str], more: Mapping[str, str]) -> Obstacle | None:
        """Why VMs may not be on these hosts, by id, while all others are where the fleet has them."""
        if not self._checks:
            return _OUT_OF_WORK
        self._checks -= 1
        wanted = {id: self._fleet.vms[id].host for id in self._accepted} | dict(so_far)
        self._watch.accept([self._on(id, host) for id, host in wanted.items() if self._accepted.get(id) != host])
        self._accepted = dict(so_far)
        return self._watch.objection([self._on(id, host) for id, host in more.items()])

    def _on(self, id: str, host: str) -> Vm:
        vm = self._fleet.vms[id]
        return altered(vm, host=host, mobility=vm.mobility.after_move(vm.host, host))
