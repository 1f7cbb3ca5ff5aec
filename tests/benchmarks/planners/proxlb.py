"""ProxLB's planning code, on the records that it would build from a cluster's API. Its client is never made.

The imports are inside the functions, so that only the processes that run ProxLB pay for them.
"""

import logging
from statistics import fmean

from ..traces import HOUR, OVERCOMMIT

SOLVER_SECONDS = 2
_BALANCINESS = 5  # points between the fullest node and the emptiest
_MOST_RUNS = 20
_MIB = 2**20
_CALM = {f"pressure_{kind}_percent": 0 for kind in ("some", "full", "some_spikes", "full_spikes")} | {
    "pressure_hot": False
}


def drain(case):
    """A balanciness of 100 asks for no balancing beyond the drain."""
    return _one_run(_data(case, balanciness=100))


def balance(case):
    """It is a daemon, and one run moves little, so it runs until it rests or comes round to an earlier state."""

    def call():
        now, moves, seen = case, [], []
        while now not in seen and len(seen) < _MOST_RUNS:
            seen.append(now)
            moves += (more := _one_run(_data(now, _BALANCINESS, mode="used"))())
            now = now.after(more)
        return moves

    return call


def balance_on_load(case, loads):
    """One run by used cpu. It takes a guest's use as the mean of its last hour, and a node's from the latest sample.

    Both are given in cores. From a real cluster it would take a guest's as a share of the guest's own cores.
    """
    fields = records(case, _BALANCINESS, mode="used")
    fields["meta"]["balancing"] |= {"method": "cpu", "cpu_overcommit": OVERCOMMIT}
    for name, guest in fields["guests"].items():
        guest["cpu"]["used"] = fmean(loads[name][-HOUR:])
    for name, node in fields["nodes"].items():
        cores = case.hosts[name].size[0]
        node["cpu"] = _node_metric(cores, cores - sum(loads[vm][-1] for vm in case.guests[name]))
    return _one_run(_from_records(fields))()


def _one_run(data):
    """The calls of its main loop, in that order."""
    from proxlb.models.calculations import Calculations

    def call():
        Calculations.set_node_assignments(data)
        Calculations.get_most_free_node(data)
        Calculations.validate_affinity_map(data)
        Calculations.relocate_guests_on_maintenance_nodes(data)
        Calculations.get_balanciness(data)
        Calculations.relocate_guests(data)
        return [(name, vm.node_target) for name, vm in data.guests.items() if vm.node_target != vm.node_current]

    return call


def drain_with_solver(case):
    """To the solver, a balanciness of 1 means the cheapest moves. It solves again if it cannot order them."""
    from proxlb_solver import from_proxlb_data, solve_reachable

    cluster = from_proxlb_data(_data(case, balanciness=1))

    def call():
        _, plan = solve_reachable(cluster, total_time_limit_s=SOLVER_SECONDS)
        return [(move.vm, move.target) for step in plan.steps for move in step.migrations]

    return call


def records(case, balanciness, mode="assigned"):
    """The fields of `ProxLbData`, but for its groups. A VM uses all that it is given."""
    balancing = {"enable": True, "method": "memory", "mode": mode, "cpu_overcommit": 1}
    return {
        "meta": {
            "proxmox_api": {"hosts": [], "user": ""},
            "cluster_non_pve9": False,
            "balancing": {**balancing, "balanciness": balanciness, "balance_larger_guests_first": True},
        },
        "nodes": {name: _node(case, name) for name in case.hosts},
        "guests": {name: _guest(number, name, vm) for number, (name, vm) in enumerate(case.vms.items(), start=100)},
        "pools": {},
        "ha_rules": {},
    }


def _data(case, balanciness, mode="assigned"):
    return _from_records(records(case, balanciness, mode))


def _from_records(fields):
    from proxlb.models.groups import Groups
    from proxlb.utils.proxlb_data import ProxLbData

    # It logs to standard output, where the table goes.
    logging.getLogger("ProxLB").disabled = True
    data = ProxLbData(groups={}, **fields)
    data.groups = Groups.get_groups(data.guests, data.nodes)
    return data


def _node(case, name):
    size, free = case.hosts[name].size, case.free(name)
    return {
        "name": name,
        "pve_version": "9.0.0",
        "pressure_hot": False,
        "maintenance": name in case.drained,
        "cpu": _node_metric(size[0], free[0]),
        "memory": _node_metric(size[1] * _MIB, free[1] * _MIB),
        "disk": _node_metric(_MIB, _MIB),
    }


def _node_metric(total, free):
    amounts = {"total": total, "assigned": 0, "used": total - free, "free": free}
    shares = {f"{key}_percent": 100 * amounts[key] / total for key in ("assigned", "used", "free")}
    return amounts | shares | _CALM


def _guest(number, name, vm):
    sizes = {"cpu": vm.size[0], "memory": vm.size[1] * _MIB, "disk": 0}
    return {
        "name": name,
        "id": number,
        "type": "vm",
        "node_current": vm.host,
        "node_target": vm.host,
        **{key: {"total": size, "used": size, **_CALM} for key, size in sizes.items()},
        # HA rules and not tags, since the solver orders its moves around the former only.
        "ha_rules": [{"rule": group, "type": "anti-affinity", "nodes": [], "members": []} for group in vm.apart],
        "anti_affinity_groups": list(vm.apart),
        **{key: [] for key in ("tags", "pools", "affinity_groups", "node_relationships")},
        **dict.fromkeys(("processed", "pressure_hot", "ignore", "node_relationships_strict"), False),
    }
