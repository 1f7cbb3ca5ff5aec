"""Splits hosts into the fewest waves, each of which can be drained at once while the others are in service.

A wave counts as possible only when the drain planner has made a plan for it, and the verifier has passed that.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, islice

from .decide import decide
from .fit.ledger import Ledger
from .fit.quorum import site_obstacle, with_votes_on
from .fit.storage_cluster import failure_domains
from .goals.drain.goal import Drain
from .goals.excerpt import Excerpts
from .goals.restore import Restore
from .model import NO_NAMES, Fleet, Host, Names
from .model.policy import Policy
from .model.storage_cluster import StorageCluster
from .plan.effects import fleet_after
from .speed import without_collection
from .steps import Blocker

# The search for a better split stops after it has planned for this many VMs. The first split is always finished.
_WORK_LIMIT = 12_000
# Up to this many hosts, other VMs are moved to save a wave. Above it, only for a host that could not be drained at all.
_FEW_HOSTS = 32
_LEAST_TARGETS = 8
_EFFORT = 0.1
_MOST_EXPLAINED = 8  # of the hosts that are blocked, since each explanation takes several plans


@dataclass(frozen=True)
class Waves:
    waves: list[list[str]]
    resumed: list[str]  # the first wave, if the owner has left hosts cordoned
    blockers: list[Blocker]  # of the hosts that cannot be drained even alone, and are in no wave


@without_collection()
def plan_waves(fleet: Fleet, policy: Policy, drain: Drain, max_hosts: int) -> Waves:
    """`drain` has all of the hosts, and the options that each wave's drain will have."""
    hosts, owner = drain.hosts, drain.cordon.owner
    fleet.require_hosts(hosts, "hosts")
    resumed = sorted(host.name for host in fleet.hosts.values() if host.cordon_of(owner))
    if resumed:
        fleet = _restored(fleet, policy, frozenset(resumed), drain)
    judge = _Judge(fleet, policy, replace(drain, for_reboot=True))
    waves, blockers = _Splitter(judge, max_hosts).split([fleet.hosts[name] for name in sorted(hosts - set(resumed))])
    return Waves([resumed] * bool(resumed) + sorted(sorted(wave) for wave in waves), resumed, blockers)


def as_back(fleet: Fleet, hosts: Names, drain: Drain) -> Fleet:
    """The fleet when these drained hosts are ready to be restored: up, and out of native maintenance mode."""

    def back(host: Host) -> Host:
        own = tuple(cordon for cordon in host.cordons if not cordon.native)
        alone = drain.native_maintenance and all(cordon.owner == drain.cordon.owner for cordon in own)
        return replace(host, online=True, closed=None, cordons=own if alone else host.cordons)

    return fleet.with_hosts(back(fleet.hosts[name]) for name in hosts)


def _restored(fleet: Fleet, policy: Policy, hosts: Names, drain: Drain) -> Fleet:
    fleet = as_back(fleet, hosts, drain)
    fleet = replace(fleet, storage_cluster=fleet.storage_cluster and fleet.storage_cluster.with_hosts_up(hosts))
    draft = decide(fleet, policy, Restore(hosts, drain.cordon.owner, drain.allow)).draft
    return fleet_after(draft, draft.steps)


class _Judge:
    """Says whether hosts can be drained together: by sums where those tell, and otherwise by planning it."""

    def __init__(self, fleet: Fleet, policy: Policy, drain: Drain) -> None:
        self.fleet = fleet
        self.work = 0
        self._policy = policy
        self._drain = drain
        self._ledger = ledger = Ledger(fleet, policy)
        self._excerpts = Excerpts(ledger)
        serving = [host for host in fleet.hosts.values() if host.takes_vms]
        self._roomiest = [host.name for host in sorted(serving, key=lambda host: -self._free(host.name, "memory"))]
        self._serving = frozenset(self._roomiest)
        self.costs = {name: self._cost(host) for name, host in fleet.hosts.items()}
        self.spare = [sum(self._free(name, resource) for name in self._serving) for resource in ("memory", "cpu")]
        self._has_limits = policy.max_unavailable is not None or any(host.votes for host in fleet.hosts.values())
        self.blockers = cache(self._blockers)

    def possible(self, wave: Names) -> bool:
        if len(wave) > 1 and any(sum(self.costs[name][axis] for name in wave) > self.spare[axis] for axis in (0, 1)):
            return False
        return not self.blockers(wave)

    def explained(self, name: str) -> Sequence[Blocker]:
        """The blockers of a host that cannot be drained even alone, with what would lift them."""
        plain = self.blockers(frozenset({name}))
        if not any(blocker.vm for blocker in plain):
            return plain
        return decide(self.fleet, self._policy, replace(self._drain, hosts=frozenset({name}))).draft.blockers

    def within_limits(self, wave: Names) -> bool:
        return not (self._has_limits and site_obstacle(self._by_then(wave), self._policy, wave, self._drain.allow))

    def _by_then(self, wave: Names) -> Fleet:
        """Earlier waves may hand their votes to this one's hosts. A host alone cannot be spared that by any split."""
        return with_votes_on(self.fleet, wave) if len(wave) > 1 else self.fleet

    def _free(self, name: str, resource: str) -> int:
        return max(int(self._ledger.free.get((resource, name), 0)), 0)

    def _cost(self, host: Host) -> tuple[int, int]:
        """The least memory and cpu that the fleet's spare room loses while the host is drained."""
        guests = self._excerpts.guests[host.name]
        leaving = [vm for vm in guests if vm.running and "shutdown" not in self._drain.allow | vm.rules.allow]
        leaving = [vm for vm in leaving if not vm.instance_type]
        memory, cpu = (self._free(host.name, key) if host.name in self._serving else 0 for key in ("memory", "cpu"))
        return memory + sum(vm.held.memory for vm in leaving), cpu + sum(vm.held.cpu for vm in leaving)

    def _blockers(self, wave: Names) -> Sequence[Blocker]:
        goal = replace(self._drain, hosts=wave, effort=1.0 if len(wave) == 1 else _EFFORT, explains=False)
        self.work += 1
        limited = self._has_limits or self.fleet.storage_cluster
        if limited and (
            obstacle := site_obstacle(self._by_then(wave), self._policy, wave, goal.allow, for_reboot=True)
        ):
            return [Blocker(host=min(wave), reason=obstacle.reason, message=f"{min(wave)}: {obstacle.message}")]
        blockers: Sequence[Blocker] = ()
        for fleet, may_rearrange in self._views(wave):
            self.work += sum(len(self._excerpts.guests[name]) for name in wave) + len(fleet.vms) // 8
            policy = replace(self._policy, max_unavailable=None)
            drain = replace(goal, make_room=goal.make_room and may_rearrange)
            if not (blockers := decide(fleet, policy, drain).draft.blockers):
                break
        return blockers

    def _views(self, wave: Names) -> Iterator[tuple[Fleet, bool]]:
        """Ever larger parts of the fleet. Most waves need only a few of its roomiest hosts."""
        few = max(_LEAST_TARGETS, 6 * len(wave))
        whole = bool(self._drain.specs or self.fleet.offers)  # these may name or count any host
        if not whole and few + len(wave) < len(self._roomiest) // 2:
            yield self._excerpts.around(wave, islice((name for name in self._roomiest if name not in wave), few)), False
        if whole or len(wave) == 1 or len(self.fleet.hosts) <= _FEW_HOSTS:
            yield self.fleet, True
        else:
            yield self._excerpts.around(wave, self._roomiest), False


class _Splitter:
    def __init__(self, judge: _Judge, max_hosts: int) -> None:
        self._judge = judge
        self._max_hosts = max_hosts
        self._limit = 0

    def split(self, hosts: Sequence[Host]) -> tuple[list[Names], list[Blocker]]:
        # Dealt out in this order, every wave gets its share of each zone and pool, and of the large hosts.
        hosts = sorted(hosts, key=lambda h: (h.zone or "", h.pool or "", [-cost for cost in self._judge.costs[h.name]]))
        names = [host.name for host in hosts]
        least = self._least_waves(names)
        cluster = self._judge.fleet.storage_cluster
        waves, stuck = self._gathered(names, cluster) if cluster else self._dealt(names, least)
        if stuck:
            names = [name for name in names if name not in stuck]
            least = self._least_waves(names)
        self._limit = self._judge.work + _WORK_LIMIT
        if len(waves) > least:
            waves = self._improved(names, waves, least)
        first, rest = sorted(stuck)[:_MOST_EXPLAINED], sorted(stuck)[_MOST_EXPLAINED:]
        blockers = [*map(self._judge.explained, first), *(self._judge.blockers(frozenset({name})) for name in rest)]
        return waves, [blocker for of_host in blockers for blocker in of_host]

    def _least_waves(self, names: Sequence[str]) -> int:
        """No wave holds more hosts than the limits permit, or than the spare room can stand in for."""
        if not names:
            return 0
        hosts = self._judge.fleet.hosts
        easiest = sorted(names, key=lambda name: (hosts[name].online and not hosts[name].drained, hosts[name].votes))
        most = min(self._max_hosts, len(names))
        while most > 1 and not self._judge.within_limits(frozenset(easiest[:most])):
            most -= 1
        for axis, spare in enumerate(self._judge.spare):
            sums = accumulate(sorted(self._judge.costs[name][axis] for name in names))
            most = min(most, sum(total <= spare for total in sums))
        by_room = (
            sum(min(self._judge.costs[name][axis], spare) for name in names) / spare
            for axis, spare in enumerate(self._judge.spare)
            if spare
        )
        return math.ceil(max(len(names) / max(most, 1), *by_room, 1))

    def _dealt(self, names: Sequence[str], count: int) -> tuple[list[Names], set[str]]:
        """Possible waves, and the hosts that fit in none. The count grows until most of a deal is possible."""
        while count < len(names) and not self._judge.possible(frozenset(names[::count])):
            if stuck := {name for name in self._troubled(names[::count]) if not self._alone(name)}:
                waves, more = self._dealt(rest := [n for n in names if n not in stuck], min(count, len(rest)))
                return waves, stuck | more
            count = min(count + max(count // 8, 1), len(names))
        waves, stuck = [], set()
        pending = [names[start::count] for start in range(count)]
        for wave in pending:  # grows as it is walked
            if self._judge.possible(frozenset(wave)):
                waves.append(frozenset(wave))
            elif len(wave) == 1:
                stuck.add(wave[0])
            else:
                pending += [wave[::2], wave[1::2]]
        return waves, stuck

    def _gathered(self, names: Sequence[str], cluster: StorageCluster) -> tuple[list[Names], set[str]]:
        """Like `_dealt`, where the hosts serve storage: those of one failure domain must go together, and not apart.

        Each host joins the first wave that can take it. Those that hold no data come last, and fill the gaps.
        """
        domains = {name: failure_domains(cluster, name) for name in names}
        waves: list[Names] = []
        stuck = set()
        for name in sorted(names, key=lambda name: (not domains[name], domains[name])):
            joined = ((index, wave | {name}) for index, wave in enumerate(waves) if len(wave) < self._max_hosts)
            if found := next(((index, wave) for index, wave in joined if self._judge.possible(wave)), None):
                waves[found[0]] = found[1]
            elif self._alone(name):
                waves.append(frozenset({name}))
            else:
                stuck.add(name)
        return waves, stuck

    def _troubled(self, wave: Sequence[str]) -> set[str]:
        """The hosts of a wave that it fails on for another reason than room."""
        blockers = self._judge.blockers(frozenset(wave))
        return {blocker.host or "" for blocker in blockers if blocker.vm and blocker.reason != "no_room"} & set(wave)

    def _alone(self, name: str) -> bool:
        return self._judge.possible(frozenset({name}))

    def _improved(self, names: Sequence[str], waves: list[Names], least: int) -> list[Names]:
        """Breaks up the smallest waves where the others can take their hosts, and then tries every split."""
        for wave in sorted(waves, key=len):
            if len(waves) > least and wave in waves:
                waves = self._filled([other for other in waves if other != wave], sorted(wave), 0) or waves
        hardest = sorted(names, key=lambda name: [-cost for cost in self._judge.costs[name]])
        while len(waves) > least and len(names) <= _FEW_HOSTS and (fewer := self._filled([], hardest, len(waves) - 1)):
            waves = fewer
        return waves

    def _filled(self, waves: list[Names], names: Sequence[str], more: int) -> list[Names] | None:
        """The waves with these hosts in them, and at most `more` new ones. None if that was not found."""
        if not names:
            return waves
        self._judge.work += 1
        if len(names) > (len(waves) + more) * self._max_hosts - sum(map(len, waves)) or len(names) > _FEW_HOSTS * 4:
            return None
        for index, wave in enumerate([*waves, NO_NAMES] if more else waves):
            if self._judge.work > self._limit:
                return None
            joined = wave | {names[0]}
            if len(joined) > self._max_hosts or not self._judge.possible(joined):
                continue
            if found := self._filled([*waves[:index], joined, *waves[index + 1 :]], names[1:], more - (not wave)):
                return found
        return None
