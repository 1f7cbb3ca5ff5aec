"""Real signals to real processes, each while one of the run's writes is on its way."""

import random
import re
from itertools import count, product
from signal import SIGHUP, SIGINT, SIGKILL, SIGTERM

import pytest

from support.arenas import ARENAS
from support.doors import BOOTING
from support.soak import SOAK, sample, tried
from support.workers import until

pytestmark = pytest.mark.soak


def provision(arena):
    return "vm", {"vms": [arena.entry("web", count=2)]}


def deprovision(arena):
    module, options = provision(arena)
    arena.run(module, options)
    return module, {**options, "state": "absent"}


def drain(arena):
    for name in ("a", "b"):
        arena.add(name, arena.hosts[0])
    return "host_maintenance", {"hosts": arena.hosts[:1], "state": "drained", **arena.emptying}


def restore(arena):
    arena.run(*drain(arena))
    return "host_maintenance", {"hosts": arena.hosts[:1], "state": "in_service"}


def resize(arena):
    """Two VMs go from two cores to four, by a restart."""
    mixed = arena.connection["provider"] == "aws" and arena.state.add_host(instance_family="m5").id
    for name in "cd":
        arena.add(name, mixed or arena.hosts[0])
    bounds = {"min": {"cpu": 2, "memory": "4GiB"}, "max": {"cpu": 4, "memory": "32GiB"}}
    opted_in = [{"name": "?", "bounds": bounds, "autoscale": {"shrink": False}}]
    policy = {**arena.connection.get("policy", {}), "vm_overrides": opted_in}
    return "vm_autoscale", {"policy": policy, "metrics": {name: {"load": 3} for name in "cd"}, "allow": "restart"}


def outcome(arena):
    """Of a VM's host, all that counts is whether `a` and `b` are on the one that is drained."""
    home = arena.hosts[0]
    guests = [(one.name, one.running, one.cores, one.name in "ab" and one.host == home) for one in arena.settled()]
    return guests, arena.records("intent"), arena.faults


def expected(provider, job):
    stays = provider == "maas"
    guests = {
        provision: [(name, True, 2, False) for name in ("web-1", "web-2")],
        deprovision: [],
        drain: [(name, not stays, 2, stays) for name in "ab"],
        restore: [(name, True, 2, True) for name in "ab"],
        resize: [(name, True, 4, False) for name in "cd"],
    }
    return guests[job], {}, []


def cancel(worker, signal=SIGTERM):
    worker.send(signal)
    until(lambda: worker.knows_it_is_cancelled or worker.ended)
    worker.door.open()
    assert worker.finish() == "cancelled"
    assert f"cancelled by {signal.name}" in worker.result["msg"]
    assert worker.result["msg"].endswith("Run it again to finish.")


def rest_of_restart(writes, held):
    """The writes after the held one that belong to a restart which had begun by then. Its intent brackets it."""
    brackets = [index for index, write in enumerate(writes) if "intent-" in write]
    for first, last in zip(brackets[::2], brackets[1::2], strict=False):
        if first < held < last and "restart" in writes[first]:
            return writes[held + 1 : last + 1]
    return []


def strike(provider, job, signal, write):
    """Returns whether the run has that many writes."""
    with ARENAS[provider]() as arena:
        module, options = job(arena)
        worker = arena.start(module, {**options, "concurrency": 1}, hold=write)
        if not worker.door.holding:
            assert worker.finish() is None
            return False
        if signal == SIGKILL:
            worker.kill()
            judged = arena.writes_judged
            worker.door.open()
            until(lambda: arena.writes_judged > judged)
        else:
            cancel(worker, signal)
            writes = worker.door.writes
            # A round of booting that has begun goes through all of its VMs.
            later = [one for one in writes[write + 1 :] if not (BOOTING.search(one) and BOOTING.search(writes[write]))]
            assert (later, arena.lease["released"]) == (rest_of_restart(writes, write), True)
            assert provider == "maas" or job in (provision, deprovision) or all(one.running for one in arena.settled())

        rerun = arena.run(module, {**options, "lease_wait": 70 if signal == SIGKILL else 0})

        assert outcome(arena) == expected(provider, job)
        assert arena.lease["released"] or not rerun["changed"]  # a run with nothing to do leaves a dead lease alone
    return True


JOBS = (provision, drain, restore, deprovision, resize)
CASES = [case for case in product(ARENAS, JOBS, (SIGTERM, SIGKILL)) if case[:2] != ("maas", resize)]


@pytest.mark.parametrize(("provider", "job", "signal"), sample(CASES, 6), ids=lambda one: getattr(one, "name", None))
def test_a_rerun_finishes_a_run_that_was_struck_at_any_write(provider, job, signal):
    if SOAK:
        struck = next(write for write in count() if not strike(provider, job, signal, write))
        tried.append(struck)
        assert struck >= 2
    else:
        assert strike(provider, job, signal, random.Random(f"{provider} {job.__name__}").randrange(2))


@pytest.mark.parametrize("signal", [SIGTERM, SIGINT, SIGHUP], ids=lambda signal: signal.name)
def test_a_run_that_waits_for_the_lease_leaves_it_to_its_holder(signal):
    with ARENAS["proxmox"]() as arena:
        job = drain(arena)
        holder, waiter = arena.start(*job, hold=0), arena.start(*job, hold=0)

        cancel(waiter, signal)

        assert "Steps done: 0, failed: 0, not started: 3." in waiter.result["msg"]
        assert (waiter.result["changed"], waiter.door.writes, arena.lease["released"]) == (False, [], False)
        assert arena.lease["holder"].endswith(f" {holder.pid}")


def test_a_long_migration_is_not_waited_for_and_keeps_its_intent():
    with ARENAS["proxmox"]() as arena:
        module, options = drain(arena)
        migration = arena.state.faults.hold_task("qmigrate")
        worker = arena.start(module, {**options, "concurrency": 1}, clock_stopped=True)
        until(migration.reached.is_set)

        cancel(worker)

        assert [step["state"] for step in worker.result["steps"]] == ["done", "failed", "pending"]
        assert "Steps done: 1, failed: 1, not started: 1." in worker.result["msg"]
        assert ([one["name"] for one in arena.records("intent").values()], arena.lease["released"]) == (["a"], True)
        migration.release()
        arena.run(module, {**options, "lease_wait": 0})
        assert (outcome(arena), len(arena.state.migrations)) == (expected("proxmox", drain), 2)


def test_a_boot_is_not_waited_for():
    with ARENAS["maas"]() as arena:
        module, options = provision(arena)
        deployment = arena.state.faults.hold_stage("deploying")
        worker = arena.start(module, options, clock_stopped=True)
        until(deployment.reached.is_set)

        cancel(worker)

        deployment.release()
        arena.run(module, {**options, "lease_wait": 0})
        assert outcome(arena) == expected("maas", provision)


@pytest.mark.parametrize(
    ("provider", "write", "moved"),
    [("proxmox", "intent-", 0), ("proxmox", "/shutdown", 1), *[("aws", "StopInstances", 1)] * SOAK],
)
def test_a_restart_is_seen_through_if_it_has_begun_and_is_not_begun_otherwise(provider, write, moved):
    with ARENAS[provider]() as arena:
        module, options = drain(arena)
        for guest in arena.state.guests.values() if provider == "proxmox" else ():
            guest.config["hostpci0"] = "mapping=gpu"
            arena.state.add_mapping("pci", "gpu", arena.hosts)
        worker = arena.start(module, {**options, "allow": "restart", "concurrency": 1}, hold=write)

        cancel(worker)

        guests = arena.settled()
        stops = [one for one in worker.door.writes if re.search("/shutdown|StopInstances", one)]
        assert [one.running for one in guests] == [True, True]
        assert (len(stops), sum(one.host != arena.hosts[0] for one in guests)) == (moved, moved)
        assert arena.lease["released"]
