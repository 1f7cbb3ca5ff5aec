"""Worked cases of each goal, through the module and a fleet file."""

import json

import pytest

from support.fleets import DRAINED, PASSTHROUGH, at_risk, guest, host, paid, site, vm
from support.modules import Site, blockers, moves


@pytest.fixture
def rebalance(tmp_path):
    def plan(fleet, **options):
        (path := tmp_path / "fleet.json").write_text(json.dumps(fleet))
        return Site({"provider": "file", "fleet_file": str(path)}).call("rebalance", check=True, **options)

    return plan


def auto(name, on, gib=4, **keys):
    return vm(name, on, gib, **{"move": "auto", **keys})


def crowd(count, on="a", gib=8, **keys):
    return [auto(f"{on}{number}", on, gib, **keys) for number in range(count)]


def targets(result):
    return {name: target for name, (target, _) in moves(result).items()}


def reasons(result):
    return {one["rule"]: one["why"] for one in result["violations"]}


def test_balance_evens_out_and_gives_the_figures(rebalance):
    result = rebalance(site("abc", crowd(6)))

    assert sorted(targets(result).values()) == ["b", "b", "c", "c"]
    assert result["before"]["memory"] == {"lowest": 0, "highest": 75, "deviation": 35.4}
    assert result["after"]["hosts"]["b"] == {"vms": 2, "memory": 25, "cpu": 12.5}
    assert "Memory allocated: 0 to 75% (deviation 35.4) -> 25 to 25% (deviation 0.0)" in result["summary"]


@pytest.mark.parametrize(("min_gain", "count"), [("5%", 0), (0.03, 1), ("0", 1)])
def test_a_move_must_gain_enough(rebalance, min_gain, count):
    """With the VM, b would be 4 points less loaded than a was."""
    hosts = [host(name, 100, cpu=100) for name in "ab"]
    vms = [vm("fixed-a", "a", 44, cpu=44), auto("x", "a", 10, cpu=10), vm("fixed-b", "b", 40, cpu=40)]

    assert len(moves(rebalance(site(hosts, vms), min_gain=min_gain))) == count


@pytest.mark.parametrize(("mobility", "moved"), [("live", {"x", "y"}), ("restart", {"large"})])
def test_two_good_moves_beat_the_best_one_unless_they_cost_restarts(rebalance, mobility, moved):
    """The large VM leaves the hosts at 32 and 24%, where no other move helps. The two others leave both at 28%."""
    pair = [auto(name, "a", 14, cpu=14, mobility=mobility) for name in "xy"]
    vms = [vm("fixed", "a", 4, cpu=4), auto("large", "a", 24, cpu=24), *pair]

    assert set(moves(rebalance(site([host(name, 100, cpu=100) for name in "ab"], vms), allow="restart"))) == moved


def test_many_small_vms_are_worth_moving_off_a_host_that_is_far_fuller(rebalance):
    hosts = [host(name, 400, cpu=400) for name in "ab"]

    assert rebalance(site(hosts, crowd(100, gib=1)))["after"]["hosts"]["b"]["vms"] == 40


def test_balance_goes_by_used_memory_or_by_upper_bounds_as_the_policy_says(rebalance):
    bounds = {"min": {"cpu": 1, "memory": "1G"}, "max": {"cpu": 1, "memory": "24G"}}
    vms = crowd(2, "a", memory_used="1G", bounds=bounds) + crowd(2, "b", memory_used="8G")
    fleet = site([host("a", memory_used="2G"), host("b", memory_used="50G")], vms)

    assert moves(rebalance(fleet)) == {}
    assert targets(rebalance(fleet, policy={"memory_basis": "used"})) == {"b0": "a", "b1": "a"}
    assert targets(rebalance(fleet, policy={"reserve_for": "max"})) == {"a0": "b", "b0": "a"}


def test_a_watermark_moves_the_one_vm_that_will_do(rebalance):
    """Neon's autoscaler takes the older VM of 4 GiB first, and then the one of 8 GiB as well."""
    vms = [vm("rest", "a", 84), auto("older", "a", 4), auto("younger", "a", 8), *crowd(3, "c")]
    result = rebalance(site([host(name, 100) for name in "abc"], vms), watermark=0.9)

    assert (targets(result), result["violations"]) == ({"younger": "b"}, [])


def test_a_watermark_pushes_no_target_above_it_and_says_what_is_left(rebalance):
    vms = [vm("rest", "a", 84), auto("small", "a", 4), auto("large", "a", 8), vm("other", "b", 85)]
    result = rebalance(site([host(name, 100) for name in "ab"], vms), watermark="90%")

    assert targets(result) == {"small": "b"}
    assert "a is above the watermark, at 92% of its memory" in result["summary"]
    assert reasons(result)["watermark"].startswith("large: 0 of 1 hosts fit: 1 lacks memory (b: 1 GiB free")


def test_hosts_with_slots_are_balanced_and_relieved_by_their_share_of_slots(rebalance):
    full = paid("a", slots={"m5.large": 0, "m5.xlarge": 0, "m5.2xlarge": 0})
    fleet = site([full, paid("b")], [guest(f"v{n}", "a", move="auto") for n in range(8)], elastic=True)

    assert rebalance(fleet, allow="restart")["after"]["slots"] == {"lowest": 50, "highest": 50, "deviation": 0}
    assert len(moves(rebalance(fleet, allow="restart", watermark=0.75))) == 2
    assert len(moves(rebalance(fleet, allow="restart", watermark=0.25))) == 2


def test_balance_restarts_nothing_that_a_live_move_can_spare(rebalance):
    fleet = site("ab", [auto("a-container", "a", 16, mobility="restart"), auto("z-vm", "a", 16)])

    assert moves(rebalance(fleet, allow="restart")) == {"z-vm": ("b", "live")}


@pytest.mark.parametrize("options", [{}, {"watermark": 0.9}])
def test_balance_joins_an_affinity_group_that_a_cut_run_left_split(rebalance, options):
    fleet = site("ab", [auto("x", "a", affinity=["pair"]), auto("y", "b", affinity=["pair"])])

    assert rebalance(fleet, **options)["after"]["hosts_in_use"] == 1


def test_an_affinity_group_moves_whole_or_not_at_all(rebalance):
    pair = [auto(name, "a", 8, affinity=["pair"]) for name in "xy"]
    fleet = site("ab", [vm("rest", "a", 40), *pair])

    assert targets(rebalance(fleet)) == {"x": "b", "y": "b"}
    assert moves(rebalance(fleet, max_moves=1)) == {}
    pair[1]["move"] = "maintenance"
    assert "x: it must stay with y" in rebalance(fleet)["summary"]


def test_cordons_and_drained_vms_are_left_alone(rebalance):
    hosts = ["a", host("b", cordons=DRAINED), "c", host("d", cordons=[{"owner": "other"}]), "e"]
    lodgers = [auto(f"from-{home}", "a", 16, marks={"home": home}) for home in "bc"]

    assert targets(rebalance(site(hosts, [*lodgers, auto("x", "a", 16), *crowd(4, "d")]))) == {"x": "e"}


def test_rules_spreads_a_control_plane_over_zones_one_member_at_a_time(rebalance):
    hosts = [host(name, zone=zone) for name, zone in zip("abcde", "xxxyz", strict=True)]
    fleet = site(hosts, [auto(f"cp-{on}", on, control_plane="k") for on in "abc"])
    result = rebalance(fleet, goal="rules")

    assert sorted(targets(result).values()) == ["d", "e"]
    assert [step["after"] for step in result["plan"]["steps"]] == [[], [1]]
    assert "raise `max_moves`" in reasons(rebalance(fleet, goal="rules", max_moves=1))["control_plane_zones"]


def test_no_restart_costs_a_control_plane_its_majority(rebalance):
    fleet = site("ab", crowd(2, control_plane="k", mobility="restart"))

    assert "[restart]" in reasons(rebalance(fleet, goal="rules"))["control_plane"]
    assert "would have 1 of 2" in reasons(rebalance(fleet, goal="rules", allow="restart"))["control_plane"]
    assert moves(rebalance(fleet, goal="rules", allow="restart,lose_quorum")) == {"a0": ("b", "restart")}


def test_rules_makes_room_in_a_large_fleet(rebalance):
    others = [f"h{number}" for number in range(60)]
    vms = [auto("x", "h0", 40, zone="y"), *crowd(7, "far"), *(one for on in others[1:] for one in crowd(6, on))]
    result = rebalance(site([host("far", zone="y"), *others], vms), goal="rules")

    assert (len(moves(result)), targets(result)["x"], result["violations"]) == (5, "far", [])


def test_what_stays_broken_is_told_with_its_reason(rebalance):
    vms = [vm("x", "a", anti_affinity=["g"]), auto("y", "a", anti_affinity=["g"], mobility=PASSTHROUGH)]
    fleet = site("ab", [*vms, auto("z", "b", zone="moon")])

    assert reasons(rebalance(fleet, goal="rules", allow="colocate")) == {
        "anti_affinity": "x: it does not have `move: auto`; y: it has a PCI device",
        "zone": "z: 0 of 1 hosts fit: 1 in another zone (a: moon wanted)",
    }
    assert reasons(rebalance(fleet))["zone"] == "only `goal: rules` repairs that"


def test_pack_leaves_a_host_that_it_cannot_empty_as_it_is(rebalance):
    fleet = site("abc", [*crowd(2, "a"), vm("fixed", "b"), *crowd(2, "b"), *crowd(3, "c")])
    result = rebalance(fleet, goal="pack")

    assert (result["emptied"], set(targets(result).values())) == (["a", "c"], {"b"})
    assert "b stays in use: fixed: it does not have `move: auto`" in result["summary"]
    assert list(moves(rebalance(fleet, goal="pack", max_moves=4))) == ["a0", "a1"]
    assert moves(rebalance(fleet, goal="pack", max_moves=1)) == {}


def test_pack_takes_up_an_empty_host_only_to_empty_more(rebalance):
    hosts = [host("a", 16), host("b", 16), host("large", 64)]

    assert moves(rebalance(site(hosts, crowd(2, "a")), goal="pack")) == {}
    assert rebalance(site(hosts, crowd(2, "a") + crowd(2, "b")), goal="pack")["emptied"] == ["a", "b"]


@pytest.mark.parametrize("goal", ["rules", "balance", "pack"])
def test_a_drill_moves_a_vm_once_though_nothing_is_gained(rebalance, goal):
    fleet = site("ab", [auto("x", "a"), vm("y", "a"), vm("z", "b", 32)])

    assert [step["to"] for step in rebalance(fleet, goal=goal, must_move="x")["plan"]["steps"]] == ["b"]


def test_a_drill_that_cannot_be_done_is_blocked(rebalance):
    fleet = site("ab", [vm("plain", "a"), auto("large", "a", 40), auto("x", "a"), auto("y", "a"), vm("z", "b", 40)])
    result = rebalance(fleet, must_move="plain, large, x, y", max_moves=1, fails="blocked")

    assert blockers(result) == {"large": "no_room", "plain": "not_opted_in", "y": "max_moves"}
    assert "plain: it does not have `move: auto`. Give a VM the rule" in result["msg"]
    assert "did you mean 'large'" in rebalance(fleet, must_move="larg", fails="not_found")["msg"]


def test_a_saved_plan_must_hold_the_drill_and_keep_to_max_moves(rebalance):
    fleet = site("ab", [*crowd(4), auto("x", "b", 1)])
    plan = rebalance(fleet)["plan"]

    assert "does not move x" in rebalance(fleet, plan=plan, must_move="x", fails="stale_plan")["msg"]
    assert targets(rebalance(fleet, plan=plan, must_move="x", stale_plan="replan"))["x"] == "a"
    assert "`max_moves` is 1" in rebalance(fleet, plan=plan, max_moves=1, fails="stale_plan")["msg"]


def test_when_no_vm_has_opted_in_it_says_how(rebalance):
    result = rebalance(site("ab", crowd(6, move="maintenance")))

    assert not result["changed"]
    assert "vm_overrides" in result["warnings"][0] in result["summary"]


def test_every_fault_in_the_options_is_told_at_once(rebalance):
    result = rebalance(site("a"), max_moves=-1, watermark=85, min_gain="5G", allow="reboot", fails="invalid_input")

    assert [line.split(":")[0] for line in result["msg"].splitlines()] == [
        "max_moves",
        "watermark",
        "min_gain",
        "allow[0]",
    ]
    assert "only with `goal: balance`" in rebalance(site("a"), goal="pack", watermark=0.5, fails="invalid_input")["msg"]
    assert "above 0" in rebalance(site("a"), watermark=0, fails="invalid_input")["msg"]


def sized(*rows):
    """Three hosts of 32 cores and 64 GiB. Each row is a VM's name, cores, GiB, and whether it may move."""
    vms = [vm(name, name[0], gib, cpu=cpu, move="auto" if free else "maintenance") for name, cpu, gib, free in rows]
    return site([host(name, cpu=32) for name in "abc"], vms)


def test_balance_does_not_cost_failover_under_keep_failover(rebalance):
    fleet = sized(
        *(("a0", 8, 4, 0), ("a1", 2, 16, 1), ("a2", 8, 8, 1), ("a3", 12, 8, 1)),
        *(("b0", 8, 4, 1), ("b1", 8, 8, 0), ("c0", 8, 8, 1), ("c1", 8, 4, 0)),
    )

    ends = targets(rebalance(fleet, policy={"keep_failover": True}))

    balanced = fleet | {"vms": [one | {"host": ends.get(one["name"], one["host"])} for one in fleet["vms"]]}
    assert (at_risk(fleet), at_risk(balanced)) == ({}, {})


def test_balance_does_not_fill_the_fullest_host_to_even_out_the_other_resource(rebalance):
    fleet = sized(
        *(("a0", 8, 4, 1), ("a1", 2, 24, 0), ("a2", 2, 24, 0), ("b0", 12, 8, 1), ("b1", 8, 4, 0)),
        *(("b2", 8, 8, 1), ("c0", 8, 4, 1), ("c1", 8, 8, 0), ("c2", 2, 24, 0)),
    )

    result = rebalance(fleet)

    worst = [max(result[when][key]["highest"] for key in ("memory", "cpu")) for when in ("before", "after")]
    assert worst[1] <= worst[0]
    assert result["after"]["memory"]["highest"] < 90


def test_rules_swap_two_vms_by_way_of_a_spare_host(rebalance):
    pair = [auto(name, on, anti_affinity=["g"], only_hosts=[to]) for name, on, to in ("xab", "yba")]

    result = rebalance(site("abc", pair), goal="rules")

    assert (len(result["plan"]["steps"]), targets(result), result["violations"]) == (3, {"x": "b", "y": "a"}, [])


def test_of_two_like_vms_the_one_without_a_large_local_disk_moves(rebalance):
    storages = [{"name": "local", "hosts": [name], "free": "2TiB"} for name in "ab"]
    vms = [auto("heavy", "a", 16, disks={"local": "400GiB"}), auto("light", "a", 16)]

    assert list(moves(rebalance(site("ab", vms, storages=storages)))) == ["light"]
