"""The usual selector: for one VM at a time, filter every host, and take the one that ranks best."""

from collections import Counter
from operator import ge, sub, truediv


def assign(case):
    """Places or drains, in the order in which the VMs are listed."""
    return lambda: _select(case, case.waiting, _state(case))


def assign_largest_first(case):
    usual = next(iter(case.hosts.values())).size

    def call():
        ordered = sorted(case.waiting.items(), key=lambda pair: -sum(map(truediv, pair[1].size, usual)))
        return _select(case, dict(ordered), _state(case))

    return call


def hosts_at_risk(case):
    def call():
        state, guests = _state(case), case.guests
        return [host for host in case.hosts if len(_select(case, guests[host], state, host)) < len(guests[host])]

    return call


def _state(case):
    """The free room and the anti-affinity groups of each host in service."""
    free = {host: case.free(host) for host in case.hosts if host not in case.drained}
    groups = {host: {group for vm in case.guests[host].values() for group in vm.apart} for host in free}
    return free, groups


def _select(case, waiting, state, lost=None):
    free, groups = (part.copy() for part in state)
    free.pop(lost, None)
    members, moves = Counter(), []
    for name, vm in waiting.items():
        fitting = [host for host in free if all(map(ge, free[host], vm.size)) and groups[host].isdisjoint(vm.apart)]
        if not fitting:
            continue
        best = min(fitting, key=lambda host: (_crowding(case, vm, host, members), _rank(case, host, free[host])))
        free[best] = list(map(sub, free[best], vm.size))
        groups[best] = groups[best].union(vm.apart)
        members.update([(vm.spread, case.hosts[best].zone), (vm.spread, best)])
        moves.append((name, best))
    return moves


def _crowding(case, vm, host, members):
    """As Berth reads a spread group: fewest members in the zone, and then on the host."""
    return vm.spread and (members.get((vm.spread, case.hosts[host].zone), 0), members.get((vm.spread, host), 0))


def _rank(case, host, free):
    """For `pack` the fullest host, and of equals the largest. Otherwise the one with most free memory."""
    size = case.hosts[host].size
    return (sum(map(truediv, free, size)), -size[1]) if case.strategy == "pack" else -free[1]


def balance_on_load(case, loads):
    """The best move by the latest sample, for as long as one lowers the deviation of the hosts' loads by a tenth."""
    cores = {name: host.size[0] for name, host in case.hosts.items()}
    moves = []
    while True:
        shares = {host: sum(loads[name][-1] for name in case.guests[host]) / cores[host] for host in case.hosts}
        total, squares = sum(shares.values()), sum(share**2 for share in shares.values())
        memory = {host: case.free(host)[1] for host in case.hosts}
        options = []
        for name, vm in case.vms.items():
            for target in (host for host in case.hosts if host != vm.host and memory[host] >= vm.size[1]):
                off, on = loads[name][-1] / cores[vm.host], loads[name][-1] / cores[target]
                more = on * (2 * shares[target] + on) - off * (2 * shares[vm.host] - off)
                options.append((squares + more - (total + on - off) ** 2 / len(shares), name, target))
        spread, *move = min(options)
        if not spread < 0.9**2 * (squares - total**2 / len(shares)) - 1e-12:  # or rounding would pass for a gain
            return moves
        moves.append(tuple(move))
        case = case.after(moves[-1:])
