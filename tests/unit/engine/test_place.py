"""Placing: each rule, each policy key, the ranking and the explanations."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from support.fleets import after, blocked, host, landed, messages, new, place, run, site, steps, vm


def where(fleet, request=None, **policy):
    return landed(run(fleet, place(request or new("x")), **policy)).get("x")


@pytest.mark.parametrize(
    ("big", "small", "rules", "reason"),
    [
        ({"online": False}, {}, {}, "no_host"),
        ({"cordoned": True}, {}, {}, "no_host"),
        ({"zone": "y"}, {"zone": "z"}, {"zone": "z"}, "zone"),
        ({}, {"pool": "p"}, {"pool": "p"}, "pool"),
        ({"tags": "ssd"}, {"tags": "ssd,fast"}, {"host_tags": "ssd,fast"}, "host_tags"),
        ({"reserved_for": "gpu"}, {}, {}, "reserved"),
        ({}, {"reserved_for": "gpu"}, {"host_tags": "gpu"}, "host_tags"),
        ({}, {}, {"only_hosts": "b"}, "only_hosts"),
        ({}, {}, {"not_hosts": "a"}, "not_hosts"),
        ({"networks": "lan"}, {}, {"network": "dmz"}, "network"),
        ({}, {}, {"anti_affinity": "db"}, "anti_affinity"),
        ({}, {}, {"anti_affinity": "db", "allow": "colocate"}, "anti_affinity"),
        ({}, {}, {"not_with": "old"}, "not_with"),
        ({}, {}, {"not_with": 101}, "not_with"),
        ({"cpu": 8, "cpu_overcommit": 4}, {}, {"cpu": 16}, "host_cpu"),
        ({"cpu": 0}, {}, {}, "host_cpu"),
    ],
)
def test_a_rule_turns_a_vm_from_the_roomiest_host(big, small, rules, reason):
    vms = [vm("old", "a", id=101, anti_affinity="db")]
    assert where(site([host("a", 128, **big), host("b", **small)], vms), new("x", **rules)) == "b"
    decision = run(site([host("a", 128, **big), host("b", **small, cordoned=True)], vms), place(new("x", **rules)))
    assert (steps(decision), blocked(decision)) == ([], {"x": reason})


def test_not_with_binds_the_vm_that_it_names():
    assert where(site([host("a", 128), "b"], [vm("old", "a", not_with="x")])) == "b"


@pytest.mark.parametrize(
    ("others", "rules", "code"),
    [
        ([], {"not_with": "gone"}, "not_found"),
        ([vm("103", "b", nameless=True)], {"not_with": "gone"}, "search_incomplete"),
        ([vm("twin", "a", id=1), vm("twin", "a", id=2)], {"not_with": "twin"}, "ambiguous_name"),
        ([], {"not_hosts": "c"}, "invalid_input"),
        ([vm("x", "a", marks={})], {}, "name_taken"),
    ],
)
def test_a_name_that_cannot_be_relied_on_is_an_error(others, rules, code):
    with pytest.raises(BerthError) as caught:
        run(site(["a", host("b", online=False)], others), place(new("x", **rules)))
    assert caught.value.code == code


def test_affinity_joins_the_group_and_lands_a_new_group_whole():
    assert where(site([host("a", 128), "b"], [vm("old", "b", affinity="g")]), new("x", affinity="g")) == "b"
    pair = place(new("x", 40, count=2, affinity="g"))
    assert landed(run(site([host("a", 80), host("b", 80)]), pair)) == {"x-1": "a", "x-2": "a"}
    assert blocked(run(site(["a", "b"]), pair)) == {"x-1": "no_room", "x-2": "no_room"}


def test_a_new_vm_cannot_join_a_group_whose_host_is_in_doubt():
    moving = vm("old", "a", affinity="g", unfinished={"action": "move", "host": "b", "mode": "live"})
    assert messages(run(site(["a", host("b", 128)], [moving]), place(new("x", affinity="g")))) == [
        "x: 0 of 2 hosts fit: 2 barred by affinity (a: g is in the middle of a move)"
    ]


@pytest.mark.parametrize(
    ("key", "exact", "more"), [("memory", 4096, 4097), ("cpu", 15, 15.001), ("disk", 40, "40961M")]
)
def test_an_exact_fit_fits_and_then_the_host_is_full(key, exact, more):
    fleet = site([host("a", disk=100)], [vm("old", "a", 60, disk=60)])
    assert where(fleet, new("x", 1) | {key: more}) is None
    decision = run(fleet, place(new("x", 1) | {key: exact}))
    assert landed(decision) == {"x": "a"}
    assert blocked(run(after(decision), place(new("y", memory="1M", cpu="1m", disk="1M")))) == {"y": "no_room"}


@pytest.mark.parametrize(
    ("policy", "key", "most"),
    [
        ({}, "memory", 16 * 1024),
        ({"memory_overcommit": 1.5}, "memory", 48 * 1024),
        ({"memory_overcommit": 10}, "memory", 64 * 1024),
        ({"reserved_memory": "6G"}, "memory", 10 * 1024),
        ({"memory_basis": "used"}, "memory", 44 * 1024),
        ({"memory_basis": "used", "reserved_memory": "4G"}, "memory", 40 * 1024),
        ({"count_stopped": False}, "memory", 24 * 1024),
        ({"reserved_memory": "6G", "host_overrides": {"name": "a", "reserved_memory": 0}}, "memory", 16 * 1024),
        ({}, "cpu", 6),
        ({"cpu_overcommit": 1.25}, "cpu", 10),
        ({"reserved_cpu": 2}, "cpu", 4),
    ],
)
def test_the_policy_sets_the_largest_vm_that_fits(policy, key, most):
    fleet = site([host("a", memory_used="20G")], [vm("on", "a", 40, cpu=9), vm("off", "a", 8, running=False)])
    assert [where(fleet, new("x") | {key: size}, **policy) for size in (most, most + 1)] == ["a", None]


@pytest.mark.parametrize("policy", [{"count_stopped": False}, {"memory_basis": "used"}])
def test_a_vm_that_a_drain_stopped_keeps_its_room(policy):
    fleet = site([host("a", memory_used=0)], [vm("off", "a", 60, running=False, marks={"stopped_for": "a"})])
    assert [where(fleet, new("x", gib), **policy) for gib in (4, 5)] == ["a", None]


def test_measured_memory_is_charged_in_full_for_arrivals():
    decision = run(site([host("a", memory_used="24G")]), goal := place(new("x", 30, count=2)), memory_basis="used")
    assert (landed(decision), blocked(decision)) == ({"x-1": "a"}, {"x-2": "no_room"})
    assert steps(run(after(decision), goal, memory_basis="used")) == []


@pytest.mark.parametrize("begun", [{"action": "move", "mode": "live"}, {"action": "create"}])
def test_unfinished_work_holds_room_on_both_hosts(begun):
    assert where(site(["a", "b"], [vm("old", "a", 62, unfinished={**begun, "host": "b"})])) is None


def test_an_overfull_host_and_a_broken_rule_block_nothing_else():
    fleet = site(["a", "b"], [vm("p", "a", 60, anti_affinity="g"), vm("q", "a", 60, anti_affinity="g")])
    assert where(fleet, new("x", anti_affinity="g")) == "b"


@pytest.mark.parametrize(("strategy", "best"), [("spread", "roomy"), ("pack", "full"), ("fewest_vms", "empty")])
def test_strategy(strategy, best):
    fleet = site([host("empty", 8), "full", host("roomy", 128)], [vm("p", "full", 50), vm("q", "roomy")])
    assert where(fleet, strategy=strategy) == best


def test_ranking_order():
    """Each host wins by one preference. Once it is cordoned, the next preference decides."""
    hosts = [host(name, zone="crowded") for name in ("a", "b", "plane", "group")]
    hosts += [
        host("managed", zone="crowded", managed=True),
        host("most_cpu", zone="crowded", cpu=32),
        host("most_memory", 65, zone="crowded"),
        host("no_group", 8, zone="plane_only"),
        host("no_plane", 8, zone="group_only"),
    ]
    hosts += [host(f"in_{zone}", zone=zone, cordoned=True) for zone in ("plane_only", "group_only")]
    vms = [vm(f"cp_{on}", on, control_plane="k") for on in ("plane", "in_plane_only")]
    vms += [vm(f"web_{on}", on, spread_groups="s") for on in ("group", "in_group_only")]
    order = []
    while best := where(site(hosts, vms), new("x", control_plane="k", spread_groups="s")):
        order.append(best)
        hosts = [one | {"cordoned": True} if one["name"] == best else one for one in hosts]
    assert order == ["no_plane", "no_group", "most_memory", "most_cpu", "managed", "a", "b", "group", "plane"]


def test_control_plane_members_share_a_host_with_a_warning_unless_spread_is_required():
    fleet, goal = site(["a", "b"]), place(new("cp", count=3, control_plane="k"))
    assert run(fleet, goal).draft.warnings == ("cp-1 and cp-3 of control plane k share a",)
    assert blocked(run(fleet, goal, control_plane_spread="required")) == {"cp-3": "control_plane"}


def test_the_search_backtracks_where_the_first_choice_strands_a_vm():
    decision = run(site([host("a", 12), host("b", 10)]), place(new("big", 10), new("half", 6, count=2)))
    assert landed(decision) == {"big": "b", "half-1": "a", "half-2": "a"}


def test_overrides_match_by_glob_or_tag():
    fleet = site([host("a1", 128), host("b1", tags="new")], [vm("old", "a1", tags="DB")])
    assert where(fleet, new("x", zone="z"), host_overrides=[{"name": "b*", "zone": "z"}]) == "b1"
    assert where(fleet, new("x", pool="p"), host_overrides=[{"tag": "new", "pool": "p"}]) == "b1"
    assert where(fleet, new("x", anti_affinity="g"), vm_overrides=[{"tag": "db", "anti_affinity": "g"}]) == "b1"


@pytest.mark.parametrize(
    ("key", "own", "override", "result"),
    [("not_hosts", "a", "b", "c"), ("only_hosts", "a,c", "b,c", "c"), ("only_hosts", "a", "b", None)],
)
def test_overrides_only_narrow_the_choice(key, own, override, result):
    assert where(site("abc"), new("x", **{key: own}), vm_overrides=[{"name": "x", key: override}]) == result


def test_the_sentence_for_a_vm_that_fits_nowhere():
    hosts = ["pve1", "pve2", "pve3", host("pve4", cordoned=True), host("pve5", online=False)]
    vms = [vm("p", "pve1", 60), vm("q", "pve2", 52), vm("r", "pve3", 64)]
    assert messages(run(site(hosts, vms), place(new("db-3", 16)))) == [
        "db-3: 0 of 5 hosts fit: 3 lack memory (closest is pve2: 12 GiB free, 16 GiB wanted), 1 cordoned, 1 offline"
    ]


def test_an_explanation_on_request_gives_every_hosts_verdict():
    fleet = site(["a", host("b", 2, cordoned=True), host("c", 0, online=False)])
    draft = run(fleet, place(new("x", spread_groups="s"), explain=True)).draft
    assert draft.findings.explanation == {
        "x": "a, by spread of group s, then most room; 60 GiB and 15 cores stay free there"
    }
    assert draft.findings.verdicts["x"] == {
        "a": "fits",
        "b": "cordoned; too small (2 GiB in all, 4 GiB wanted); lacks memory (2 GiB free, 4 GiB wanted)",
        "c": "offline",
    }


def test_a_vm_that_exists_stays_and_has_its_rules_brought_up_to_date():
    fleet = site(["a", host("b", zone="z")], [vm("x", "a")])
    assert steps(run(fleet, place(new("x", 32)))) == []
    decision = run(fleet, place(new("x", zone="z")))
    assert steps(decision) == ["x: tag on a (rules)"]
    assert decision.draft.warnings == (
        "x is on a, against its rules: in another zone (z wanted); existing VMs stay where they are",
    )


def test_a_marked_vm_on_an_offline_host_is_never_created_again():
    decision = run(site([host("a", online=False), "b"], [vm("x", "a")]), place(new("x")))
    assert (steps(decision), decision.draft.warnings) == ([], ("x exists on a, which cannot be reached",))


def test_a_half_made_vm_is_finished_where_it_began_with_the_rules_asked_for():
    fleet = site(["a", host("b", 128)], [vm("x", "a", unfinished={"action": "create", "host": "a"})])
    decision = run(fleet, goal := place(new("x", anti_affinity="g", tags="db")))
    assert steps(decision) == ["x: create on a (resume)"]
    assert steps(run(after(decision), goal)) == []
