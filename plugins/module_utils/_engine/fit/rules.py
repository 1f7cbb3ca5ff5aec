"""The one fit check. A rule returns nothing, or a refusal; a new rule is one function and one line in a list."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from operator import le

from ..model import ANY_STORAGE, NO_NAMES, Host, Names, Vm
from ..model.units import show_cpu, show_mib
from . import resources
from .groups import Group
from .ledger import Ledger


@dataclass(frozen=True)
class Refusal:
    code: str
    detail: str = ""
    wanted: int | None = None
    available: int | None = None


# Refusals that mean "full for now", as opposed to "can never fit".
TOO_FULL = frozenset({"cpu", "memory", "slots"})
LACK_OF_ROOM = TOO_FULL | {"offline", "cordoned", "not_ready", "storage"}
# A provider's obstacles that are a setting, a passing state or a blind spot, and no lack of the means to move.
NOT_PHYSICAL = frozenset(
    {"ha_restricted", "ha_state", "ha_failback", "ha_disarmed", "ha_balancer", "unverified", "paused", "cannot_start"}
)

# The last argument is the consents that this VM may use.
Rule = Callable[[Ledger, Vm, Host, Names], Refusal | None]


def in_service(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    if not host.online:
        return Refusal("offline", host.closed.message if host.closed else "")
    return Refusal("cordoned") if host.cordons else None


def named_hosts(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    if vm.rules.only_hosts and host.name not in vm.rules.only_hosts:
        return Refusal("only_hosts")
    return Refusal("not_hosts") if host.name in vm.rules.not_hosts else None


def zone_and_pool(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    if vm.rules.zone and host.zone != vm.rules.zone:
        return Refusal("zone", f"{vm.rules.zone} wanted")
    if vm.rules.pool and host.pool != vm.rules.pool:
        return Refusal("pool", f"{vm.rules.pool} wanted")
    return None


def host_tags(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    if vm.rules.host_tags and (missing := vm.rules.host_tags - host.tags - host.reserved_for):
        return Refusal("host_tags", f"no tag {', '.join(sorted(missing))}")
    if host.reserved_for and not host.reserved_for & vm.rules.host_tags:
        return Refusal("reserved", f"kept for {', '.join(sorted(host.reserved_for))}")
    return None


def takes_vms(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    return Refusal("not_ready", host.closed.message) if host.closed else None


def within_bounds(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    """A host may be the boundary of a licence. Going home crosses none."""
    if host.name == vm.marks.home:
        return None
    if host.off_limits:
        return Refusal("off_limits")
    boundaries = vm.host and ledger.fleet.boundaries_of(vm)
    if boundaries and not (boundaries <= host.boundaries or host.takes_on_boundaries):
        return Refusal("boundary", f"not within {' or '.join(sorted(boundaries - host.boundaries))}")
    return None


def one_licence(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    """A host that was bought for VMs is within the boundaries of those that came first, and no others."""
    if not host.takes_on_boundaries or host.name == vm.marks.home:
        return None
    others = ledger.boundaries_on(host) - {ledger.fleet.boundaries_of(vm)}
    return Refusal("boundary", "it holds VMs of another") if others else None


def own_host(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    if host.kept_for == (vm.name if vm.marks.own_host else None):
        return None
    return Refusal("reserved", f"kept for {host.kept_for}") if host.kept_for else Refusal("own_host")


def network_zones(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    if vm.zones is not None and host.zone not in vm.zones:
        return Refusal("zone", f"its network is only in {', '.join(sorted(vm.zones))}")
    return None


def reachable(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    obstacle = vm.mobility.obstacle_to(host)
    return Refusal(obstacle.reason, obstacle.message) if obstacle else None


def networks(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    if host.networks is not None and (missing := vm.networks - host.networks):
        return Refusal("network", f"no {', '.join(sorted(missing))}")
    return None


def storages(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    for name in sorted(vm.disks):
        if (
            name != ANY_STORAGE
            and ledger.fleet.storages
            and not (ledger.fleet.storage(name, host.name) or host.planned)
        ):
            return Refusal("no_storage", f"no {name}")
    return None


def physical_size(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    """Overcommit lets many VMs share a host. It never lets one VM be larger than the host."""
    if host.slots is not None:
        offered = vm.instance_type in host.slots
        runs = host.hardware.kind if host.hardware else ", ".join(sorted(host.slots))
        return None if offered else Refusal("instance_type", f"runs only {runs}")
    if vm.instance_type and not vm.memory:
        return Refusal("instance_type", "needs cpu and memory, not an instance type")
    size = vm.size.at_least(vm.marks.resizing_to) if vm.marks.resizing_to else vm
    if size.cpu > host.cpu:
        return Refusal("host_cpu", f"{show_cpu(host.cpu)} in all, {show_cpu(size.cpu)} wanted", size.cpu, host.cpu)
    if size.memory > host.memory:
        detail = f"{show_mib(host.memory)} in all, {show_mib(size.memory)} wanted"
        return Refusal("host_memory", detail, size.memory, host.memory)
    return None


def kept_apart(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    for group in ledger.groups.apart(vm):
        members = ledger.members(group, host)
        if members and (group.kind == "not_with" or "colocate" not in allow):
            within = "" if group.kind == "not_with" else f" of {group.name}"
            return Refusal(group.kind, f"holds {members[0].name}{within}")
    return None


def kept_together(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    """A new VM joins its group. VMs that move do so in bundles, which cannot split a group further."""
    for name in sorted(vm.rules.affinity) if vm.rules.affinity and not vm.host else ():
        group = Group("affinity", name)
        hosts = ledger.hosts_of(group)
        if hosts and host.name not in hosts:
            return Refusal("affinity", f"{name} is on {hosts[0]}")
        if hosts and all(len(member.hosts) > 1 for member in ledger.members(group, host)):
            return Refusal("affinity", f"{name} is in the middle of a move")
    return None


def ha_lets_it_stay(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    preferred = vm.mobility.ha_tiers and ledger.fleet.ha_preference(vm)
    if preferred and host.name not in preferred:
        return Refusal("ha_failback", f"HA would move it to {', '.join(sorted(preferred))}")
    return None


def own_consent(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    obstacle = vm.mobility.own_consent and vm.lacks_own_consent(host.name)
    return Refusal(obstacle.reason, obstacle.message) if obstacle else None


def no_downtime(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    obstacle = vm.mobility.restart_reason(host.name)
    return Refusal("needs_restart", obstacle.message) if obstacle and vm.running and "restart" not in allow else None


def room(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    if host.slots is not None and host.slots.get(vm.instance_type or "") == 0:
        return Refusal("slots", f"no free {vm.instance_type}", 1, 0)
    claim = resources.claim(ledger.fleet, ledger.policy, vm, host)
    staging = resources.staging_claim(ledger.fleet, vm, host)
    if not staging and all(map(le, claim.values(), map(ledger.free.__getitem__, claim))):
        return None
    for account in sorted(claim.keys() | staging.keys(), key=_memory_first):
        borrowed = staging.get(account, 0)
        wanted = claim.get(account, 0) + borrowed
        # Staged VMs are created first, so only they must leave room for each other's copies.
        available = ledger.free[account] - (ledger.staged(account) if staging and not borrowed else 0)
        if wanted > max(available, 0):
            return _short_of(account, vm, int(wanted), max(int(available), 0))
    return None


def resize_refusal(ledger: Ledger, old: Vm, new: Vm) -> Refusal | None:
    """Why a VM cannot change its size where it is. Only its size is judged, and only as far as it grows."""
    host = ledger.fleet.hosts[old.host]
    large_enough = replace(host, cpu=max(host.cpu, old.cpu), memory=max(host.memory, old.memory))
    if refusal := physical_size(ledger, new, large_enough, NO_NAMES):
        return refusal
    if host.slots is not None and not (host.slots[new.instance_type or ""] or old.size.holds(new.size)):
        return _short_of(("slots", host.name), new, 1, 0)
    taken, _ = resources.change(ledger.fleet, ledger.policy, old, new)
    short = (account for account in sorted(taken, key=_memory_first) if taken[account] > ledger.free[account])
    return next((_short_of(one, new, int(taken[one]), max(int(ledger.free[one]), 0)) for one in short), None)


def _memory_first(account: resources.Account) -> tuple[bool, resources.Account]:
    return account[0] != "memory", account


def _short_of(account: resources.Account, vm: Vm, wanted: int, available: int) -> Refusal:
    resource, where = account
    if resource == "slots":
        return Refusal("slots", f"no free {vm.instance_type}", 1, 0)
    show = show_cpu if resource == "cpu" else show_mib
    place = f" in {where}" if resource == "storage" else ""
    return Refusal(resource, f"{show(available)} free{place}, {show(wanted)} wanted", wanted, available)


# Rules about the host and the VM alone, which hold or fail whoever else is there.
STANDING_RULES: tuple[Rule, ...] = (named_hosts, zone_and_pool, host_tags)

# Those, and the rest that no other VM's arrival has a say in. The solvers ask them once for each kind of VM.
FIXED_RULES: tuple[Rule, ...] = (
    in_service,
    *STANDING_RULES,
    network_zones,
    within_bounds,
    own_host,
    takes_vms,
    reachable,
    networks,
    storages,
    physical_size,
    own_consent,
    ha_lets_it_stay,
    no_downtime,
)

RULES: tuple[Rule, ...] = (*FIXED_RULES[:-2], one_licence, kept_apart, kept_together, *FIXED_RULES[-2:], room)


def cannot_run(ledger: Ledger, vm: Vm, host: Host) -> bool:
    """Whether the VM could not run on the host even if that were empty, and no rule or consent were in the way."""
    rules = (network_zones, reachable, networks, storages, physical_size) if host.online else (network_zones, reachable)
    found = (rule(ledger, vm, host, NO_NAMES) for rule in rules)
    return host.failed or any(refusal and refusal.code not in NOT_PHYSICAL for refusal in found)


def labels_admit(ledger: Ledger, vm: Vm, host: Host) -> bool:
    return not (zone_and_pool(ledger, vm, host, NO_NAMES) or host_tags(ledger, vm, host, NO_NAMES))


def first_refusal(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Refusal | None:
    for rule in RULES:
        if refusal := rule(ledger, vm, host, allow):
            return refusal
    return None


def refusals(ledger: Ledger, vm: Vm, host: Host, allow: Names) -> Iterator[Refusal]:
    # Of an offline host, only its name and its labels are known.
    for rule in RULES if host.online else (in_service, *STANDING_RULES):
        if refusal := rule(ledger, vm, host, allow):
            yield refusal
