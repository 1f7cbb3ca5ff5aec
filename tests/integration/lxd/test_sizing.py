"""Resizing and rebalancing, on LXD's own metrics."""

import pytest
from integration.lxd.helpers import RESTART, VM, entry, every_flavour, exported, own_keys, records

from lab.lxd.model import MIB
from support.modules import blockers, moves

BOUNDS = {"min": {"cpu": 1, "memory": "1GiB"}, "max": {"cpu": 8, "memory": "12GiB"}}
POLICY = {"vm_overrides": [{"name": "app", "bounds": BOUNDS, "autoscale": {"shrink": True}, "move": "auto"}]}


def autoscale(site, figures=None, **options):
    return site.call("vm_autoscale", policy=POLICY, metrics={"app": figures} if figures else None, **options)


def size(lxd):
    config = lxd.instance("app").config
    return config["limits.cpu"], config["limits.memory"]


@every_flavour
def test_a_container_grows_live_on_its_metrics(lxd, site, clock):
    app = lxd.add_vm("app", "m1", 2, 1024)
    app.load, app.memory_used = 2.0, 1000 * MIB

    autoscale(site)

    assert (size(lxd), app.outages) == (("3", "2048MiB"), [])


def test_one_quiet_moment_shrinks_nothing_and_given_figures_do(lxd, site, clock):
    lxd.add_vm("app", "m1", 4, 4096)

    assert not autoscale(site)["changed"]
    autoscale(site, {"load": 0.1, "memory_used": "100MiB"})
    assert size(lxd) == ("1", "1024MiB")


def test_the_size_of_a_vms_process_does_not_make_it_grow(lxd, site, clock):
    app = lxd.add_vm("app", "m1", 1, 1024, type=VM)
    app.has_agent, app.memory_used = False, 1020 * MIB

    result = autoscale(site, **RESTART)

    assert (result["changed"], "agent" in result["warnings"][0]) == (False, True)


@pytest.mark.parametrize(("flavour", "outages"), [("5.21", ["shutdown"]), ("incus", [])])
def test_a_vms_memory_grows_by_a_restart_or_by_hotplug(lxd, site, clock, outages):
    root = {"root": {"type": "disk", "path": "/", "pool": "local", "size.state": "1GiB"}}
    app = lxd.add_vm("app", "m1", 1, 1024, stateful=True, devices=root)

    autoscale(site, {"load": 0.5, "memory_used": "1000MiB"}, **RESTART)

    assert (size(lxd), app.status, app.outages, own_keys(app)) == (("1", "2048MiB"), "Running", outages, [])
    assert exported(site)[1]["app"]["mobility"]["kind"] == "live"


def test_a_vm_that_does_not_start_with_its_new_size_gets_the_old_one(lxd, site, clock):
    lxd.add_vm("app", "m3", 1, 3072, type=VM)
    lxd.faults.fail_stage("start")

    autoscale(site, {"load": 0.5, "memory_used": "3000MiB"}, **RESTART, fails="task_failed")

    assert (size(lxd), lxd.where(), records(lxd)) == (("1", "3072MiB"), {"app": ("m3", "Running")}, [])


@every_flavour
def test_it_moves_to_grow(lxd, site, clock):
    lxd.add_vm("app", "m3", 1, 3072, type=VM)

    autoscale(site, {"load": 0.5, "memory_used": "3000MiB"}, **RESTART)

    assert (size(lxd), lxd.where()) == (("1", "4096MiB"), {"app": ("m1", "Running")})


@pytest.mark.parametrize("cores", [None, "0-1"])
def test_no_limit_is_made_up_and_no_pinning_undone(lxd, site, clock, cores):
    lxd.add_vm("app", "m1", cores, 1024)

    result = autoscale(site, {"load": 4, "memory_used": "1000MiB"})

    assert (result["changed"], "limits.cpu" in result["summary"]) == (False, True), blockers(result)


def test_a_rebalance_goes_by_measured_load(lxd, site, clock):
    for name, host, load in (("a", "m2", 1.9), ("b", "m2", 1.9), ("c", "m1", 0), ("d", "m1", 0), ("e", "m3", 0)):
        lxd.add_vm(name, host, 2, 512, stateful=True).load = load
    policy = {"vm_overrides": [{"name": "*", "move": "auto"}]}

    result = site.call("rebalance", policy=policy)

    assert {lxd.where()[name][0] for name in moves(result)} == {"m1"}
    assert set(moves(result)) & {"a", "b"}
    assert not site.call("rebalance", policy=policy)["changed"]


@pytest.mark.parametrize(("flavour", "host"), [("5.21", "m2"), ("5.0.2", "m1")])
def test_a_new_instance_keeps_off_a_member_whose_load_average_is_high_and_nothing_is_waited_for(lxd, site, clock, host):
    lxd.add_vm("busy", "m1", 8).load = 7.5

    assert (site.select(entry("web"))["placements"], clock.pauses) == ({"web": host}, [])
