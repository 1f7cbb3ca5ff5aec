"""Which hosts a plan adds, waits for and gives back."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.goals.hosts.host_steps import (
    advice,
    hosts_to_learn_from,
)
from support.fleets import (
    added,
    after,
    blocked,
    bought,
    drain,
    guest,
    host,
    instance,
    landed,
    m5,
    messages,
    new,
    paid,
    place,
    remove,
    restore,
    run,
    shape,
    site,
    steps,
    vm,
    waits,
)

FULL = site([host("a", 1)])
TAKEN = {"m5.large": 0, "m5.xlarge": 0, "m5.2xlarge": 0}
KNOWN = site([paid("a", slots=TAKEN, purchase={"pool": "base"})])


def offers_taken(fleet, goal, *offers):
    return [offer for offer, _ in added(run(fleet, goal, offers=offers))]


def test_covering_every_vm_comes_before_waste():
    """The cluster autoscaler's least-waste expander would take `small`, and strand the large VM."""
    goal = place(new("big", 24, cpu=6), new("web", 8, cpu=2, count=6))
    decision = run(FULL, goal, offers=[shape("small", 16), shape("medium", 32), shape("large", 128)])
    assert (blocked(decision), advice(decision.draft)) == ({}, ["add 3 hosts of shape medium (8 cores, 32 GiB)"])


@pytest.mark.parametrize(
    ("offers", "taken"),
    [
        ([shape("a", 16, price=1, max=1), shape("b", 64, price=9)], ["b"]),
        ([shape("a", 32, price=3), shape("b", 64, price=2)], ["b"]),
        ([shape("a", 32), shape("b", 64, price=99)], ["b"]),
        ([shape("a", 64), shape("b", 16)], ["b", "b"]),
        ([shape("a", 16), shape("b", 32)], ["b"]),
        ([shape("b", 32), shape("a", 32)], ["a"]),
        ([shape("a", 16, max=1), shape("b", 16, max=1)], ["a", "b"]),
    ],
    ids=["most VMs", "price", "priced first", "waste", "fewest hosts", "name", "two offers"],
)
def test_the_choice_of_offer(offers, taken):
    assert offers_taken(FULL, place(new("x", 16, cpu=4, count=2)), *offers) == taken


def test_a_host_that_would_be_part_empty_gives_way_to_a_cheaper_one():
    offers = shape("large", 64, price=2.5), shape("small", 16, price=1)
    assert offers_taken(FULL, place(new("x", 16, count=9)), *offers) == ["large", "large", "small"]


@pytest.mark.parametrize("pending", [False, True])
def test_a_tight_packing_is_found_again_once_its_hosts_are_there(pending):
    goal = place(new("a", 14, count=9), new("b", 9, count=14), new("c", 5, count=11), new("d", 3, count=17))
    offers = [shape("large", 64, max=3), shape("small", 24)]
    again = run(bought(run(site([host("a", 20)]), goal, offers=offers), pending=pending), goal, offers=offers)
    assert (added(again), len(landed(again))) == ([], 51)


def test_the_fleets_own_room_goes_to_the_vm_that_no_offer_suits():
    decision = run(
        site([host("a", 32)]), place(new("big", 30), new("tied", 8, only_hosts="a")), offers=[shape("o", 32)]
    )
    assert landed(decision) == {"big": "new:o-1", "tied": "a"}


def test_a_scarce_offer_goes_to_the_vm_that_needs_it():
    offers = [shape("fast", 16, max=1, tags=["ssd"]), shape("plain", 16, max=1)]
    decision = run(FULL, place(new("big", 16), new("db", 8, host_tags="ssd")), offers=offers)
    assert landed(decision) == {"big": "new:plain-1", "db": "new:fast-2"}


@pytest.mark.parametrize("rule", ["spread_groups", "control_plane"])
def test_a_preference_adds_no_host_but_balances_those_that_are_needed(rule):
    offers = [shape("o", 16, zones=["x", "y", "z"])]
    assert added(run(site("a"), place(new("v", count=3, **{rule: "g"})), offers=offers)) == []
    zones = [zone for _, zone in added(run(FULL, place(new("v", 16, count=6, **{rule: "g"})), offers=offers))]
    assert sorted(zones) == list("xxyyzz")


@pytest.mark.parametrize("consent", ["colocate", "shutdown"])
def test_a_host_is_added_before_a_consent_is_used(consent):
    fleet = site("ab", [vm("x", "a", anti_affinity="g", allow=[consent]), vm("y", "b", anti_affinity="g")])
    decision = run(fleet, drain("a"), offers=[shape("o", 16)])
    assert steps(decision) == ["new:o-1: add_host (o)", "a: cordon", "x: a -> new:o-1 (live)"]
    assert waits(decision) == [(), (), (1, 2)]
    assert steps(run(fleet, drain("a"), offers=[shape("o", 16, max=0)]))[1] in ("x: a -> b (live)", "x: stop on a")


def test_max_counts_the_hosts_that_the_offer_has_given():
    fleet = site([paid("a", slots=TAKEN), paid("b", slots=TAKEN, purchase={"offer": "m5", "kept_for": "db"})])
    decision = run(fleet, place(instance("v", "2xlarge", count=3)), offers=[m5(max=2)])
    assert (added(decision), blocked(decision)) == ([("m5", "x")], {"v-3": "no_host"})
    assert messages(decision)[0].endswith("; no offer helps: m5 is at its `max` of 2")


def test_a_blocker_says_what_is_wrong_with_each_offer():
    offers = [shape("tiny", 8), shape("far", 64, zones="y"), shape("gone", 64, zones="x"), shape("capped", 64, max=0)]
    assert messages(run(FULL, place(new("v", 16, zone="x")), offers=offers, sold_out=[("gone", "x")])) == [
        "v: 0 of 1 hosts fit: 1 in another zone (a: x wanted); no offer helps: capped is at its `max` of 0, "
        "far is in another zone (x wanted), gone was refused, tiny is in another zone (x wanted)"
    ]


def test_a_refusal_falls_through_to_the_next_zone_and_then_the_next_offer():
    offers, goal = [m5(zones=["x", "y"], price=1), m5(name="dear", price=2)], place(instance("v"))
    assert added(run(KNOWN, goal, offers=offers, sold_out=[("m5", "x")])) == [("m5", "y")]
    assert added(run(KNOWN, goal, offers=offers, sold_out=[("m5", "x"), ("m5", "y")])) == [("dear", "x")]


def test_no_host_is_advised_for_a_vm_whose_image_is_out_of_reach():
    image = {"name": "i", "id": "1", "host": "a", "disks": {"s": 1}, "boot_storage": "s", "boot_disk": 1}
    storage = {"name": "s", "hosts": "a", "free": 99, "shared": True}
    fleet = site([host("a", online=False)], images=[image], storages=[storage])
    (message,) = messages(run(fleet, place(new("v", image="i")), offers=[shape("o", 16)]))
    assert message.endswith("o is out of reach (image i is on a, which is offline)")


def test_a_pending_host_is_room_and_is_waited_for():
    decision = run(site([paid("a", pending=True)]), place(instance("v")), offers=[m5()])
    assert (steps(decision), waits(decision)) == (["a: await_host", "v: create on a"], [(), (1,)])


def test_unknown_slots_are_learnt_from_one_host():
    goal = place(instance("v", count=20), instance("w", count=2, anti_affinity="g"))
    first = run(site([]), goal, offers=[m5()])
    (teacher,) = hosts_to_learn_from(first.draft.fleet, first.to_run)
    assert (len(added(first)), teacher.name) == (2, "new:m5-1")
    assert "how many VMs new:m5-1 holds is not known" in first.draft.warnings[0]
    second = run(bought(first, [teacher.name]), goal, offers=[m5()])
    assert (len(added(second)), hosts_to_learn_from(second.draft.fleet, second.to_run)) == (2, [])


def test_one_vm_on_one_host_is_no_guess():
    decision = run(site([]), place(instance("v")), offers=[m5()])
    assert (added(decision), decision.draft.warnings) == ([("m5", "x")], ())


def test_a_host_of_a_fleet_file_may_have_any_name():
    fleet = site([host("new:a", disk=10), "b"], [vm("x", "b", disk=20)])
    assert blocked(run(fleet, drain("b"))) == {"x": "no_room"}


def test_an_own_host_is_for_its_vm_alone_until_that_is_deleted():
    goal = place(instance("db", own_host=True))
    first = run(KNOWN, goal)
    assert steps(first) == ["new:own-db-1: add_host (own-db in x)", "db: create on new:own-db-1"]
    empty = bought(first)
    (name,) = empty.hosts.keys() - {"a"}
    assert blocked(run(empty, place(instance("other")))) == {"other": "no_host"}
    assert steps(run(empty, remove("db"))) == [f"{name}: release_host"]
    deletion = run(after(run(empty, goal)), remove("db"))
    assert (steps(deletion), waits(deletion)) == ([f"db: delete on {name}", f"{name}: release_host"], [(), (1,)])


def test_a_drained_vm_gets_another_own_host_which_goes_when_it_returns():
    own = paid("a", purchase={"offer": "own-db", "kept_for": "db"})
    fleet = site(
        [own, paid("b", purchase={"pool": "base"})], [guest("db", "a", marks={"name": "db", "own_host": True})]
    )
    goal = drain("a", allow=["restart"])
    first = run(fleet, goal)
    assert added(first) == [("own-db", "x")]
    moved = run(bought(first), goal)
    (spare,) = landed(moved).values()
    assert steps(moved) == ["a: cordon", f"db: a -> {spare} (restart)"]
    back = run(after(moved), restore("a"))
    assert steps(back) == ["a: uncordon", f"db: {spare} -> a (restart)", f"{spare}: release_host"]


@pytest.mark.parametrize(
    ("keys", "others", "released"),
    [
        ({}, [], True),
        ({"purchase": {"pool": "base"}}, [], False),
        ({"purchase": None}, [], False),
        ({}, [guest("y", "a", running=False)], False),
        ({}, [guest("y", "b", marks={"name": "y", "home": "a"})], False),
    ],
    ids=["added", "standing pool", "somebody else's", "a stopped VM", "a home"],
)
def test_which_hosts_go_with_their_last_vm(keys, others, released):
    decision = run(site([paid("a", **keys), paid("b")], [guest("x", "a"), *others]), remove("x"))
    assert steps(decision) == ["x: delete on a", *["a: release_host"] * released]


def test_only_a_tasks_own_empty_hosts_are_released():
    hosts = [paid("a", purchase={"offer": "m5", "bought_for": "x"}), paid("b", former_vms="x"), paid("c")]
    assert steps(run(site(hosts), remove("x"))) == ["a: release_host", "b: release_host"]
    assert steps(run(site(hosts), place(instance("x"), selecting=True))) == ["x: create on a"]


ERASES = {"kind": "restart", "erases": True}


def test_a_restart_that_wipes_disks_needs_a_consent_for_that_and_its_return_none():
    fleet = site("ab", [vm("x", "a", mobility=ERASES)])
    assert blocked(run(fleet, drain("a", allow=["restart", "shutdown"]))) == {"x": "local_disks"}
    assert blocked(run(fleet, drain("a", allow=["erase_local_disks"]))) == {"x": "needs_restart"}
    moved = after(run(fleet, drain("a", allow=["restart", "erase_local_disks"])))
    assert steps(run(moved, restore("a"))) == ["a: uncordon", "x: b -> a (restart)"]
    assert landed(run(site("ab", [vm("x", "a", mobility=ERASES, running=False)]), drain("a"))) == {"x": "b"}


def test_a_blocker_names_both_consents():
    pinned = site("ab", [vm("x", "a", mobility=ERASES, move="never")])
    assert messages(run(pinned, drain("a", allow=["shutdown"]))) == [
        "x: it has `move: never`. `allow: [shutdown, erase_local_disks]` in the VM's own rules "
        "stops it until the host is back"
    ]
    other_cpu = {"erases": True, "restart_only": {"b": {"reason": "cpu_model", "message": "another processor"}}}
    (message,) = messages(run(site("ab", [vm("x", "a", mobility=other_cpu)]), drain("a", allow=["restart"])))
    assert message.endswith("`allow: [restart, erase_local_disks]` permits a restart")


def test_the_tasks_consent_to_erase_adds_to_the_vms_own_shutdown():
    fleet = site(["a", host("b", 1)], [vm("x", "a", mobility=ERASES, allow=["shutdown"])])
    assert steps(run(fleet, drain("a", allow=["restart", "erase_local_disks"]))) == ["a: cordon", "x: stop on a"]
