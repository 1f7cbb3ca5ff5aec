"""Runs in real processes that want the same room on the real daemon, which itself checks no capacity."""

import pytest


def provision(arena, *names):
    return "vm", {"vms": [arena.entry(name) for name in names]}


@pytest.mark.parametrize("lease", [True, False], ids=["lease", "no lease"])
def test_it_is_the_lease_that_keeps_two_runs_from_overbooking(arena, lease):
    """Only m3 will do, and it has room for one."""
    jobs = [("vm", {"vms": [arena.entry(name, only_hosts=["m3"])]}) for name in ("one", "two")]
    endings = []
    for worker in [arena.start(*job, hold=0, leased=lease) for job in jobs]:
        worker.door.open()
        endings.append(worker.finish())

    arena.settled()
    faults = {found.split(",")[0] for found in arena.faults}
    assert (endings, faults) == (([None, "no_fit"], set()) if lease else ([None, None], {"overbooked: m3"}))


def test_five_runs_provision_while_another_drains(arena):
    """The members have room for seven, and for six without m3. Eight are wanted."""
    arena.add("old", "m3")
    batches = (("shared-1", "shared-2"), ("shared-2", "shared-1"), ("apart-1", "apart-2"), ("apart-3",), ("a", "b"))
    drainer = arena.start("host_maintenance", {"hosts": ["m3"], "state": "drained", **arena.emptying})
    makers = [arena.start(*provision(arena, *batch)) for batch in batches]

    for worker in (drainer, *makers):
        assert worker.finish() in (None, "no_fit", "blocked"), worker.result["msg"]

    guests = arena.settled()
    made = {name for worker, batch in zip(makers, batches, strict=True) if not worker.finish() for name in batch}
    assert 3 <= len(made) <= 6
    assert {(one.name, one.running) for one in guests} == {(name, True) for name in {"old", *made}}
    assert drainer.finish() or "m3" not in {one.host for one in guests}
    assert (arena.lease["released"], arena.records("intent"), arena.faults) == (True, {}, [])
