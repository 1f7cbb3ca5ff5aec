"""A backup, a snapshot or a replication is waited for, while the other moves go on."""

import pytest

from lab.proxmox.sites import empty_site
from support.modules import Site

PVE1 = {"berth_hosts": "pve1", "berth_wait_timeout": 300, "berth_concurrency": 1}


@pytest.fixture
def site():
    cluster = empty_site(task_seconds=0.005)
    for vmid in (101, 102, 103):
        cluster.add_vm(vmid, f"web-{vmid}", "pve1")
    cluster.add_vm(110, "other", "pve2")
    return cluster


@pytest.fixture(params=["whole", "with hooks"])
def hooks(request, player):
    return player.hooks("before_move", "after_move") if request.param == "with hooks" else {}


def moved(site):
    return [migration.vmid for migration in site.migrations]


def on_pve1(site):
    return [guest.vmid for guest in site.guests.values() if guest.node == "pve1" and not guest.is_template]


@pytest.mark.parametrize("lock", ["backup", "snapshot", "snapshot-delete", "rollback"])
def test_a_locked_vm_goes_last(player, site, hooks, lock):
    site.lock_guest(101, lock, seconds=200)

    run = player.run("drain", **PVE1, **hooks)

    assert (moved(site), run.facts["berth_drain_result"]["complete"]) == ([102, 103, 101], True)
    assert [call[-3:] for call in run.hook_calls[::2]] == (["102", "103", "101"] if hooks else [])


def test_the_lease_is_free_during_the_wait(player, site, clock, monkeypatch):
    site.lock_guest(101, seconds=200)
    held, sleep = [], clock.sleep

    def watching(seconds, check):
        if seconds >= 5:
            held.append(any('"released": false' in pool.comment for pool in site.pools.values()))
        sleep(seconds, check)

    monkeypatch.setattr(clock, "sleep", watching)
    player.run("drain", **PVE1)

    assert set(held) == {False}


@pytest.mark.parametrize(
    ("method", "path"),
    [("GET", "/102/migrate"), ("POST", "/101/migrate"), ("PUT", "/102/config"), ("POST", "/102/migrate")],
    ids=["as it is inspected", "after the plan", "before its mark", "before its move"],
)
@pytest.mark.parametrize("under_ha", [False, True], ids=["plain", "HA"])
def test_a_lock_may_come_at_any_moment(player, site, hooks, method, path, under_ha):
    if under_ha:
        site.add_ha(102)
    site.faults.call(method, path, lambda: site.lock_guest(102, seconds=60))

    player.run("drain", **PVE1, **hooks)

    assert on_pve1(site) == []


@pytest.mark.parametrize("path", ["/120/status/shutdown", "/120/status/start", "/120/config"])
def test_a_stop_and_a_start_wait_too(player, site, path):
    site.add_vm(120, "gpu", "pve1", hostpci0="0000:01:00.0")
    site.faults.call("PUT" if path.endswith("config") else "POST", path, lambda: site.lock_guest(120, seconds=60))

    player.run("drain", **PVE1, berth_allow="shutdown")
    assert not site.guest("gpu").running
    player.run("restore", **PVE1)

    assert site.guest("gpu").running


def test_a_lock_that_outlasts_the_wait_blocks_only_its_own_vm(player, site, hooks):
    site.lock_guest(101)

    run = player.run("drain", fails="blocked", **PVE1, **hooks)

    assert (on_pve1(site), "locked (backup)" in run.text) == ([101], True)
    assert Site(player.connection).call("owed_hooks")["owed"] == []


def test_a_vm_whose_lock_outlasts_the_wait_stays_away_and_the_restore_warns(player, site, hooks):
    player.run("drain", **PVE1)
    site.lock_guest(101)

    run = player.run("restore", **PVE1, **hooks)

    assert (on_pve1(site), "A later restore tries again" in "".join(run.warnings)) == ([102, 103], True)


def test_one_restore_brings_back_a_vm_that_was_locked(player, site, hooks):
    player.run("drain", **PVE1)
    site.lock_guest(101, seconds=200)

    player.run("restore", **PVE1, **hooks)

    assert on_pve1(site) == [101, 102, 103]


def test_a_sync_holds_up_no_other_move(player, site):
    site.add_storage("tank", shared=False, kind="zfspool")
    site.add_vm(100, "a-replicated", "pve1", storage="tank")
    job = site.add_replication(100, "pve2")
    job.syncing = True
    site.faults.call("POST", "/103/migrate", lambda: setattr(job, "syncing", False))

    player.run("drain", **PVE1)

    assert moved(site) == [101, 102, 103, 100]


def test_a_stopped_vm_that_stays_keeps_its_host_until_its_backup_has_ended(player, site):
    site.add_vm(120, "gpu", "pve1", running=False, hostpci0="0000:01:00.0")
    site.lock_guest(120, seconds=200)

    player.run("drain", **PVE1, berth_allow="shutdown")

    assert "lock" not in site.guest("gpu").config


def test_a_locked_vm_that_could_not_move_anyway_blocks_at_once(player, site, clock):
    site.add_vm(120, "gpu", "pve1", hostpci0="0000:01:00.0")
    site.lock_guest(120)

    run = player.run("drain", fails="blocked", **PVE1)

    assert ("hostpci0" in run.text, site.writes, clock.now() < 10) == (True, [], True)


def test_only_the_waves_own_hosts_hold_it_up(player, site):
    site.lock_guest(110)
    patched = []
    tasks = player.hooks(maintenance_tasks=lambda call: patched.append(call["host"]))

    player.run("rolling_maintenance", fails="blocked", **PVE1 | {"berth_hosts": "pve1,pve2"}, **tasks)

    assert patched == ["pve1"]
