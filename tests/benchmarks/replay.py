"""Judges any planner's moves, one after the other. It imports nothing from Berth or from a peer."""

from collections import Counter, defaultdict
from statistics import pstdev

from .case import Case, Move


def faults(case: Case, moves: list[Move]) -> list[str]:
    """The rules that the moves break. A VM leaves its room only once it has arrived, so a swap needs a third place."""
    guests = defaultdict(dict, {host: dict(vms) for host, vms in case.guests.items()})
    where = {name: vm.host for name, vm in case.vms.items()}
    found = []
    for name, target in moves:
        if name not in where or target not in case.hosts or target == where[name]:
            found.append(f"{name} to {target}: no such move")
            continue
        guests[target][name] = guests[where[name]].pop(name)
        where[name] = target
        found += [f"{name} to {target}: {fault}" for fault in _host_faults(case, target, guests[target].values())]
    return found


def left_over(case: Case, moves: list[Move]) -> list[str]:
    """The VMs that end without a host, or on a drained one."""
    ends = dict(moves)
    return [name for name, vm in case.vms.items() if (end := ends.get(name, vm.host)) is None or end in case.drained]


def ends_well(case: Case, moves: list[Move]) -> bool:
    """Whether the last state keeps the rules, whatever happened on the way."""
    ends, after = dict(moves), case.after(moves)
    return all(
        host in case.hosts and not any(_host_faults(case, host, after.guests[host].values()))
        for host in set(ends.values())
    )


def uneven_groups(case: Case, moves: list[Move]) -> int:
    """How many spread groups have two members more in one zone than in another."""
    ends, zones = dict(moves), {host.zone for host in case.hosts.values()}
    groups = defaultdict(lambda: dict.fromkeys(zones, 0))
    for name, vm in case.vms.items():
        if vm.spread and (host := case.hosts.get(ends.get(name, vm.host))):
            groups[vm.spread][host.zone] += 1
    return sum(max(counts.values()) - min(counts.values()) > 1 for counts in groups.values())


def deviations(case: Case, moves: list[Move]) -> tuple[float, float]:
    """The standard deviation of the hosts' shares of memory after the moves, and that of cpu, in points."""
    after = case.after(moves)
    free = [[100 * after.free(name)[axis] / host.size[axis] for name, host in case.hosts.items()] for axis in (1, 0)]
    return pstdev(free[0]), pstdev(free[1])


def _host_faults(case, host, guests):
    if host in case.drained:
        yield "the host is drained"
    if any(sum(vm.size[axis] for vm in guests) > total for axis, total in enumerate(case.hosts[host].size)):
        yield "the host is overfull"
    if any(members > 1 for members in Counter(group for vm in guests for group in vm.apart).values()):
        yield "anti-affinity is broken"
