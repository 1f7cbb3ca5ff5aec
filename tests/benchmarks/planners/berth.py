"""Berth's engine. The timed call applies the policy, plans and verifies."""

from dataclasses import dataclass, field, replace

from ansible_collections.berth.placement.plugins.module_utils._engine.analysis import failover
from ansible_collections.berth.placement.plugins.module_utils._engine.analysis.samples import measured
from ansible_collections.berth.placement.plugins.module_utils._engine.decide import decide
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import read_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.policy import read_policy
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.requests import read_requests
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.sizing import recordings
from ansible_collections.berth.placement.plugins.module_utils._engine.goals.drain.goal import Drain
from ansible_collections.berth.placement.plugins.module_utils._engine.goals.place import Place
from ansible_collections.berth.placement.plugins.module_utils._engine.goals.rebalance.goal import Rebalance
from ansible_collections.berth.placement.plugins.module_utils._engine.model import Cordon
from ansible_collections.berth.placement.plugins.module_utils._engine.model.request import Request
from ansible_collections.berth.placement.plugins.module_utils._engine.model.units import CORE
from ansible_collections.berth.placement.plugins.module_utils._engine.plan.draft import Draft
from ansible_collections.berth.placement.plugins.module_utils._engine.steps import CordonHost, MoveVm
from ansible_collections.berth.placement.plugins.module_utils._engine.verifier import faults
from ansible_collections.berth.placement.plugins.module_utils._engine.waves import plan_waves

from ..traces import OVERCOMMIT

_CORDON = Cordon("manual", drained=True)


def place(case):
    return _planning(case, Place(read_requests(entries(case), {})))


def pack(case):
    """Places VMs that no entry of `vms` can describe: with several disks, or with sizes of zero."""
    requests = [Request(name, cpu=vm.size[0] * CORE, memory=vm.size[1]) for name, vm in case.waiting.items()]
    return _planning(case, _PlaceWithDisks(requests, disks={name: _disks(vm) for name, vm in case.waiting.items()}))


def drain(case, **options):
    return _planning(case, Drain(case.drained, _CORDON, **options))


def balance(case, **options):
    return _planning(case, Rebalance("balance", **options), move="auto")


def balance_on_load(case, loads):
    """With default options, and the loads as `metrics`."""
    fleet, _ = _read(case, move="auto")
    policy = read_policy({"cpu_overcommit": OVERCOMMIT})
    fleet, given = policy.apply(fleet), recordings({name: {"load": one} for name, one in loads.items()}, "metrics")
    steps = decide(fleet, policy, Rebalance(measured=measured(fleet, {}, {}, given))).plan.steps
    return [(step.vm, step.target) for step in steps]


def hosts_at_risk(case):
    fleet, policy = _read(case)
    return lambda: list(failover.hosts_at_risk(policy.apply(fleet), policy))


def waves(case, max_hosts=None):
    fleet, policy = _read(case)
    hosts, most = frozenset(case.hosts), max_hosts or len(case.hosts)
    return lambda: plan_waves(policy.apply(fleet), policy, Drain(hosts, _CORDON), most).waves


def verifier_faults(case, moves):
    """What Berth's verifier finds in another planner's drain, when each move waits for the one before."""
    fleet, policy = _read(case)
    fleet = policy.apply(fleet)
    steps = [CordonHost(host=host) for host in sorted(case.drained)]
    steps += [MoveVm.to(fleet.vms[name], target, "drain") for name, target in moves]
    chained = [replace(step, id=index + 1, after=(index,) if index else ()) for index, step in enumerate(steps)]
    return faults(Draft(fleet, policy, draining=case.drained, cordon=_CORDON), chained)


def fleet_file(case):
    return {
        "version": 1,
        "hosts": [{"name": name, "zone": host.zone, **_sizes(host)} for name, host in case.hosts.items()],
        "vms": [{**_record(name, vm), "host": vm.host} for name, vm in case.vms.items() if vm.host],
        "storages": [
            {"name": storage, "hosts": [name], "free": f"{free}M"}
            for name, host in case.hosts.items()
            for storage, free in zip(_disks(host), case.free(name)[2:], strict=True)
        ],
    }


def entries(case):
    return [_record(name, vm) for name, vm in case.guests[None].items()]


@dataclass(frozen=True)
class _PlaceWithDisks(Place):
    disks: dict = field(default_factory=dict)

    def _place(self, draft, newcomers):
        return super()._place(draft, [replace(vm, disks=self.disks[vm.name]) for vm in newcomers])


def _planning(case, goal, **rules):
    fleet, policy = _read(case, **rules)

    def call():
        steps = decide(policy.apply(fleet), policy, goal).plan.steps
        return [(step.vm, step.arrives_on) for step in steps if step.action in ("create", "move")]

    return call


def _read(case, **rules):
    """Every VM gets these rules."""
    fleet = fleet_file(case)
    fleet["vms"] = [vm | rules for vm in fleet["vms"]]
    return read_fleet(fleet), read_policy({"strategy": case.strategy})


def _record(name, vm):
    optional = {
        "disk": f"{vm.size[2]}M" if vm.size[2:] else None,
        "anti_affinity": list(vm.apart),
        "spread_groups": vm.spread and [vm.spread],
    }
    return {"name": name, **_sizes(vm), **{key: value for key, value in optional.items() if value}}


def _sizes(thing):
    return {"cpu": thing.size[0], "memory": f"{thing.size[1]}M"}


def _disks(thing):
    return {f"local{number}": size for number, size in enumerate(thing.size[2:])}
