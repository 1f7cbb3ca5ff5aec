"""Draining and restoring: what moves how, and what is left when a move fails."""

import pytest
from integration.lxd.helpers import RESTART, VM, copying, entry, every_flavour, exported, own_keys, records

from support.modules import blockers, moves

HOST_PATH = {"data": {"type": "disk", "path": "/srv", "source": "/srv"}}
BY_MAAS = {"security.secureboot": "false", "limits.memory.hugepages": "false", "limits.memory": "2147483648"}
INSTANCE_ID = "volatile.cloud-init.instance-id"


@every_flavour
def test_a_drain_and_a_restore_leave_all_as_it_was(lxd, site, flavour):
    lxd.add_project("shop")
    lxd.edit_host("m1", config={"scheduler.instance": "all", "user.rack": "7"}, failure_domain="east")
    lxd.add_vm("ct", "m1", project="shop", config={"volatile.cluster.group": "default"})
    lxd.add_vm("vm", "m1", stateful=True)
    lxd.add_vm("off", "m1", running=False)
    before = lxd.where(), lxd.host("m1"), dict(lxd.instance("ct", "shop").config)

    drained = site.drain("m1", **RESTART)

    live = "restart" if flavour == "5.0.2" else "live"
    assert {name: mode for name, (_, mode) in moves(drained).items()} == {"ct": "restart", "vm": live, "off": "offline"}
    assert (lxd.instances_on("m1"), lxd.host("m1")["config"]["scheduler.instance"]) == ([], "manual")
    assert not site.drain("m1", **RESTART)["changed"]
    site.restore("m1")
    ct = lxd.instance("ct", "shop")
    assert (lxd.where(), lxd.host("m1"), records(lxd), own_keys(ct)) == (*before[:2], [], [])
    assert [ct.config[key] for key in (INSTANCE_ID, "volatile.cluster.group")] == [before[2][INSTANCE_ID], "default"]
    assert (set(ct.outages), bool(lxd.instance("vm").outages)) == ({"shutdown"}, flavour == "5.0.2")


def test_lxd_keeps_off_a_member_until_its_last_cordon_is_lifted(lxd, site):
    site.cordon("m1", owner="a")
    site.cordon("m1", owner="b")
    site.restore("m1", owner="a")
    between = dict(lxd.host("m1")["config"])
    lxd.edit_host("m1", config={})
    mended = site.cordon("m1", owner="b")["changed"]
    site.restore("m1", owner="b")

    assert (between["scheduler.instance"], mended, lxd.host("m1")["config"]) == ("manual", True, {})


def test_an_evacuation_is_a_cordon_that_berth_does_not_lift(lxd, site):
    lxd.api.do("POST", "cluster/members/m1/state", {"action": "evacuate"})

    site.provision(entry("web"))

    assert lxd.where()["web"][0] == "m2"
    assert "stays cordoned by 'lxd-evacuate'" in site.restore("m1")["warnings"][0]
    assert blockers(site.drain("m2", **RESTART, fails="blocked")) == {"m2": "quorum"}


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"devices": HOST_PATH}, "local_path"),
        ({"devices": {"gpu": {"type": "gpu"}}}, "passthrough"),
        ({"devices": {"www": {"type": "proxy", "listen": "tcp:0.0.0.0:80", "connect": "tcp:127.0.0.1:80"}}}, "proxy"),
        ({"devices": {"data": {"type": "disk", "path": "/srv", "pool": "local", "source": "data"}}}, "local_volume"),
        ({"config": {"limits.memory": "10%"}}, "relative_size"),
        ({"config": {"limits.cpu": "6-7"}}, "host_cpu"),
        ({"devices": {"eth0": {"type": "nic", "nictype": "bridged", "parent": "br1"}}}, "network"),
    ],
)
def test_what_is_tied_to_its_host_blocks_or_is_stopped(lxd, site, options, reason):
    lxd.add_network("br1", managed=False, hosts=["m1"])
    lxd.pools["local"].volumes["data"] = "m1"
    web = lxd.add_vm("web", "m1", **options)

    assert blockers(site.drain("m1", **RESTART, fails="blocked")) == {"web": reason}
    site.drain("m1", allow=["restart", "shutdown"])
    assert (web.location, web.status, web.outages) == ("m1", "Stopped", ["shutdown"])


def test_backups_are_seen_before_it_is_stopped(lxd, site):
    lxd.add_vm("web", "m1").backups.append("nightly")

    assert blockers(site.drain("m1", **RESTART, fails="blocked")) == {"web": "backups"}


def test_cluster_evacuate_is_followed(lxd, site):
    lxd.add_vm("stays", "m1", config={"cluster.evacuate": "stop"})
    lxd.add_vm("vouched", "m1", config={"cluster.evacuate": "migrate"}, devices=HOST_PATH)
    lxd.add_vm("cold", "m1", config={"cluster.evacuate": "migrate"}, stateful=True)

    assert blockers(site.drain("m1", fails="blocked")) == {"cold": "needs_restart", "vouched": "needs_restart"}
    site.drain("m1", **RESTART)
    assert [(one.name, one.status) for one in lxd.instances_on("m1")] == [("stays", "Stopped")]


@pytest.mark.parametrize("options", [{}, {"stateful": True}, {"config": {"cluster.evacuate": "stop"}}])
def test_an_ephemeral_instance_is_never_stopped(lxd, site, options):
    web = lxd.add_vm("web", "m1", ephemeral=True, **options)

    result = site.drain("m1", allow=["restart", "shutdown"], all_or_nothing=False)

    assert ("ephemeral" in result["summary"], lxd.where(), web.outages) == (True, {"web": ("m1", "Running")}, [])


def test_nor_is_one_that_became_ephemeral_after_the_plan(lxd, site):
    web = lxd.add_vm("web", "m1")
    lxd.faults.call("PUT", "/cluster/members/m1", lambda: setattr(web, "ephemeral", True))

    site.drain("m1", **RESTART, fails="vm_changed")

    assert lxd.where() == {"web": ("m1", "Running")}


def test_what_maas_manages_never_moves(lxd, site):
    lxd.add_project("maas", description="Project managed by MAAS")
    lxd.add_vm("by-project", "m1", project="maas", stateful=True)
    del lxd.add_vm("composed", "m1", type=VM, config=BY_MAAS, running=False).config["volatile.base_image"]
    lxd.add_vm("beside-it", "m1", stateful=True)
    lxd.add_vm("freed", "m1", project="maas", stateful=True, config={"user.berth.left_maas": "true"})
    lxd.add_vm("container", "m1")

    found = blockers(site.drain("m1", **RESTART, fails="blocked"))

    assert found == dict.fromkeys(("by-project", "composed", "beside-it"), "managed_by_maas")


def test_a_shared_pool_needs_no_room_for_state(lxd, site):
    lxd.add_pool("ceph", "ceph")
    root = {"root": {"type": "disk", "path": "/", "pool": "ceph"}}
    lxd.add_vm("vm", "m1", type=VM, config={"migration.stateful": "true"}, devices=root)

    assert moves(site.drain("m1")) == {"vm": ("m2", "live")}


@every_flavour
@pytest.mark.parametrize("stage", ["copy", "start"])
def test_after_a_failure_it_runs_where_it_was(lxd, site, stage):
    lxd.add_vm("web", "m1")
    lxd.faults.fail_stage(stage)

    assert "no space left" in site.drain("m1", **RESTART, fails="task_failed")["msg"]
    assert (lxd.where(), own_keys(lxd.instance("web")), len(records(lxd))) == ({"web": ("m1", "Running")}, [], 1)


def test_a_guest_that_ignores_its_shutdown_is_not_forced(lxd, site, clock):
    web = lxd.add_vm("web", "m1")
    web.ignores_shutdown = True

    site.drain("m1", **RESTART, fails="task_failed")

    assert (lxd.where(), web.outages) == ({"web": ("m1", "Running")}, [])


@every_flavour
@pytest.mark.parametrize("stage", ["stop", "copy", "start"])
def test_a_rerun_waits_for_the_operation_that_a_run_left(lxd, site, clock, stage):
    lxd.add_vm("web", "m1")
    gate = lxd.faults.hold_stage(stage)
    site.drain("m1", **RESTART, wait_timeout=20, fails="timeout")
    lxd.faults.call("GET", r"/operations\?", gate.release, skip=6)

    site.drain("m1", **RESTART)

    assert (lxd.where(), own_keys(lxd.instance("web")), len(records(lxd))) == ({"web": ("m2", "Running")}, ["marks"], 1)


@copying
@pytest.mark.parametrize("stage", ["delete-original", "rename-twin"])
def test_an_instance_and_its_twin_are_one_vm(lxd, site, clock, stage):
    lxd.add_vm("web", "m1")
    lxd.faults.hold_stage(stage)
    site.drain("m1", **RESTART, wait_timeout=20, fails="timeout")

    _, vms = exported(site)

    assert any(name.startswith("lxd-move-of-") for name in lxd.where())
    assert [(vm["id"], vm["mobility"]["obstacle"]["reason"]) for vm in vms.values()] == [("default/web", "migrating")]


@copying
@pytest.mark.parametrize("rerun", [False, True])
def test_a_twin_that_is_left_alone_gets_its_name(lxd, site, clock, rerun):
    identity = lxd.add_vm("web", "m1").config[INSTANCE_ID]
    if rerun:
        gate = lxd.faults.hold_stage("rename-twin")
        site.drain("m1", **RESTART, wait_timeout=20, fails="timeout")
        lxd.kill("m1")
        lxd.revive()
        gate.release()
    else:
        lxd.faults.fail_stage("rename-twin")

    site.drain("m1", **RESTART)

    assert (lxd.where(), lxd.instance("web").config[INSTANCE_ID]) == ({"web": ("m2", "Running")}, identity)


@copying
def test_neither_half_of_a_failed_move_is_deleted(lxd, site):
    lxd.add_vm("web", "m1")
    lxd.faults.fail_stage("delete-original")
    site.drain("m1", **RESTART, fails="task_failed")

    assert blockers(site.drain("m1", **RESTART, fails="blocked")) == {"web": "twin"}
    assert (len(lxd.where()), lxd.where()["web"]) == (2, ("m1", "Running"))


@pytest.mark.parametrize(("flavour", "blocked"), [("5.0.2", {"web": "protected"}), ("5.21", {})])
def test_protection_stops_only_a_move_by_copying(lxd, site, blocked):
    lxd.add_vm("web", "m1", config={"security.protection.delete": "true"})

    assert blockers(site.drain("m1", **RESTART, all_or_nothing=False)) == blocked
