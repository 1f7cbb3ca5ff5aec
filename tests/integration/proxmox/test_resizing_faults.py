"""Resizes that the guest or the cluster does not go along with, and runs that die in the middle of one."""

import json
from contextlib import contextmanager
from itertools import count

import pytest

from lab.proxmox import Server, schema
from support.modules import Site, call
from support.proxmox_resizing import HOTPLUG, OPTED_IN, add_web, leftovers, mark, quick_site, size_of, wanting
from support.soak import sample

PLUGGABLE = {"cores": 8, "vcpus": 2, **HOTPLUG}
WRITES = ("POST", "PUT", "DELETE")


@pytest.fixture
def version():
    return 9


@pytest.fixture
def cluster(version):
    return quick_site(version)


def resize(site, cpu, gib, **options):
    return site.call("vm_autoscale", metrics=wanting(cpu, gib), **options)


@pytest.mark.parametrize(("goal", "stuck_at"), [((4, 2), (4, 7.5)), ((1, 8), (3, 8))], ids=["memory", "cpu"])
def test_what_a_guest_does_not_give_up_stays_pending(cluster, site, goal, stuck_at):
    web = add_web(cluster, **PLUGGABLE | {"vcpus": 4, "memory": 8192})
    web.unplugs_left = 1

    result = resize(site, *goal)

    assert result["sizes"] == {"web": {"cpu": stuck_at[0], "memory": stuck_at[1] * 1024}}
    assert result["pending"] == {"web": {"cpu": goal[0], "memory": goal[1] * 1024}}
    assert "error unplug" in result["warnings"][0]
    assert not resize(site, *goal)["changed"]
    resize(site, *goal, allow="restart")
    assert (size_of(web), web.running, leftovers(cluster)) == (goal, True, [])


@pytest.mark.parametrize(
    ("plugs", "gib", "report"), [(0, 4, "still has 2 cores and 4 GiB"), (3, 5.5, "now has 2 cores and 5.5 GiB")]
)
def test_a_hotplug_that_fails_leaves_nothing_pending(cluster, site, plugs, gib, report):
    web = add_web(cluster, **PLUGGABLE)
    web.plugs_left = plugs

    failure = resize(site, 2, 8, fails="task_failed")["msg"]

    assert report in failure
    assert "Cannot allocate memory" in failure
    assert (size_of(web), web.pending, bool(leftovers(cluster))) == ((2, gib), {}, plugs > 0)
    web.plugs_left = 99
    resize(site, 2, 8)
    assert (size_of(web), leftovers(cluster)) == ((2, 8), [])


def test_a_vm_that_does_not_shut_down_keeps_running(cluster, site):
    web = add_web(cluster)
    web.ignores_shutdown = True

    assert "is stored, but its shutdown failed" in resize(site, 4, 8, allow="restart", fails="task_failed")["msg"]
    assert (size_of(web), web.running) == ((2, 4), True)

    web.power_off()  # it was only slow
    resize(site, 4, 8, allow="restart")
    assert (size_of(web), web.running, leftovers(cluster)) == ((4, 8), True, [])


def test_a_vm_that_does_not_start_gets_its_old_size_back(cluster, site):
    web = add_web(cluster, balloon=3072)
    cluster.faults.fail_task("qmstart", log="cannot allocate memory")

    failure = resize(site, 4, 2, allow="restart", fails="task_failed")["msg"]

    assert "runs with 2 cores and 4 GiB again" in failure
    assert (size_of(web), web.config["balloon"], web.running, leftovers(cluster)) == ((2, 4), 3072, True, [])


def test_a_vm_that_starts_at_neither_size_is_started_by_the_next_run(cluster, site):
    web = add_web(cluster)
    cluster.faults.fail_task("qmstart", times=2)

    assert "it is stopped" in resize(site, 4, 8, allow="restart", fails="task_failed")["msg"]

    resize(site, 4, 8, allow="restart")
    assert (size_of(web), web.running, leftovers(cluster)) == ((4, 8), True, [])


def test_a_vm_is_not_shut_down_if_somebody_elses_change_would_keep_it_from_starting(cluster, site):
    web = add_web(cluster)
    web.pending["hotplug"] = "memory"

    assert "needs `numa: 1`" in resize(site, 4, 8, allow="restart", fails="task_failed")["msg"]
    assert (web.stops, web.pending, leftovers(cluster)) == (0, {"hotplug": "memory"}, [])


def test_a_vm_that_was_started_meanwhile_is_left_as_it_is(cluster, site):
    web = add_web(cluster, running=False)
    cluster.faults.call("GET", "100/status/current", lambda: setattr(web, "running", True))

    resize(site, 4, 8, fails="vm_changed")

    assert (size_of(web), web.pending) == ((2, 4), {})


def test_a_vm_that_was_moved_meanwhile_is_left_as_it_is(cluster, site):
    web = add_web(cluster, **PLUGGABLE)
    cluster.faults.call("PUT", "100/config", lambda: cluster.faults.call("GET", "/resources", leave))

    def leave():
        cluster.move_by_hand(100, "pve2")

    assert "it is on pve2" in resize(site, 4, 8, fails="vm_changed")["msg"]
    assert (size_of(web), leftovers(cluster)) == ((2, 4), [])


def test_an_edit_in_between_is_kept(cluster, site):
    web = add_web(cluster, **PLUGGABLE)
    cluster.faults.call("POST", "/config", lambda: web.config.update(balloon=4096))

    resize(site, 2, 2)

    assert (size_of(web), web.config["balloon"]) == ((2, 2), 2048)


@pytest.mark.parametrize(
    ("config", "method", "path", "skip", "after_effect"),
    [
        (PLUGGABLE, "POST", "/config", 0, True),
        ({}, "PUT", "/config", 1, True),
        ({}, "PUT", "/config", 1, False),
        ({}, "POST", "/shutdown", 0, True),
        ({}, "POST", "/start", 0, True),
    ],
)
def test_a_lost_reply_is_resolved_in_the_same_run(cluster, site, config, method, path, skip, after_effect):
    web = add_web(cluster, **config)
    cluster.faults.drop(method, path, skip=skip, after_effect=after_effect)

    resize(site, 4, 8, allow="restart")

    assert (size_of(web), web.running, web.stops, leftovers(cluster)) == ((4, 8), True, 0 if config else 1, [])


def crowd(cluster, tags="berth.move.auto"):
    mark(cluster.add_vm(101, "other", "pve1", memory=120 * 1024), tags)


# What to build, what to ask for first, and the consents.
SCENES = {
    "live": (lambda cluster: add_web(cluster, **PLUGGABLE), None, []),
    "pending": (add_web, None, []),
    "pending anew": (add_web, (8, 32), []),
    "pending withdrawn": (lambda cluster: add_web(cluster, cores=4, memory=16384), (8, 32), []),
    "pending overtaken": (lambda cluster: add_web(cluster, cores=8, vcpus=2, memory=16384, hotplug="cpu"), (2, 32), []),
    "restart": (add_web, None, ["restart"]),
    "restart under HA": (lambda cluster: (add_web(cluster), cluster.add_ha(100)), None, ["restart"]),
    "a neighbour moves": (lambda cluster: (add_web(cluster, **PLUGGABLE), crowd(cluster)), None, []),
    "it moves": (
        lambda cluster: (add_web(cluster, f"{OPTED_IN};berth.move.auto"), crowd(cluster, "berth.move.never")),
        None,
        ["restart"],
    ),
}


@contextmanager
def staged(scene, version):
    """Each server ends with its case, since a running one keeps a core busy."""
    build, earlier, _ = SCENES[scene]
    cluster = quick_site(version)
    build(cluster)
    with Server(cluster) as server:
        site = Site({"provider": "proxmox", "api_url": server.url, "api_token": cluster.token})
        if earlier:
            resize(site, *earlier)
        yield cluster, site
    assert not schema.available() or schema.violations(cluster.writes, version) == []


def order_trouble(cluster, writes, dies):
    """After so many writes, either none has any effect or the next one's reply is lost."""
    seen = count()

    def strike(method):
        if next(seen) != writes:
            return
        for each in WRITES if dies else ():
            cluster.faults.reply(each, "", text="the run is dead", times=None)
        if not dies:
            cluster.faults.drop(method, "", after_effect=True)

    for method in WRITES:
        cluster.faults.call(method, "", lambda method=method: strike(method), times=None)


def recover(cluster):
    """Also spares the next run the minute that it would watch the dead lease for."""
    cluster.faults.clear()
    for name, pool in cluster.pools.items():
        if "lease" in name:
            pool.comment = json.dumps({**json.loads(pool.comment), "lifetime": 0})


def outcome(cluster):
    cluster.settle()
    web = cluster.guest("web")
    stopped = [guest.name for guest in cluster.guests.values() if not (guest.running or guest.is_template)]
    return size_of(web.after_restart()), stopped, size_of(web), web.node, web.stops, leftovers(cluster)


@pytest.mark.sweep
@pytest.mark.parametrize("scene", SCENES)
def test_a_rerun_finishes_a_resize_that_was_cut_short_at_any_write(scene):
    options = {"metrics": wanting(4, 16), "allow": SCENES[scene][2], "concurrency": 1}
    with staged(scene, 9) as (cluster, site):
        before = len(cluster.writes)
        pending = site.call("vm_autoscale", **options)["pending"]
        expected = outcome(cluster)
    assert expected[:2] == ((4, 16), [])
    assert leftovers(cluster) == ["berth.resizing_to.cpu-4_memory-16g"] * len(pending)
    sent = [str(write.params) for write in cluster.writes[before:]]
    cases = sample([(writes, dies) for writes in range(len(sent)) for dies in (True, False)], quick=1, seed=len(scene))
    if SCENES[scene][1]:  # the moment at which the mark and the pending size disagree
        cases.append((next(count for count, params in enumerate(sent, 1) if "resizing_to" in params), True))

    for writes, dies in cases:
        with staged(scene, 8 + writes % 2) as (cluster, site):
            order_trouble(cluster, writes, dies)
            call("vm_autoscale", **site.connection, **options)
            recover(cluster)

            site.call("vm_autoscale", **options)

            case = f"{'died' if dies else 'lost a reply'} after {writes} writes"
            assert outcome(cluster) == expected, case
            assert max(cluster.peak_memory.values()) <= 128 * 1024, case
            assert not site.call("vm_autoscale", **options)["changed"], case
