"""Small fleets for the engine's tests, written as users write fleet files, and short ways to plan for them."""

import json
from dataclasses import replace
from zlib import crc32

from ansible_collections.berth.placement.plugins.module_utils._engine.analysis.failover import hosts_at_risk
from ansible_collections.berth.placement.plugins.module_utils._engine.analysis.headroom import headroom
from ansible_collections.berth.placement.plugins.module_utils._engine.decide import decide
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import read_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.offers import read_offers
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.policy import read_policy
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.requests import read_requests
from ansible_collections.berth.placement.plugins.module_utils._engine.goals.drain.goal import Drain
from ansible_collections.berth.placement.plugins.module_utils._engine.goals.place import Place
from ansible_collections.berth.placement.plugins.module_utils._engine.goals.remove import Remove
from ansible_collections.berth.placement.plugins.module_utils._engine.goals.restore import Restore
from ansible_collections.berth.placement.plugins.module_utils._engine.model import Cordon, Fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.plan.effects import fleet_after
from ansible_collections.berth.placement.plugins.module_utils._engine.waves import plan_waves

DRAINED = [{"owner": "manual", "drained": True}]
PASSTHROUGH = {"kind": "none", "obstacle": {"reason": "passthrough", "message": "it has a PCI device"}}
LOCKED = {"obstacle": {"reason": "locked", "message": "a backup holds it"}}
SLOTS = {"m5.large": 8, "m5.xlarge": 4, "m5.2xlarge": 2, "c5.large": 6, "c5.xlarge": 3}  # of a host that is empty


def host(name, gib=64, **keys):
    return {"name": name, "cpu": 16, "memory": f"{gib}G", **keys}


def vm(name, on, gib=4, **keys):
    return {"name": name, "host": on, "cpu": 1, "memory": f"{gib}G", **keys}


def new(name, gib=4, **keys):
    return {"name": name, "cpu": 1, "memory": f"{gib}G", **keys}


def shape(name, gib, **keys):
    """An offer of a size, with a core for each 4 GiB."""
    return {"name": name, "cpu": gib // 4, "memory": f"{gib}G", **keys}


def m5(**keys):
    """An offer of hardware."""
    return {"name": "m5", "instance_family": "m5", "zones": ["x"], "max": 9, **keys}


def paid(name, **keys):
    """An empty host from that offer."""
    slots = {kind: count for kind, count in SLOTS.items() if kind.startswith("m5.")}
    hardware = {"instance_family": "m5", "slots": slots}
    return {"name": name, "zone": "x", "slots": slots, "hardware": hardware, "purchase": {"offer": "m5"}, **keys}


def instance(name, size="large", **keys):
    return {"name": name, "instance_type": f"m5.{size}", **keys}


def guest(name, on, **keys):
    return instance(name, host=on, zones=["x"], mobility="restart") | keys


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


def run(fleet, goal, saved=None, policy=None, offers=None, sold_out=(), **policy_keys):
    """The decision for a fleet or a fleet file. The policy is given whole, or as keywords."""
    policy = read_policy(policy_keys or policy)
    fleet = fleet if isinstance(fleet, Fleet) else read_fleet(fleet)
    if offers is not None:
        fleet = replace(fleet, offers=read_offers(offers), sold_out=frozenset(sold_out))
    return decide(policy.apply(fleet), policy, goal, saved)


def governed(fleet, **policy_keys):
    """A fleet or a fleet file with the policy applied, and that policy."""
    policy = read_policy(policy_keys)
    return policy.apply(fleet if isinstance(fleet, Fleet) else read_fleet(fleet)), policy


def at_risk(fleet, **policy_keys):
    return hosts_at_risk(*governed(fleet, **policy_keys))


def room_for(fleet, entry, **policy_keys):
    return headroom(*governed(fleet, **policy_keys), place(entry).requests[0])


def waves_of(fleet, max_hosts, hosts=(), allow=(), make_room=True, **policy_keys):
    fleet, policy = governed(fleet, **policy_keys)
    goal = drain(*(hosts or fleet.hosts), allow=allow, owner="rolling", make_room=make_room)
    return plan_waves(fleet, policy, goal, max_hosts)


def added(decision):
    """The offer and the zone of each host that is still to be added."""
    return [(step.offer, step.zone) for step in decision.to_run if step.action == "add_host"]


def bought(decision, names=None, pending=False):
    """The fleet once these planned hosts, or all, are there. Like real ids, their names say nothing of their order."""
    hosts = {}
    for one in decision.draft.fleet.hosts.values():
        if not one.planned:
            hosts[one.name] = one
        elif names is None or one.name in names:
            real = replace(one, name=f"h-{crc32(one.name.encode()):08x}", pending=pending)
            hosts[real.name] = real if pending else _as_delivered(real)
    fleet = replace(decision.draft.fleet, hosts=hosts)
    new = frozenset(hosts.keys() - decision.draft.fleet.hosts.keys())
    return replace(fleet, storages=tuple(_reaching(fleet.storages, new)))


def _as_delivered(host):
    if host.hardware is None:
        return host
    slots = {kind: count for kind, count in SLOTS.items() if host.hardware.runs(kind)}
    return replace(host, slots=slots, slots_unknown=False, hardware=replace(host.hardware, slots=slots, all_slots=True))


def _reaching(storages, hosts):
    """New hosts reach the shared storages, and have ample local ones."""
    yield from (replace(one, hosts=one.hosts | hosts) if one.shared else one for one in storages)
    for one in {one.name: one for one in storages if not one.shared}.values():
        yield from (replace(one, hosts=frozenset({name}), free=10**9) for name in hosts)


def after(decision):
    fleet = fleet_after(decision.draft, decision.to_run)
    left = (replace(one, hosts=one.hosts - fleet.released) for one in fleet.storages)
    return replace(fleet, storages=tuple(one for one in left if one.hosts))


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
