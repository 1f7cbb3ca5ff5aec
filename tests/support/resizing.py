"""VMs that have opted in to resizing, goals for them, and seeded random fleets of them."""

import random
from dataclasses import replace

from ansible_collections.berth.placement.plugins.module_utils._engine.formats import sizing
from ansible_collections.berth.placement.plugins.module_utils._engine.goals.resize.goal import Resize
from support.fleets import vm
from support.random_fleets import growth_case, random_case, tight_case, tight_growth_case

M5 = [
    {"instance_type": f"m5.{name}", "cpu": cpu, "memory": f"{4 * cpu}G"}
    for name, cpu in (("large", 2), ("xlarge", 4), ("2xlarge", 8))
]
NO_HOTPLUG = {"live_cpu": 0, "live_memory": False, "defers": True, "whole_cores": True}


def bounds(cpu=(1, 16), gib=(1, 64)):
    return {end: {"cpu": cpu[at], "memory": f"{gib[at]}G"} for at, end in enumerate(("min", "max"))}


def scaling(name, on, gib=4, **keys):
    return vm(name, on, gib, bounds=bounds(), autoscale=True) | keys


def typed(name, on, size=0, **keys):
    """An instance of one of the sizes of M5."""
    facts = {"zones": ["x"], "mobility": "restart", "sizing": {"types": M5}}
    return scaling(name, on, **M5[size], **facts) | keys


def resize(allow=(), only=None, **metrics):
    return Resize(only and frozenset(only), sizing.metrics(metrics, "metrics"), frozenset(allow))


def needing(gib=None, cpu=None):
    """The metrics of a VM that is exactly at its default targets at this size."""
    return {"load": cpu and f"{cpu * 900}m", "memory_used": gib and gib * 768}


def resize_case(seed):
    """A random case in which most VMs have opted in, and their metrics."""
    case = (random_case, tight_case, growth_case, tight_growth_case)[seed % 4](seed // 4)
    dice, metrics = random.Random(seed), {}
    for one in case.fleet["vms"]:
        if dice.random() < 0.7:
            one["move"] = "auto"
        if dice.random() < 0.6 and one.get("instance_type", "m5").startswith("m5"):
            one |= _opting_in(dice, one)
            metrics[one["name"]] = needing(dice.choice([None, 1, 2, 5, 9, 14, 30]), dice.choice([None, 1, 2, 3, 7]))
    policy = case.policy | ({"reserve_for": "max"} if dice.random() < 0.1 else {})
    return replace(case, policy=policy), metrics


def _opting_in(dice, one):
    keys = {"autoscale": {"shrink": dice.random() < 0.6}}
    keys["bounds"] = bounds(
        (dice.choice([0.5, 1, 2]), dice.choice([2, 8])), (dice.choice([1, 2]), dice.choice([8, 32]))
    )
    if "instance_type" in one:
        own = (size for size in M5 if size["instance_type"] == one["instance_type"])
        return keys | next(own) | {"sizing": {"types": M5}}
    ladder = {"memory_steps": [1024, 2048, 4096, 6144, 12288, 24576]}
    keys["sizing"] = dice.choice([{}, {}, ladder, NO_HOTPLUG, NO_HOTPLUG | {"live_cpu": 4}, {"live_memory": False}])
    if keys["sizing"].get("defers") and one.get("running", True) and "marks" not in one and dice.random() < 0.3:
        asked = {"cpu": 2, "memory": 8192}
        keys["marks"] = {"name": one["name"], "resizing_to": asked}
        still_pending = dice.random() < 0.7 and asked != {key: one[key] for key in asked}
        keys["sizing"] = keys["sizing"] | ({"pending": asked} if still_pending else {})
    return keys
