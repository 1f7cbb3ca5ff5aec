"""Room as accounts: what each one has left, and what a VM takes from it or gives back."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from ..model import Fleet, Host, Vm
from ..model.policy import Policy
from ..speed import altered

# The resource (cpu, memory, slots or storage), and the host's name or the storage's key.
Account = tuple[str, str]
Amounts = dict[Account, int | Fraction]


def room(fleet: Fleet, policy: Policy) -> Amounts:
    """What every account has left. An overfull one is negative."""
    free: Amounts = {("storage", storage.key): storage.free for storage in fleet.storages}
    for host in fleet.hosts.values():
        free.update(limits(policy, host))
    plain = {host.name for host in fleet.hosts.values() if host.slots is None and not policy.measures(host)}
    for vm in fleet.vms.values():
        # The usual case, which is worth a short cut.
        if vm.running and not (vm.unfinished or vm.reserved) and vm.host in plain:
            free["cpu", vm.host] -= vm.cpu
            free["memory", vm.host] -= vm.memory
            continue
        for account, amount in _not_yet_counted(fleet, policy, vm).items():
            free[account] -= amount
    return free


def claim(fleet: Fleet, policy: Policy, vm: Vm, host: Host) -> Amounts:
    """What a VM takes by arriving on a host. A disk that both hosts reach, or both hold, takes nothing."""
    amounts = _compute(policy, vm, host)
    if host.name in vm.mobility.replicas:
        return amounts
    for name, size in vm.disks.items():
        storage = fleet.storage(name, host.name)
        if storage and (not vm.host or vm.half_made or storage is not fleet.storage(name, vm.host)):
            account = ("storage", storage.key)
            amounts[account] = amounts.get(account, 0) + size
    return amounts


def staging_claim(fleet: Fleet, vm: Vm, host: Host) -> Amounts:
    """What a new VM borrows on its way to a host, until its step ends."""
    if vm.staging is None or vm.staging.host == host.name:
        return {}
    return _local_space(fleet, vm.staging.disks, vm.staging.host)


def credit(fleet: Fleet, policy: Policy, vm: Vm) -> Amounts:
    """What a VM gives back by leaving its host. Slots are not credited: what a departure frees is not known."""
    host = fleet.hosts[vm.host]
    amounts = {} if host.slots is not None else _compute(policy, vm, host)
    if amounts and policy.measures(host):
        amounts["memory", host.name] = min(vm.memory_used or 0, vm.memory) + vm.held.memory - vm.memory
    # The disks of a replicated VM stay behind, as the new replica.
    return amounts if vm.mobility.replicas else amounts | _local_space(fleet, vm.disks, vm.host)


def growth(fleet: Fleet, policy: Policy, old: Vm, new: Vm) -> Amounts:
    """What a VM takes by changing its size where it is. What it gives back is negative."""
    host = fleet.hosts[old.host]
    if host.slots is not None:
        # A smaller type fits in the room that the larger one leaves. For any other, a slot must be free.
        return {} if old.size.holds(new.size) else _compute(policy, new, host)
    before = _compute(policy, old, host)
    amounts = {account: amount - before.get(account, 0) for account, amount in _compute(policy, new, host).items()}
    if amounts and policy.measures(host):  # memory that it did not use was free already
        more, unused = amounts["memory", host.name], max(old.memory - new.memory, 0)
        amounts["memory", host.name] = min(more + unused, max(more, 0))
    return amounts


def change(fleet: Fleet, policy: Policy, old: Vm, new: Vm) -> tuple[Amounts, Amounts]:
    """What an existing VM takes and what it gives back, by changing its host, its size or both."""
    if new.host != old.host:
        return claim(fleet, policy, altered(new, host=old.host), fleet.hosts[new.host]), credit(fleet, policy, old)
    amounts = growth(fleet, policy, old, new).items()
    return {key: more for key, more in amounts if more > 0}, {key: -less for key, less in amounts if less < 0}


def limits(policy: Policy, host: Host) -> Amounts:
    """What a host has for the fleet's VMs."""
    if host.slots is not None:
        return {("slots", host.name): 1}
    usable = host.memory - host.reserved_memory
    allocatable = _times(usable, host.memory_overcommit) - host.unlisted.memory
    return {
        ("cpu", host.name): _times(host.cpu - host.reserved_cpu, host.cpu_overcommit) - host.unlisted.cpu,
        ("memory", host.name): usable - (host.memory_used or 0) if policy.measures(host) else allocatable,
    }


def _times(amount: int, ratio: Fraction) -> int:
    return amount * ratio.numerator // ratio.denominator


def _compute(policy: Policy, vm: Vm, host: Host) -> Amounts:
    if host.slots is not None:
        # The rows are alternatives, so one of 4 free slots is taken to use a quarter of every row.
        count = host.slots.get(vm.instance_type or "")
        return {("slots", host.name): Fraction(1, count)} if count else {}
    # A VM that Berth stopped or has yet to start keeps its room, so that starting it is always safe.
    if vm.running or policy.count_stopped or host.overcommit_enforced or vm.marks.stopped_for or vm.unfinished:
        held = vm.held
        return {("cpu", host.name): held.cpu, ("memory", host.name): held.memory}
    return {}


def _not_yet_counted(fleet: Fleet, policy: Policy, vm: Vm) -> Amounts:
    """What a VM holds beyond the provider's own figures, which cover disks, slots and measured memory."""
    host = fleet.hosts[vm.host]
    amounts = {} if host.slots is not None else _compute(policy, vm, host)
    owed_a_start = vm.marks.stopped_for and not vm.running
    if vm.half_made:
        amounts = claim(fleet, policy, vm, host)
    elif amounts and policy.measures(host) and not (vm.unfinished or owed_a_start):
        amounts["memory", host.name] -= vm.memory
    for destination in vm.hosts[1:]:
        amounts |= claim(fleet, policy, vm, fleet.hosts[destination])
    return amounts


def _local_space(fleet: Fleet, disks: Mapping[str, int], host: str) -> Amounts:
    amounts: Amounts = {}
    for name, size in disks.items():
        storage = fleet.storage(name, host)
        if storage and not storage.shared:
            amounts["storage", storage.key] = amounts.get(("storage", storage.key), 0) + size
    return amounts
