"""Who may be taken down: the site's votes and storage, `max_unavailable`, and the majorities of control planes."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace

from ..model import NO_NAMES, Fleet, Names, Obstacle, Vm
from ..model.policy import Policy
from .storage_cluster import storage_obstacle


def site_obstacle(
    fleet: Fleet, policy: Policy, hosts: Names, allow: Names, for_reboot: bool = False
) -> Obstacle | None:
    """Why these hosts may not be drained as well. A drained host counts as down, since it may reboot unseen.

    Storage stands in the way only of a drain `for_reboot`: while it is unwell is just when a host may need emptying.
    """
    down = frozenset(host.name for host in fleet.hosts.values() if host.drained or not host.online)
    if hosts <= down:
        return None
    already = f", with {', '.join(sorted(down))} already drained or offline" if down else ""
    if policy.max_unavailable is not None and len(down | hosts) > policy.max_unavailable:
        return Obstacle(
            "max_unavailable",
            f"{len(down | hosts)} hosts would be unavailable{already}; the policy permits {policy.max_unavailable}",
        )
    total = sum(host.votes for host in fleet.hosts.values())
    left = sum(host.votes for host in fleet.hosts.values() if host.name not in down | hosts)
    if fleet.witness:
        total += fleet.witness.votes
        left += fleet.witness.votes if fleet.witness.online and left else 0
    costs_votes = any(fleet.hosts[name].votes for name in hosts - down)
    if costs_votes and left <= total // 2 and "lose_quorum" not in allow:
        return Obstacle(
            "quorum",
            f"the cluster would keep {left} of {total} votes and needs {total // 2 + 1}{already}. "
            "`allow: [lose_quorum]` permits it",
        )
    return storage_obstacle(fleet, hosts, allow) if for_reboot else None


def with_votes_on(fleet: Fleet, hosts: Names) -> Fleet:
    """The fleet with every vote that could move to these hosts on them, as it may be by the time that they go down."""
    takers = [fleet.hosts[name] for name in sorted(hosts) if fleet.hosts[name].may_vote and not fleet.hosts[name].votes]
    others = (host for host in fleet.hosts.values() if host.name not in hosts and host.online and not host.drained)
    pairs = zip(takers, (host for host in others if host.may_vote and host.votes), strict=False)
    return fleet.with_hosts(
        host for taker, giver in pairs for host in (replace(taker, votes=giver.votes), replace(giver, votes=0))
    )


@dataclass
class _Plane:
    members: set[str] = field(default_factory=set)
    up: set[str] = field(default_factory=set)


class ControlPlanes:
    """Which members of each control plane are up, as a plan stops and starts them."""

    def __init__(self, fleet: Fleet, draining: Names = NO_NAMES) -> None:
        """Members on the hosts being drained still count; those on hosts that others drained do not."""
        self._planes: dict[str | None, _Plane] = defaultdict(_Plane)
        self._unknown: list[str] = []  # the hosts of VMs whose marks cannot be read, and which may be members
        for vm in fleet.vms.values():
            host = fleet.hosts[vm.host]
            if vm.unreadable and not vm.rules.control_plane:
                self._unknown.append(vm.host)
            if vm.rules.control_plane and not vm.half_made and vm.id not in fleet.spares:
                self._planes[vm.rules.control_plane].members.add(vm.id)
                if vm.running and not vm.in_doubt and host.online and (host.name in draining or not host.drained):
                    self.mark_up(vm)

    def members(self, vm: Vm) -> set[str]:
        return self._planes[vm.rules.control_plane].members

    def obstacle(self, vm: Vm, allow: Names) -> Obstacle | None:
        """Why this VM may not go down now, with the consent that would let it."""
        found = self.lost_majority(vm, allow)
        return Obstacle("quorum", f"{found}. `allow: [lose_quorum]` permits it") if found else None

    def lost_majority(self, vm: Vm, allow: Names) -> str | None:
        plane = self._planes[vm.rules.control_plane]
        left, needed = len(plane.up) - 1, len(plane.members) // 2 + 1
        at_worst = (len(plane.members) + len(self._unknown)) // 2 + 1
        if vm.id not in plane.up or left >= at_worst or "lose_quorum" in allow:
            return None
        name = vm.rules.control_plane
        if left >= needed:
            hosts = ", ".join(sorted(set(self._unknown)))
            return (
                f"control plane {name} would have {left} members up, and may have more on {hosts}, which cannot be read"
            )
        return f"control plane {name} would have {left} of {len(plane.members)} members up and needs {needed}"

    def mark_down(self, vm: Vm) -> None:
        self._planes[vm.rules.control_plane].up.discard(vm.id)

    def mark_up(self, vm: Vm) -> None:
        if vm.id in self.members(vm):
            self._planes[vm.rules.control_plane].up.add(vm.id)
