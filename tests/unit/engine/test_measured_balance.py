"""Balancing on measured load, through the module, a fleet file and `metrics`."""

import json
import os
import random
from statistics import fmean

import pytest

from support.fleets import host, site, vm
from support.modules import Site, moves

SAMPLES = 12
SEEDS = range(int(os.environ.get("BERTH_TEST_SEEDS", "30")))


@pytest.fixture
def call(tmp_path):
    def plan(module, fleet, **options):
        (path := tmp_path / "fleet.json").write_text(json.dumps(fleet))
        return Site({"provider": "file", "fleet_file": str(path)}).call(module, check=True, **options)

    return plan


@pytest.fixture
def rebalance(call):
    return lambda fleet, **options: call("rebalance", fleet, **options)


def auto(name, on, gib=4, cpu=4, **keys):
    return vm(name, on, gib, cpu=cpu, **{"move": "auto", **keys})


def even(hosts="abc", each=4, **keys):
    """Hosts of 16 cores, each with the same VMs of 4, and room for twice as many."""
    vms = [auto(f"{name}{number}", name, **keys) for name in hosts for number in range(each)]
    return site([host(name, cpu_overcommit=2) for name in hosts], vms)


def steady(fleet, **cores_by_host):
    """Each VM uses the cores that are given for its host, or a fifth of one."""
    return {one["name"]: {"load": [cores_by_host.get(one["host"], 0.2)] * SAMPLES} for one in fleet["vms"]}


def moved(fleet, result):
    ends = {name: target for name, (target, _) in moves(result).items()}
    return fleet | {"vms": [one | {"host": ends.get(one["name"], one["host"])} for one in fleet["vms"]]}


def sources(result):
    return {step["from"] for step in result["plan"]["steps"]}


def test_a_host_that_is_hot_among_equal_allocations_is_relieved(rebalance):
    result = rebalance(even(), metrics=steady(even(), a=3.96))

    assert (sources(result), result["basis"]) == ({"a"}, {"memory": "allocated", "cpu": "measured"})
    assert (result["before"]["cpu"]["highest"], result["after"]["cpu"]["highest"] < 55) == (99, True)
    assert "CPU in use: 5 to 99%" in result["summary"]
    assert "Memory allocated" in result["summary"]


def test_nothing_is_said_to_be_in_use_that_was_not_measured(rebalance):
    assert "in use" not in rebalance(even())["summary"]


def test_allocated_ignores_the_figures_and_measured_ignores_the_sizes(rebalance):
    crowded = site("ab", [auto(f"a{number}", "a", 8, 2) for number in range(6)])

    assert moves(rebalance(even(), metrics=steady(even(), a=3.96), basis="allocated")) == {}
    assert len(moves(rebalance(crowded))) == 3
    blind = rebalance(crowded, basis="measured")
    assert (moves(blind), "No load was measured" in blind["warnings"][0]) == ({}, True)


def test_measured_memory_is_balanced_too(rebalance):
    fleet = even(gib=14)
    fleet["hosts"] = [one | {"memory_overcommit": 2} for one in fleet["hosts"]]
    metrics = {one["name"]: {"memory_used": "14GiB" if one["host"] == "a" else "2GiB"} for one in fleet["vms"]}

    result = rebalance(fleet, metrics=metrics)

    assert (result["basis"]["memory"], result["before"]["memory"]["highest"]) == ("measured", 87.5)
    assert result["after"]["memory"]["highest"] < 50


def test_the_scarce_resource_weighs_most(rebalance):
    """Only b has cpu to spare, and the move makes memory, of which there is plenty, less even."""
    vms = [auto(f"a{number}", "a", 2) for number in range(4)] + [vm("big", "b", 16, cpu=4)]
    fleet = site([host(name, cpu_overcommit=2) for name in "ab"], vms)
    metrics = {name: {**one, "memory_used": "2GiB"} for name, one in steady(fleet, a=3.8).items()}

    assert len(moves(rebalance(fleet, metrics=metrics | {"big": {"load": 0.2, "memory_used": "16GiB"}}))) == 2


def test_the_last_sample_does_not_decide(rebalance):
    spiked = steady(even()) | {f"a{number}": {"load": [0.2] * (SAMPLES - 1) + [4]} for number in range(4)}
    lulled = steady(even()) | {f"a{number}": {"load": [4] * (SAMPLES - 1) + [0.2]} for number in range(4)}

    assert (sources(rebalance(even(), metrics=spiked)), sources(rebalance(even(), metrics=lulled))) == (set(), {"a"})


def test_vms_that_peak_together_are_parted(rebalance):
    """Both hosts have the same mean, and each is full for half of the time."""
    fleet, day = even("ab", each=2, cpu=8), [8, 0] * (SAMPLES // 2)
    metrics = {one["name"]: {"load": day if one["host"] == "a" else day[::-1]} for one in fleet["vms"]}

    after = moved(fleet, rebalance(fleet, metrics=metrics))

    assert sorted((one["host"], one["name"][0]) for one in after["vms"]) == [*map(tuple, ("aa", "ab", "ba", "bb"))]


@pytest.mark.parametrize("resource", ["cpu", "memory", "io"])
def test_pressure_marks_a_host_as_hot_at_low_use(rebalance, resource):
    calm = steady(even(), a=1, b=1, c=1)
    stalled = calm | {f"a{number}": {**calm["a0"], "pressure": {resource: 40}} for number in range(4)}

    result = rebalance(even(), metrics=stalled)

    assert (sources(result), sources(rebalance(even(), metrics=calm))) == ({"a"}, set())
    assert f"Work on a has stalled for {resource}" in result["summary"]
    assert moves(rebalance(moved(even(), result), metrics=stalled)) == {}


@pytest.mark.parametrize(("watermark", "count"), [("80%", 1), ("50%", 2), ("100%", 0)])
def test_the_watermark_is_one_of_measured_load(rebalance, watermark, count):
    assert len(moves(rebalance(even(), metrics=steady(even(), a=3.96), watermark=watermark))) == count


def test_fit_is_still_judged_by_the_policy(rebalance):
    full = site("abc", even()["vms"])  # no overcommit, so an idle host has no room

    result = rebalance(full, metrics=steady(full, a=3.96))

    assert (moves(result), "a " in result["summary"].splitlines()[-1]) == ({}, True)


UNTRUSTED = {
    "missing": [None] * SAMPLES,
    "mostly missing": [None] * (SAMPLES - 2) + [4, 4],
    "empty": [],
    "stale": [4] * 7 + [None] * 5,
    "NaN": ["NaN"] * SAMPLES,
    "percent for cores": [99] * SAMPLES,
    "one wild sample": [0.2] * (SAMPLES - 1) + [4000],
}


@pytest.mark.parametrize("samples", UNTRUSTED.values(), ids=UNTRUSTED)
@pytest.mark.parametrize("options", [{}, {"watermark": 0.6}], ids=["balance", "watermark"])
def test_figures_that_cannot_be_trusted_cause_no_move(rebalance, samples, options):
    metrics = steady(even()) | {f"a{number}": {"load": samples} for number in range(4)}

    assert moves(rebalance(even(), metrics=metrics, **options)) == {}


def test_a_host_without_figures_is_not_taken_for_idle(rebalance):
    metrics = {name: one for name, one in steady(even(), a=2, b=2).items() if name[0] != "c"}

    result = rebalance(even(), metrics=metrics)

    assert (moves(result), result["unmeasured"]) == ({}, ["c0", "c1", "c2", "c3"])


@pytest.mark.parametrize(
    ("metrics", "said"),
    [
        ({"a9": {"load": 1}}, "a9"),
        ({"a0": {"load": -1}}, "metrics.a0.load"),
        ({"a0": {"lode": 1}}, "did you mean"),
        ({"a0": {"pressure": {"cpu": 140}}}, "a percentage from 0 to 100"),
        ({"a0": {"memory_used": 4_000_000_000}}, "looks like bytes"),
    ],
)
def test_bad_metrics_are_refused(tmp_path, metrics, said):
    (path := tmp_path / "fleet.json").write_text(json.dumps(even()))

    result = Site({"provider": "file", "fleet_file": str(path)}).call(
        "rebalance", check=True, metrics=metrics, fails="not_found" if "a9" in metrics else "invalid_input"
    )

    assert said in result["msg"]


def with_disks(gib_by_name):
    fleet = even()
    fleet["storages"] = [{"name": "local", "hosts": [name], "free": "9TiB"} for name in "abc"]
    for one in fleet["vms"]:
        one["disks"] = {"local": f"{gib_by_name[one['name']]}GiB"} if one["name"] in gib_by_name else {}
    return fleet


def test_the_cheap_one_of_like_vms_moves(rebalance):
    fleet = with_disks({"a0": 400, "a1": 400, "a3": 400})

    assert list(moves(rebalance(fleet, metrics=steady(fleet, a=3.96), max_moves=1))) == ["a2"]


def test_a_move_that_does_not_repay_its_cost_is_not_made(rebalance):
    metrics = steady(even(), a=2.4, b=1.2, c=1.2)

    assert moves(rebalance(even(), metrics=metrics))
    assert not moves(rebalance(with_disks({f"a{number}": 4000 for number in range(4)}), metrics=metrics))


def random_case(seed):
    dice = random.Random(seed)
    hosts = [host(f"h{n}", dice.choice([64, 128]), cpu=dice.choice([16, 32]), cpu_overcommit=8) for n in range(6)]
    vms = [
        auto(f"v{n}", dice.choice(hosts)["name"], dice.choice([1, 2, 4]), dice.choice([2, 4, 8]))
        for n in range(dice.randint(10, 50))
    ]
    metrics = {}
    for one in vms:
        usual = dice.random() ** 2
        load = [round(one["cpu"] * min(usual * dice.uniform(0.5, 1.5), 1), 2) for _ in range(SAMPLES)]
        metrics[one["name"]] = {"load": load, "memory_used": round(int(one["memory"][:-1]) * dice.uniform(300, 1000))}
    return site(hosts, vms), metrics


def worst_mean(fleet, metrics):
    def share(one):
        guests = [metrics[guest["name"]] for guest in fleet["vms"] if guest["host"] == one["name"]]
        memory = sum(guest["memory_used"] for guest in guests) / 1024 / int(one["memory"][:-1])
        return max(sum(fmean(guest["load"]) for guest in guests) / one["cpu"], memory)

    return max(map(share, fleet["hosts"]))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("options", [{}, {"watermark": 0.7}], ids=["balance", "watermark"])
def test_the_worst_share_is_no_worse_and_a_second_run_moves_nothing(rebalance, seed, options):
    fleet, metrics = random_case(seed)

    result = rebalance(fleet, metrics=metrics, **options)

    after = moved(fleet, result)
    assert worst_mean(after, metrics) <= max(worst_mean(fleet, metrics), options.get("watermark", 0)) + 1e-9
    assert moves(rebalance(after, metrics=metrics, **options)) == {}
    shuffled = fleet | {key: random.Random(seed).sample(fleet[key], len(fleet[key])) for key in ("hosts", "vms")}
    assert moves(rebalance(shuffled, metrics=metrics, **options)) == moves(result)
