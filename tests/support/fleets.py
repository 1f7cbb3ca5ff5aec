"""Small fleets for the engine's tests, written as users write fleet files, and short ways to plan for them."""

import json

from ansible_collections.berth.placement.plugins.module_utils._engine.decide import decide
from ansible_collections.berth.placement.plugins.module_utils._engine.effects import fleet_after
from ansible_collections.berth.placement.plugins.module_utils._engine.inputs.fleet import read_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.inputs.policy import read_policy
from ansible_collections.berth.placement.plugins.module_utils._engine.inputs.requests import read_requests
from ansible_collections.berth.placement.plugins.module_utils._engine.model import Cordon, Fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.planners.drain import Drain
from ansible_collections.berth.placement.plugins.module_utils._engine.planners.place import Place
from ansible_collections.berth.placement.plugins.module_utils._engine.planners.remove import Remove
from ansible_collections.berth.placement.plugins.module_utils._engine.planners.restore import Restore

DRAINED = [{"owner": "manual", "drained": True}]
PASSTHROUGH = {"kind": "none", "obstacle": {"reason": "passthrough", "message": "it has a PCI device"}}
LOCKED = {"obstacle": {"reason": "locked", "message": "a backup holds it"}}


def host(name, gib=64, **keys):
    return {"name": name, "cpu": 16, "memory": f"{gib}G", **keys}


def vm(name, on, gib=4, **keys):
    return {"name": name, "host": on, "cpu": 1, "memory": f"{gib}G", **keys}


def new(name, gib=4, **keys):
    return {"name": name, "cpu": 1, "memory": f"{gib}G", **keys}


def site(hosts, vms=(), **keys):
    """A fleet file. A host that is only a name has 16 cores and 64 GiB."""
    hosts = [host(one) if isinstance(one, str) else one for one in hosts]
    return {"site": "test", "hosts": hosts, "vms": list(vms), **keys}


def place(*entries, **options):
    return Place(read_requests(list(entries), {}), **options)


def named(*entries):
    return read_requests(list(entries), {}, sized=False)


def remove(*entries, allow=()):
    return Remove(named(*entries), frozenset(allow))


def drain(*hosts, allow=(), owner="manual", specs=(), **options):
    specs = read_requests(list(specs), {}) if specs else ()
    return Drain(frozenset(hosts), Cordon(owner, drained=True), frozenset(allow), specs=specs, **options)


def restore(*hosts, allow=(), **options):
    return Restore(frozenset(hosts), allow=frozenset(allow), **options)


def run(fleet, goal, saved=None, policy=None, **policy_keys):
    """The decision for a fleet or a fleet file. The policy is given whole, or as keywords."""
    policy = read_policy(policy_keys or policy)
    return decide(policy.apply(fleet if isinstance(fleet, Fleet) else read_fleet(fleet)), policy, goal, saved)


def after(decision):
    return fleet_after(decision.draft, decision.to_run)


def steps(decision):
    return [step.describe() for step in decision.plan.steps]


def waits(decision):
    return [step.after for step in decision.plan.steps]


def landed(decision):
    """Where each VM that is created or moved ends."""
    return {step.vm: step.target or step.host for step in decision.plan.steps if step.action in ("create", "move")}


def blocked(decision):
    return {blocker.vm or blocker.host: blocker.reason for blocker in decision.plan.blockers}


def messages(decision):
    return [blocker.message for blocker in decision.plan.blockers]


def through_json(value):
    return json.loads(json.dumps(value))
