"""Runs in real processes that want the same room."""

import random
from itertools import cycle

import pytest

from ansible_collections.berth.placement.plugins.module_utils._execution.lease import LIFETIME
from support.arenas import ARENAS, SLOTS
from support.soak import SOAK, rounds
from support.workers import until

pytestmark = pytest.mark.soak

FATES = ("lives", "dies", "stalls")
CROWDS = [(provider, fate) for provider in ARENAS for fate in FATES] if SOAK else zip(ARENAS, cycle(FATES[::-1]))
# Plain names overlap between batches. Only so many of the group fit as there are hosts in service.
BATCHES = (
    ("shared-1", "shared-2"),
    ("shared-2", "shared-1"),
    ("shared-2", "own-1"),
    ("own-2",),
    ("own-3", "own-4"),
    ("apart-1", "apart-2"),
    ("apart-2", "apart-3"),
    ("apart-4", "own-5"),
)


def provision(arena, *names, **options):
    return "vm", {"vms": [arena.entry(name) for name in names], **options}


def fill(arena, counts):
    names = [(f"old-{index}-{number}", index) for index, count in enumerate(counts) for number in range(count)]
    for name, index in names:
        arena.add(name, arena.hosts[index])
    return {name for name, _ in names}


def any_clock(chance):
    """Any two are within a third of each other's rate, and within the five minutes of MAAS's clock that it demands."""
    return {"clock_offset": chance.uniform(-240, 240), "clock_rate": chance.uniform(0.87, 1.15)}


def struck_holder(arena, job, write, fate):
    """A run that dies or stalls with one of its writes on the way."""
    module, options = job
    holder = arena.start(module, {**options, "concurrency": 1}, hold=write)
    assert holder.door.holding
    holder.kill() if fate == "dies" else holder.stall()
    judged = arena.writes_judged
    holder.door.open()
    until(lambda: arena.writes_judged > judged)
    return holder


@pytest.mark.parametrize("seed", rounds(1, 3))
@pytest.mark.parametrize(("provider", "fate"), list(CROWDS))
def test_eight_runs_provision_a_nearly_full_site_while_another_drains(provider, fate, seed):
    chance = random.Random(f"{provider} {fate} {seed}")
    with ARENAS[provider](hosts=4) as arena:
        old = fill(arena, (2, 2, 2, 3))  # which leaves room for 7, of the 11 that are wanted
        offers = [() if "apart" in batch[0] else arena.offers for batch in BATCHES]
        jobs = [provision(arena, *batch, host_offers=list(some)) for batch, some in zip(BATCHES, offers, strict=True)]
        jobs.append(("host_maintenance", {"hosts": arena.hosts[:1], "state": "drained", **arena.emptying}))
        write = chance.randrange(3)
        struck = None if fate == "lives" else struck_holder(arena, jobs[0], write, fate)

        started = {index: arena.start(*jobs[index], **any_clock(chance)) for index in chance.sample(range(9), 9)}
        *makers, drainer = (started[index] for index in range(9))
        for worker in started.values():
            assert worker.finish() in (None, "no_fit", "blocked"), worker.result["msg"]
        if fate == "stalls":
            struck.resume(after=chance.choice([1, LIFETIME]))
            assert (struck.finish(), len(struck.door.writes)) == ("lease_lost", write + 1)

        guests = arena.settled()
        made = {name for worker, batch in zip(makers, BATCHES, strict=True) if not worker.finish() for name in batch}
        assert arena.faults == []
        assert len(made) >= 3
        assert {one.name for one in guests} - {BATCHES[0][0]} == (old | made) - {BATCHES[0][0]}
        assert all(one.running for one in guests if one.name in old | made and one.host != arena.hosts[0])
        assert drainer.finish() or not any(one.running for one in guests if one.host == arena.hosts[0])
        if struck and BATCHES[0][0] not in made:  # no batch that would have finished the struck run's VM has fitted
            arena.run("vm", {"vms": [{"name": BATCHES[0][0]}], "state": "absent"})
        assert (arena.lease["released"], arena.records("intent"), arena.faults) == (True, {}, [])


# What is on the hosts, what each of two runs asks for, and where that can go wrong. Two runs cannot double a name on
# MAAS, whose hostnames are unique, or on Proxmox, where both are offered the same id.
DUELS = {
    "overbooked": ((SLOTS, SLOTS, SLOTS - 1), "one", "two", ("proxmox", "maas", "lxd")),
    "rule broken": ((0, 1, 1), "apart-1", "apart-2", ARENAS),
    "name doubled": ((), "one", "one", ("aws",)),
    "host bought twice": ((SLOTS,) * 3, "one", "two", ("aws",)),
}
QUICK_DUELS = [("proxmox", "overbooked"), ("maas", "rule broken"), ("aws", "host bought twice")]
ALL_DUELS = [(provider, fault) for fault, (*_, providers) in DUELS.items() for provider in providers]


@pytest.mark.parametrize("lease", [True, False], ids=["lease", "no lease"])
@pytest.mark.parametrize(("provider", "fault"), ALL_DUELS if SOAK else QUICK_DUELS)
def test_it_is_the_lease_that_prevents_each_fault(provider, fault, lease):
    """The second run gets as far as it can while the first is held at its first write."""
    counts, *names, _ = DUELS[fault]
    with ARENAS[provider]() as arena:
        fill(arena, counts)
        jobs = [provision(arena, name, host_offers=list(arena.offers)) for name in names]
        endings = (None, "no_fit") if lease else (None, "no_fit", "ambiguous_name")
        for worker in [arena.start(*job, hold=0, leased=lease) for job in jobs]:
            worker.door.open()
            assert worker.finish() in endings, worker.result["msg"]

        arena.settled()
        assert {found.split(",")[0].split(":")[0] for found in arena.faults} == (set() if lease else {fault})


def overtake(arena, late, early, rates=(1, 20)):
    """The run for `late` stalls with its intent on the way, which lands once another run has made `early`.

    The waiter's clock may be wrong by far more than the margin.
    """
    holder = arena.start(*provision(arena, late), hold=0, clock_rate=rates[0], clock_offset=-100)
    holder.stall()
    waiter = arena.start(*provision(arena, early), clock_rate=rates[1])
    assert waiter.finish() is None, waiter.result["msg"]

    holder.door.open()
    holder.resume(after=LIFETIME / rates[1])
    assert (holder.finish(), len(holder.door.writes)) == ("lease_lost", 1)
    assert "Steps done: 0, failed: 1, not started: 0." in holder.result["msg"]
    assert [intent["name"] for intent in arena.records("intent").values()] == [late]


@pytest.mark.parametrize("provider", ["proxmox", "maas"])
@pytest.mark.parametrize("rates", [(0.87, 1.15), (1.15, 0.87), (1, 20)] if SOAK else [(1, 20)], ids=str)
def test_a_holder_that_is_counted_out_writes_no_more_and_its_late_intent_holds_no_room(provider, rates):
    with ARENAS[provider]() as arena:
        fill(arena, (SLOTS, SLOTS, SLOTS - 1))
        overtake(arena, "one", "two", rates)

        assert arena.attempt(*provision(arena, "one"))["error"]["code"] == "no_fit"
        arena.settled()
        assert arena.faults == []


def test_aws_itself_says_whether_a_late_intent_has_lost_its_slot():
    """No listing can tell a slot that another has taken from the one that this VM's launch has."""
    with ARENAS["aws"]() as arena:
        fill(arena, (SLOTS, SLOTS, SLOTS - 1))
        overtake(arena, "one", "two")

        assert "InsufficientCapacityOnHost" in arena.attempt(*provision(arena, "one"))["msg"]
        assert arena.records("intent") == {}
        assert arena.attempt(*provision(arena, "one"))["error"]["code"] == "no_fit"
        assert "one" not in {one.name for one in arena.settled()}


@pytest.mark.parametrize("provider", ["maas", "aws"])
def test_a_late_intent_breaks_no_rule_and_can_be_dropped(provider):
    with ARENAS[provider]() as arena:
        fill(arena, (0, 1, 1))
        overtake(arena, "apart-1", "apart-2")
        module, options = provision(arena, "apart-1")

        refused = arena.attempt(module, options)
        assert refused["error"]["code"] == "no_fit"
        assert "holds apart-2 of apart" in refused["msg"]
        arena.run(module, {**options, "state": "absent"})
        arena.run(module, options)

        assert len({one.host for one in arena.settled() if "apart" in one.name}) == 2
        assert (arena.faults, arena.records("intent")) == ([], {})


@pytest.mark.parametrize("provider", ARENAS)
def test_a_late_intent_for_a_vm_that_another_run_has_made_is_void(provider):
    with ARENAS[provider]() as arena:
        overtake(arena, "one", "one")
        module, options = provision(arena, "one")

        arena.run("vm_host_select", options)
        arena.run(module, options)

        assert [one.name for one in arena.settled()] == ["one"]
        assert (arena.faults, arena.records("intent")) == ([], {})
