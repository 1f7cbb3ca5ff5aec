"""A plan from the narrow listing must be the plan from the whole site."""

import json
import random

import pytest
from integration.maas.helpers import MEMBER, NO_SCHEDULE, add_made, entry

from lab.maas import Maas
from support.modules import call

HOSTS = [f"lxd-host-{number}" for number in range(6)]
NAMES = [f"vm-{number}" for number in range(18)]


def some_rules(rng, names=NAMES):
    choices = {
        "anti_affinity": [rng.choice("ab")],
        "affinity": [rng.choice("cdef")],
        "spread_groups": [rng.choice("gh")],
        "not_with": [rng.choice(names)],
        "control_plane": rng.choice(["prod", "staging"]),
        "zone": rng.choice(["az0", "az1"]),
        "host_tags": ["ssd"],
        "not_hosts": [rng.choice(HOSTS)],
    }
    return {key: choices[key] for key in rng.sample(sorted(choices), rng.randint(0, 2))}


def add_some_vm(maas, rng, name):
    rules = some_rules(rng)
    plane = [MEMBER, f"maas-lxd-wlc-{rules['control_plane']}"] if "control_plane" in rules else []
    fields = {
        "cores": rng.randint(1, 4),
        "power": rng.choice(["on"] * 5 + ["off"]),
        "tags": [*plane, rng.choice("xyz")],
    }
    if rng.random() < 0.3:
        return maas.add_vm(name, rng.choice(HOSTS), **fields)
    return add_made(
        maas, name, rng.choice(HOSTS), {"rules": rules}, hostname=rng.choice([name, f"{name}-r1"]), **fields
    )


def some_site(rng):
    maas = Maas(rng.choice(["3.2", "3.7"]))
    for number, name in enumerate(HOSTS):
        trouble = rng.choice([{}] * 8 + [{"power": "off"}, {"machine_tags": [NO_SCHEDULE]}, {"node": "controller"}])
        tags = rng.choice([[], ["ssd"], ["ssd"]])
        maas.add_host(name, zone=f"az{number % 2}", tags=tags, cpu_ratio=rng.choice([1, 1.5]), **trouble)
    for name in NAMES:
        old = add_some_vm(maas, rng, name)
        if rng.random() < 0.1 and f"berth-vm-{old.system_id}" in old.tags:
            replacing = {"replaces": old.system_id, "awaits": rng.choice(["boot", "check"])}
            add_made(
                maas, name, rng.choice([one for one in HOSTS if one != old.host]), replacing, hostname=f"{name}-r2"
            )
    return maas


def some_policy(rng):
    matches = [{"name": rng.choice(NAMES)}, {"name": rng.choice(NAMES)}, {"tag": rng.choice("xYz")}, {"name": "vm-1?"}]
    return {
        "strategy": rng.choice(["spread", "pack", "fewest_vms"]),
        "control_plane_spread": rng.choice(["preferred", "required"]),
        "vm_overrides": [
            {**match, **rules}
            for match in rng.sample(matches, rng.randint(0, 2))
            if (rules := some_rules(rng, [*NAMES, "new"]))
        ],
        **rng.choice([{}, {}, {"max_unavailable": 1}]),
    }


def some_jobs(rng):
    def spec(name):
        return entry(name, disk=8, tags=rng.choice("xyz"), **some_rules(rng))

    drain = {"hosts": rng.choice(HOSTS), "state": "drained", "all_or_nothing": False}
    yield "vm_host_select", {"vms": [spec("new"), spec("other") | {"count": 2}], "all_or_nothing": False}
    yield "vm", {"vms": [spec("new"), spec(rng.choice(NAMES))], "all_or_nothing": False}
    yield "vm", {"vms": rng.sample(NAMES, 2), "state": "absent"}
    yield "cp_tag", {"cluster": "prod", "vms": rng.sample(NAMES, 1), "exclusive": True}
    yield "host_maintenance", {**drain, "allow": "shutdown"}
    yield "host_maintenance", {**drain, "allow": "replace", "vms": [spec(name) for name in NAMES]}


def outcome(result):
    plan = result.get("plan", {})
    blocked = [(one.get("vm"), one.get("vm_id"), one["reason"]) for one in plan.get("blockers", ())]
    return result.get("error"), plan.get("steps"), blocked


@pytest.mark.parametrize("seed", range(8))
def test_a_live_site_and_its_export_give_the_same_plans(serve, tmp_path, seed):
    rng = random.Random(seed)
    site, export = serve(some_site(rng)), tmp_path / "fleet.json"
    export.write_text(json.dumps(site.call("fleet_info")["fleet"]))

    for module, options in some_jobs(rng):
        options |= {"check": True, "policy": some_policy(rng)}
        live = call(module, **site.connection | options)
        exported = call(module, provider="file", fleet_file=str(export), **options)

        assert outcome(live) == outcome(exported), options
