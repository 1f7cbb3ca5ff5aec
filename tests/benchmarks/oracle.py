"""The fewest extra moves that drain some hosts, by integer programming.

The extra moves run first, into room that is free at the start, so the model has no chains or swaps and a plan that
uses them can beat it. It knows cpu, memory, the hosts' own disks, anti-affinity and VMs that may not move.
"""

from collections import defaultdict

import highspy

from ansible_collections.berth.placement.plugins.module_utils._engine.model.units import parse_cpu, parse_mib

RESOURCES = ("memory", "cpu", "disk")


def fewest_extra_moves(fleet, hosts, seconds):
    """The fewest moves found, or None; and whether that is proved to be the fewest, or that there is no plan."""
    drained = {hosts} if isinstance(hosts, str) else set(hosts)
    targets = [host for host in fleet["hosts"] if host["name"] not in drained]
    if any(vm["host"] in drained and (_is_pinned(vm) or not targets) for vm in fleet["vms"]):
        return None, True
    model = highspy.Highs()
    for option, value in {"output_flag": False, "threads": 1, "time_limit": float(seconds)}.items():
        model.setOptionValue(option, value)

    arriving, leaving = _add_moves(model, fleet["vms"], targets, drained)
    for host in targets:
        residents = [vm for vm in fleet["vms"] if vm["host"] == host["name"]]
        _limit_room(model, host, residents, arriving[host["name"]], leaving, drained)
        _keep_apart(model, residents, arriving[host["name"]], leaving, drained)
    model.run()

    status, info = model.getModelStatus(), model.getInfo()
    if status == highspy.HighsModelStatus.kModelEmpty:
        return 0, True
    if info.primal_solution_status != highspy.SolutionStatus.kSolutionStatusFeasible:
        return None, status == highspy.HighsModelStatus.kInfeasible
    return round(info.objective_function_value), status == highspy.HighsModelStatus.kOptimal


def _add_moves(model, vms, targets, drained):
    """A variable for each move: listed with its VM for each target, and summed for each VM."""
    arriving, leaving = defaultdict(list), {}
    for vm in vms:
        extra = vm["host"] not in drained
        names = [] if _is_pinned(vm) else [host["name"] for host in targets if host["name"] != vm["host"]]
        moves = [model.addBinary(obj=float(extra)) for _ in names]
        for name, move in zip(names, moves, strict=True):
            arriving[name].append((vm, move))
        leaving[vm["name"]] = leaves = model.qsum(moves)
        model.addConstr(leaves <= 1 if extra else leaves == 1)
    return arriving, leaving


def _limit_room(model, host, residents, arrivals, leaving, drained):
    for resource in (resource for resource in RESOURCES if resource in host):
        free = _amount(host, resource) - sum(_amount(vm, resource) for vm in residents)
        early = model.qsum(_amount(vm, resource) * move for vm, move in arrivals if vm["host"] not in drained)
        taken = model.qsum(_amount(vm, resource) * move for vm, move in arrivals)
        freed = model.qsum(_amount(vm, resource) * leaving[vm["name"]] for vm in residents)
        model.addConstr(early <= free)
        model.addConstr(taken - freed <= free)


def _keep_apart(model, residents, arrivals, leaving, drained):
    groups = defaultdict(list)
    for vm, move in arrivals:
        for group in vm.get("anti_affinity", ()):
            groups[group].append((vm, move))
    for group, members in groups.items():
        arrived = model.qsum(move for _, move in members)
        model.addConstr(arrived <= 1)
        for rival in (vm for vm in residents if group in vm.get("anti_affinity", ())):
            model.addConstr(arrived - leaving[rival["name"]] <= 0)
            model.addConstr(model.qsum(move for vm, move in members if vm["host"] not in drained) <= 0)


def _is_pinned(vm):
    return vm.get("move") == "never" or vm.get("mobility") == "none"


def _amount(record, resource):
    if resource not in record:
        return 0
    return parse_cpu(record[resource]) if resource == "cpu" else parse_mib(record[resource], resource)
