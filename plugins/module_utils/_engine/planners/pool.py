"""Keeps a standing pool of hosts at its size and settings, or releases hosts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count, islice

from ..errors import BerthError, InputError
from ..market import PLANNED, Hardware, Purchase, merged, tag_key
from ..model import NO_NAMES, Fleet, Host, Names, Vm
from ..ordering import ordered
from ..plan import Blocker, Draft, Step
from ..policy import Policy
from ..scope import Scope
from .host_steps import release_steps


@dataclass(frozen=True)
class _HostGoal:
    """Hosts that are picked by their pool's name, or by their own."""

    name: str | None = None
    ids: Names = NO_NAMES

    @property
    def scope(self) -> Scope:
        return Scope(everything=True)

    def covers(self, vm: Vm) -> bool:
        return False

    def to_inspect(self, fleet: Fleet) -> list[Vm]:
        return []

    def members(self, fleet: Fleet) -> list[Host]:
        hosts = (host for host in fleet.hosts.values() if host.name not in fleet.released)
        if self.name is None:
            return [host for host in hosts if host.name in self.ids]
        return [host for host in hosts if host.purchase and host.purchase.pool == self.name]

    def _namesakes(self, fleet: Fleet) -> list[str]:
        return [
            host.name for host in fleet.hosts.values() if self.name and host.label == self.name and not host.purchase
        ]


@dataclass(frozen=True)
class Release(_HostGoal):
    keep_occupied: bool = False

    def draft(self, fleet: Fleet, policy: Policy) -> Draft:
        hosts = self.members(fleet)
        occupied = [blocker for host in hosts if (blocker := _occupied(fleet, host))]
        warnings = [
            f"{name} is named {self.name} too, but Berth did not allocate it; to release it, give its id in `host_ids`"
            for name in self._namesakes(fleet)
        ]
        warnings += [f"{id} is not listed, so it was not released" for id in sorted(self._unknown(fleet))]
        if self.keep_occupied:
            warnings, occupied = warnings + [blocker.message for blocker in occupied], []
        draft = Draft(fleet, policy, blockers=tuple(occupied), warnings=tuple(warnings))
        return ordered(draft, release_steps(host for host in hosts if not _occupied(fleet, host)))

    def _unknown(self, fleet: Fleet) -> Names:
        """It may be long gone. But a misspelt id, or another region's, would leave a host billed in silence."""
        return self.ids.difference(fleet.hosts, fleet.released)


@dataclass(frozen=True)
class Pool(_HostGoal):
    count: int = 1
    zone: str | None = None
    hardware: Hardware | None = None
    tags: Names | None = None  # None leaves them as they are
    settings: Mapping[str, bool] = field(default_factory=dict)

    def draft(self, fleet: Fleet, policy: Policy) -> Draft:
        fleet.require_hosts(self.ids, "host_ids")
        self._refuse_strangers(fleet)
        members = self.members(fleet) if self.ids else _staying(self.members(fleet))
        # The empty ones go first, and of those the ones that are not ready for use.
        members.sort(key=lambda host: (not _occupied(fleet, host), not _is_ready(host), host.name))
        wanted = len(members) if self.ids else self.count
        kept, surplus, planned = members[:wanted], members[wanted:], self._planned(fleet, wanted - len(members))
        blockers = [blocker for host in surplus if (blocker := _occupied(fleet, host))]
        if planned and (self.name, self.zone) in fleet.sold_out:
            message = f"{self.name} has {len(members)} of its {wanted} hosts"
            blockers, planned = [*blockers, Blocker(reason="sold_out", message=message)], []
        updated = {host.name: new for host in kept if (new := self._updated(host)) != host}
        steps = [Step.to_get(host) for host in planned]
        steps += [Step(action="update_host", host=name) for name in sorted(updated)]
        steps += release_steps(host for host in surplus if not _occupied(fleet, host))
        return ordered(Draft(fleet.with_hosts(planned), policy, blockers=tuple(blockers), new_hosts=updated), steps)

    def _refuse_strangers(self, fleet: Fleet) -> None:
        """Buying beside a host that was probably meant would pay twice."""
        members = self.members(fleet)
        if (namesakes := self._namesakes(fleet)) and not members and self.count:
            raise BerthError(
                "name_taken",
                f"name: {', '.join(namesakes)} is named {self.name}, but Berth did not allocate it. To put VMs on it, "
                "name it in `policy.host_overrides`; to allocate other hosts, use another name",
            )
        for host in members:
            kind = host.hardware.kind if host.hardware else None
            if self.zone not in (None, host.zone) or (self.hardware and self.hardware.kind != kind):
                raise InputError(
                    f"{'name' if self.name else 'host_ids'}: {host.name} is for {kind} in {host.zone}, and a host can "
                    "change neither. Release it first, or use another name"
                )

    def _planned(self, fleet: Fleet, missing: int) -> list[Host]:
        if missing <= 0:
            return []
        if not (self.zone and self.hardware):
            raise InputError("zone: missing; to allocate hosts, give `zone`, and `instance_type` or `instance_family`")
        taken = {host.purchase.planned_as for host in fleet.hosts.values() if host.purchase}
        names = (name for number in count(1) if (name := f"{PLANNED}{self.name}-{number}") not in taken)
        bare = Host("", label=self.name, zone=self.zone, slots={}, hardware=self.hardware, pending=True)
        return [
            self._updated(
                replace(bare, name=name, settings=self.settings, purchase=Purchase(self.name, planned_as=name))
            )
            for name in islice(names, missing)
        ]

    def _updated(self, host: Host) -> Host:
        # A setting that the provider does not report could never be seen to be right.
        host = replace(host, settings={key: self.settings.get(key, now) for key, now in host.settings.items()})
        if self.tags is None:
            return host
        if host.purchase is None:
            return replace(host, tags=merged(host.tags, self.tags))
        others = (tag for tag in host.tags if tag_key(tag) not in host.purchase.tags)
        purchase = replace(host.purchase, tags=frozenset(map(tag_key, self.tags)))
        return replace(host, tags=merged(others, self.tags), purchase=purchase)


def _staying(members: list[Host]) -> list[Host]:
    """A host that has failed for good is on its way out. So is an ailing one that has a replacement already."""
    sound = {host.purchase.token for host in members if host.purchase and not host.closed}
    replaced = [host for host in members if host.closed and host.purchase and host.purchase.token in sound]
    return [host for host in members if not host.failed and host not in replaced]


def _is_ready(host: Host) -> bool:
    return not (host.pending or host.cordons or host.closed)


def _occupied(fleet: Fleet, host: Host) -> Blocker | None:
    """A provider may release a host under a stopped VM, which could then never start."""
    vms = [vm for vm in fleet.vms.values() if host.name in vm.hosts]
    if not vms:
        return None
    names = ", ".join(vm.name + ("" if vm.running else " (stopped)") for vm in vms)
    return Blocker(
        host=host.name, reason="occupied", message=f"{host.name}: it is occupied by {names}, and is still billed"
    )
