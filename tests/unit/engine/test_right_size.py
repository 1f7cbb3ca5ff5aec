"""The goal size, beside the worked examples of Neon's autoscaler (docs/autoscaling.md), and the dead band."""

import math
import random
from itertools import pairwise

import pytest

from support.fleets import after, blocked, host, run, site, steps
from support.resizing import M5, bounds, needing, resize, scaling, typed

# 1 to 16 of Neon's compute units, each a quarter of a core and 1 GiB.
UNITS = bounds(cpu=(0.25, 4), gib=(1, 16))
SHRINK = {"shrink": True}


def size_for(metrics, cpu=1, gib=4, **keys):
    """The cores and GiB that a VM ends with."""
    fleet = site([host("a", 256, cpu=64)], [scaling("x", "a", gib, cpu=cpu, **keys)])
    vm = after(run(fleet, resize(x=metrics))).vms["x"]
    return vm.cpu / 1000, vm.memory / 1024


@pytest.mark.parametrize(
    ("load", "used", "size"),
    [
        (1.0, 1024, (1.25, 2)),  # Neon: 1 core and 4 GiB, which leaves the load above its target
        (0.2, 2972, (0.25, 4)),  # Neon: 1 core and 4 GiB
        (0.2, 2973, (0.25, 4)),  # Neon: 1.25 cores and 5 GiB
        (9, 1024, (4, 2)),  # Neon: 4 cores and 16 GiB
    ],
)
def test_neons_examples(load, used, size):
    assert size_for({"load": load, "memory_used": used}, 0.25, 1, bounds=UNITS) == size


def test_without_metrics_a_vm_stays_as_it_is():
    assert size_for({}, 1.5, 6, bounds=UNITS, autoscale=SHRINK) == (1.5, 6)


def test_neons_blend_is_a_percentile_here():
    assert size_for({"load": [1.75, 1]}, 0.25, 1, bounds=UNITS, autoscale={"load_target": 1}) == (1.75, 1)


def test_neons_partial_grant():
    vms = [scaling("x", "a", cpu=1, bounds=UNITS), {"name": "rest", "host": "a", "cpu": 14.4, "memory": "4G"}]

    decision = run(site(["a"], vms), resize(x={"load": 1.8}))

    assert steps(decision) == ["x: resize to 1.5 cores and 4 GiB, on a (live)"]


def test_floats_would_buy_a_core_too_many():
    assert math.ceil(2.1 / 0.7) == 4
    assert size_for({"load": 2.1}, autoscale={"load_target": 0.7}) == (3, 4)


@pytest.mark.parametrize(("used", "gib"), [(3072, 4), (3073, 4), (3225, 4), (3226, 5)])
def test_one_mib_over_the_target_does_not_flip_the_size(used, gib):
    assert size_for({"memory_used": used}) == (1, gib)


def test_a_vm_that_is_full_grows_however_high_its_targets():
    targets = {"load_target": 0.99, "memory_target": 0.99}
    assert size_for({"load": 1, "memory_used": "4G"}, autoscale=targets) == (2, 5)


def test_a_spike_buys_no_cores_and_does_buy_memory():
    assert size_for({"load": [0.5] * 59 + [6], "memory_used": ["1G"] * 59 + ["6G"]}) == (1, 8)


@pytest.mark.parametrize(
    ("metrics", "autoscale", "size"),
    [
        (needing(2, 2), True, (8, 16)),
        (needing(2, 2), SHRINK, (2, 2)),
        (needing(gib=2), SHRINK, (8, 2)),
        (needing(cpu=2), SHRINK, (2, 16)),
        ({"load": [], "memory_used": [None, "NaN"]}, SHRINK, (8, 16)),
        (needing(13, 6), SHRINK, (8, 16)),  # within the dead band
        (needing(12, 5), SHRINK, (5, 12)),
        ({"load": [0.1] * 59 + [3.5]}, SHRINK, (4, 16)),  # not below the peak
        ({"load": 3}, SHRINK | {"load_target": 1.5}, (3, 16)),
    ],
)
def test_shrinking(metrics, autoscale, size):
    assert size_for(metrics, 8, 16, autoscale=autoscale) == size


@pytest.mark.parametrize(("cpu", "gib", "size"), [(1, 1, (2, 4)), (12, 32, (8, 16)), (1, 32, (2, 16))])
def test_a_size_outside_the_bounds_is_a_warning_and_is_brought_inside(cpu, gib, size):
    limits = bounds((2, 8), (4, 16))
    decision = run(site(["a"], [scaling("x", "a", gib, cpu=cpu, bounds=limits)]), resize())

    assert "outside its bounds (2 to 8 cores, 4 GiB to 16 GiB)" in decision.draft.warnings[0]
    assert size_for({"memory_used": "500M"}, cpu, gib, bounds=limits) == size
    assert size_for({}, cpu, gib, bounds=limits) == (
        size[0],
        max(size[1], gib),
    )  # nothing says that it can do with less


def test_memory_that_is_in_use_is_not_taken_even_for_the_max():
    fleet = site(["a"], [scaling("x", "a", 32, bounds=bounds(gib=(4, 16)))])

    decision = run(fleet, resize(x={"memory_used": "20G"}))

    assert steps(decision) == []
    assert decision.draft.warnings[0].endswith(
        "It keeps its memory until figures show that it uses no more than the max"
    )


def test_memory_comes_in_slots_and_on_the_providers_ladder():
    assert size_for(needing(5), memory_slot="4G", bounds=bounds(gib=(4, 64))) == (1, 8)
    assert size_for({"memory_used": 3400}, memory_slot="256M") == (1, 4.5)
    assert size_for(needing(64), sizing={"memory_steps": ["63G", "65G"]}, bounds=bounds(gib=(1, 128))) == (1, 65)
    assert size_for(needing(99), sizing={"memory_steps": ["63G", "65G"]}) == (1, 63)


def test_a_provider_of_whole_cores_gives_no_fractions():
    assert size_for({"load": 1}, bounds=UNITS, sizing={"whole_cores": True}) == (2, 4)


@pytest.mark.parametrize(
    ("size", "metrics", "keys", "wanted"),
    [
        (0, needing(cpu=3), {}, "m5.xlarge"),
        (0, needing(17), {}, "m5.2xlarge"),
        (0, needing(60), {"bounds": bounds((1, 4))}, "m5.xlarge"),
        (2, needing(2, 1), {}, "m5.2xlarge"),
        (2, needing(2, 1), {"autoscale": SHRINK}, "m5.large"),
        (2, needing(cpu=1), {"autoscale": SHRINK}, "m5.2xlarge"),  # nothing is known of its memory
    ],
)
def test_the_smallest_instance_type_that_holds_the_goal(size, metrics, keys, wanted):
    slots = {one["instance_type"]: 2 for one in M5}
    fleet = site([{"name": "a", "zone": "x", "slots": slots}], [typed("x", "a", size, **keys)])

    assert after(run(fleet, resize(["restart"], x=metrics))).vms["x"].instance_type == wanted


def test_policy_overrides_the_marks_and_merges_the_targets():
    fleet = site(["a"], [scaling("x", "a", cpu=8, autoscale={"load_target": 0.5})])
    override = {"name": "x", "bounds": bounds((1, 16), (8, 16)), "autoscale": SHRINK}

    decision = run(fleet, resize(x={"load": 1}), vm_overrides=[override])

    assert steps(decision) == ["x: resize to 2 cores and 8 GiB, on a (live)"]
    assert steps(run(fleet, resize(x={"load": 9}), vm_overrides=[{"name": "*", "autoscale": False}])) == []


def test_one_vms_bad_bounds_do_not_stop_the_others():
    vms = [
        scaling("good", "a"),
        scaling("no-bounds", "a", bounds=None),
        scaling("other-slot", "a"),
        scaling("no-core", "a", bounds=bounds((0.25, 0.5)), sizing={"whole_cores": True}),
    ]
    goal = resize(**{vm["name"]: needing(8) for vm in vms})

    decision = run(site(["a"], vms), goal, vm_overrides=[{"name": "other-slot", "memory_slot": "3G"}])

    assert steps(decision) == ["good: resize to 1 core and 8 GiB, on a (live)"]
    assert blocked(decision) == dict.fromkeys(("no-bounds", "other-slot", "no-core"), "bad_bounds")


def noisy_day(seed):
    """For each minute, a load of 1 core at night and 3.5 in working hours, with 25% of noise and rare spikes."""
    dice = random.Random(seed)
    for minute in range(24 * 60):
        busy = max(math.sin((minute / 60 - 6) / 14 * math.pi), 0) if minute < 20 * 60 else 0
        spike = 2 if dice.random() < 0.005 else 0
        yield (1 + 2.5 * busy) * dice.uniform(0.75, 1.25) + spike, int((3000 + 1500 * busy) * dice.uniform(0.95, 1.05))


@pytest.mark.parametrize("seed", range(5))
def test_a_day_of_noisy_load_resizes_a_vm_a_few_times(seed):
    fleet, day = site(["a"], [scaling("x", "a", 5, cpu=2, autoscale=SHRINK)]), list(noisy_day(seed))
    sizes, unaided = [], []
    for now in range(60, len(day) + 1, 15):
        load, used = zip(*day[now - 60 : now], strict=True)
        fleet = after(run(fleet, resize(x={"load": load, "memory_used": used})))
        sizes.append(fleet.vms["x"].size)
        unaided.append((math.ceil(load[-1] / 0.9), math.ceil(used[-1] / 768)))
        assert fleet.vms["x"].memory > max(used)
        assert fleet.vms["x"].cpu > 1000 * sorted(load)[56]

    def changes(series):
        return sum(old != new for old, new in pairwise(series))

    assert len(sizes) == 93
    assert 4 <= changes(sizes) <= 9
    assert changes(unaided) > 25
