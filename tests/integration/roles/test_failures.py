"""A failure stops new harm, and never the steps that bring service back."""

import pytest

from lab.proxmox.sites import empty_site
from support.modules import Site
from support.roles import failing

PVE1 = {"berth_hosts": "pve1", "berth_allow": "shutdown"}
ORDERS = {101: "order=3", 102: "1,up=30", 103: None, 104: "order=2"}


@pytest.fixture
def site():
    """Twelve VMs that a drain must stop, and one that moves."""
    cluster = empty_site(task_seconds=0.005)
    for vmid in range(101, 113):
        cluster.add_vm(vmid, f"gpu-{vmid}", "pve1", hostpci0=f"0000:{vmid - 100:02}:00.0", startup=ORDERS.get(vmid))
    cluster.add_vm(120, "web", "pve1")
    return cluster


@pytest.fixture(params=["whole", "with hooks"])
def hooks(request, player):
    return player.hooks("before_move", "after_move") if request.param == "with hooks" else {}


def down(site):
    return [guest.vmid for guest in site.guests.values() if not (guest.running or guest.is_template)]


def switched(site, kind):
    return [task.vmid for task in site.tasks.by_upid.values() if task.type == kind]


@pytest.mark.parametrize("vmid", [102, 107], ids=["the first in order", "one without an order"])
def test_one_vm_that_will_not_start_keeps_no_other_down(player, site, hooks, vmid):
    player.run("drain", **PVE1)
    site.faults.fail_task("qmstart", vmid, log="no such device", times=None)

    run = player.run("restore", fails="task_failed", berth_concurrency=1, **PVE1, **hooks)

    assert (down(site), "no such device" in run.text) == ([vmid], True)
    assert site.guest("web").node != "pve1"


def test_guests_stop_and_start_in_their_startup_order(player, site, hooks, clock):
    player.run("drain", **PVE1, **hooks)
    player.run("restore", **PVE1, **hooks)

    assert (switched(site, "qmshutdown")[-3:], switched(site, "qmstart")[:3]) == ([101, 104, 102], [102, 104, 101])
    assert clock.pauses.count(30) == 1


@pytest.mark.parametrize("hook", ["before_move", "after_move"])
def test_a_failing_hook_keeps_no_other_vm_down(player, site, hook):
    player.run("drain", **PVE1)
    hooks = player.hooks(**{hook: lambda call: failing(call) if call["vm"]["id"] == "102" else None})

    player.run("restore", fails="hook_failed", **PVE1, **hooks)

    assert down(site) == ([102] if hook == "before_move" else [])


def test_a_vm_that_is_blocked_keeps_no_other_down(player, site, hooks):
    player.run("drain", **PVE1)
    site.guests[104].config["lock"] = "create"

    run = player.run("restore", fails="blocked", **PVE1, **hooks)

    assert (down(site), "gpu-104: cannot be started" in run.text) == ([104], True)


def test_a_start_that_is_locked_is_waited_for_after_another_has_failed(player, site, hooks):
    player.run("drain", **PVE1)
    site.faults.fail_task("qmstart", 102, times=None)
    site.lock_guest(104, seconds=120)

    player.run("restore", fails="task_failed", **PVE1, **hooks)

    assert down(site) == [102]


def test_a_restart_that_an_earlier_run_left_and_that_fails_keeps_no_other_vm_down(player, site, hooks):
    player.run("drain", **PVE1)
    site.add_mapping("pci", "gpu", list(site.nodes))
    site.add_vm(200, "mapped", "pve1", hostpci0="mapping=gpu")
    site.faults.fail_task("qmstart", 200, times=None)
    site.faults.fail_task("qmigrate", 200, times=None, skip=1)  # so that it cannot go back
    Site(player.connection).drain("pve1", allow=["restart", "shutdown"], fails="task_failed")

    player.run("restore", fails="task_failed", **PVE1, **hooks)

    assert down(site) == [200]


def test_a_failed_stop_stops_no_further_vm(player, site):
    site.faults.fail_task("qmshutdown", 101)

    player.run("drain", fails="task_failed", **PVE1)

    assert (site.guests[104].running, site.guests[102].running) == (True, True)
