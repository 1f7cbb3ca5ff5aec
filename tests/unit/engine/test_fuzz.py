"""Junk anywhere in the input gives a plan or a BerthError, and never a traceback or a plan that fails its verifier."""

import os
import random
from collections import Counter
from datetime import date

from ansible_collections.berth.placement.plugins.module_utils._engine.decide import Saved
from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import read_fleet, write_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.plans import read_plan
from ansible_collections.berth.placement.plugins.module_utils._engine.goals.update_marks import Adopt, Membership
from support.fleets import after, drain, named, place, remove, restore, run, through_json
from support.random_fleets import random_case

SEEDS = range(int(os.environ.get("BERTH_TEST_SEEDS", "100")))
JUNK = [
    *(None, True, False, 0, 1, -1, 2.5, 10**30, float("nan"), float("inf"), b"\xff", date(2020, 1, 1)),
    *("", " ", ",", "*", "[", "a\nb", "\ud800", "0", "1T", "resume", "return", "drain", "h0", "v0", "new:n0", "local"),
    *([], [[]], [None], ["h0", "h0"], [{}], {}, {1: 2}, {None: None}, {"name": "v0"}),
]
GOALS = {
    "place": lambda case: place(*case["requests"], explain=True),
    "drain": lambda case: drain(*case["hosts"], allow=case["allow"]),
    "restore": lambda case: restore(*case["hosts"]),
    "remove": lambda case: remove("v0", {"id": "v1"}, "v2"),
    "adopt": lambda case: Adopt(named({"name": "v0", "affinity": "fa"})),
    "membership": lambda case: Membership("k", ["v0", "v1"], exclusive=True),
}


def places(value):
    """Every container in a document, with each of its keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def spoilt(document, rng):
    """A copy with one value removed, or replaced by junk or by what the same key holds elsewhere."""
    holder = through_json([document])
    everywhere = list(places(holder))
    container, key = rng.choice(everywhere)
    luck = rng.random()
    if luck < 0.15 and container is not holder:
        del container[key]
    else:
        container[key] = rng.choice(JUNK if luck < 0.7 else [other[key] for other, at in everywhere if at == key])
    return holder[0]


def outcome(case, kind):
    try:
        saved = Saved(read_plan(case["plan"])) if "plan" in case else None
        requests = case["requests"] if isinstance(case["requests"], list) else [case["requests"]]
        goal = GOALS[kind](case | {"requests": requests})
        return run(case["fleet"], goal, saved, policy=case["policy"])
    except BerthError as error:
        return error.code


def test_only_berth_errors_come_out():
    outcomes = Counter()
    for seed in SEEDS:
        rng, case = random.Random(seed), vars(random_case(seed))
        kind = rng.choice(["place", "drain", *GOALS])
        if kind == "restore":
            case["fleet"] = write_fleet(after(outcome(case, "drain")))
        elif seed % 2:
            case["fleet"] = write_fleet(read_fleet(case["fleet"]))
        clean = outcome(case, kind)
        with_plan = case if isinstance(clean, str) else case | {"plan": clean.plan.as_dict()}
        trials = [(case, part) for part in ("fleet", "fleet", "fleet", "policy", "requests")]
        for base, part in [*trials, (with_plan, "fleet"), *[(with_plan, "plan")] * 4]:
            result = outcome(base | {part: spoilt(base.get(part), rng)}, kind)
            assert result != "unsafe_plan", f"seed {seed}"
            outcomes[result if isinstance(result, str) else "plan"] += 1
    assert {"plan", "invalid_input", "stale_plan"} <= set(outcomes)
