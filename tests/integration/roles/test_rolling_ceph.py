"""A rolling run on Ceph, with real reboots. The lab's watcher must see no outage."""

import pytest

from lab.proxmox.sites import empty_site, racked_site
from support.modules import Site
from support.roles import failing

ROLE = "rolling_maintenance"
READING = ("Sys.Audit", "VM.Audit", "Datastore.Audit", "Pool.Audit", "SDN.Audit")
DRAINING = (*READING, "Pool.Allocate", "VM.Migrate", "VM.Config.Options")


def five_nodes():
    cluster = empty_site(nodes=5, task_seconds=0.005)
    cluster.add_ceph()
    return cluster


@pytest.fixture
def site(request):
    cluster = getattr(request, "param", five_nodes)()
    cluster.ceph.recovery_seconds = 5
    cluster.add_vm(100, "app-1", "pve1")
    yield cluster
    assert cluster.watcher.outages == []


def test_no_two_hosts_go_down_together_that_ceph_cannot_lose(player, site):
    tasks = player.hooks(maintenance_tasks=lambda call: site.reboot(call["host"], down_for=2))

    run = player.run(ROLE, berth_max_hosts=2, **tasks)

    assert run.facts["berth_rolling_result"]["waves"] == [[node] for node in site.nodes]


@pytest.mark.parametrize("site", [racked_site], indirect=True)
def test_ceph_recovers_and_is_asked_between_the_hosts_of_a_wave(player, site):
    seen = []

    def reboot(call):
        own = str(next(id for id, node in site.ceph.osds.items() if node == call["host"]))
        asked = {one.params["id"] for one in site.requests if one.path.endswith("cmd-safety")}
        seen.append((site.ceph.clean, own in asked, set(site.ceph.flags)))
        site.set_online(call["host"], False)
        site.set_online(call["host"], True)
        site.requests.clear()

    run = player.run(ROLE, berth_max_hosts=2, **player.hooks(maintenance_tasks=reboot))

    assert run.facts["berth_rolling_result"]["waves"] == list(site.ceph.racks.values())
    assert (seen, site.ceph.flags) == ([(True, True, {"noout"})] * 6, set())


@pytest.mark.parametrize("site", [racked_site], indirect=True)
def test_a_host_that_does_not_come_back_keeps_the_next_one_up(player, site):
    tasks = player.hooks(maintenance_tasks=lambda call: site.set_online(call["host"], False))

    run = player.run(ROLE, fails="unhealthy", berth_max_hosts=2, berth_wait_timeout=20, **tasks)

    assert run.hook_calls == ["maintenance_tasks pve1"]
    assert site.ceph.flags == {"noout"}


def test_a_wave_that_was_left_drained_is_taken_safely_whatever_it_holds(player, site):
    Site(player.connection).drain("pve1,pve2", owner="rolling")
    site.set_online("pve2", False)

    run = player.run(
        ROLE, berth_hosts=[], **player.hooks(maintenance_tasks=lambda call: site.reboot(call["host"], down_for=2))
    )

    assert run.hook_calls == ["maintenance_tasks pve2", "maintenance_tasks pve1"]


def test_a_daemon_that_is_down_at_the_start_is_waited_for(player, site):
    site.reboot("pve5", down_for=30)

    run = player.run(ROLE, berth_hosts="pve1", **player.hooks("maintenance_tasks"))

    assert run.hook_calls == ["maintenance_tasks pve1"]


@pytest.mark.parametrize(
    "trouble",
    [
        lambda site, modules: site.ceph.stopped.add("osd.8"),
        lambda site, modules: site.ceph.stopped.update({"mgr.pve2", "mgr.pve3"}),
        lambda site, modules: modules.drain("pve5", owner="hardware"),
    ],
    ids=["an OSD", "the standby managers", "another owner's drain"],
)
def test_what_goes_down_during_the_drain_keeps_the_host_up(player, site, trouble):
    hooks = player.hooks("maintenance_tasks", after_move=lambda _: trouble(site, Site(player.connection)) and None)

    run = player.run(ROLE, fails="unhealthy", berth_hosts="pve1", berth_wait_timeout=10, **hooks)

    assert (run.hook_calls, site.ceph.flags) == (["after_move pve1 app-1"], set())


@pytest.mark.parametrize("moves_before", [0, 1], ids=["drain", "restore"])
def test_a_drain_or_restore_that_fails_leaves_no_flag(player, site, moves_before):
    def fail_moves(_=None):
        site.faults.fail_task("qmigrate", times=None)

    tasks = player.hooks(maintenance_tasks=fail_moves)
    if not moves_before:
        fail_moves()

    run = player.run(ROLE, fails="task_failed", berth_hosts="pve1", **tasks)

    assert (len(run.hook_calls), site.ceph.flags) == (moves_before, set())


def test_tasks_that_fail_leave_the_flag_and_say_so_and_the_rerun_clears_it(player, site):
    run = player.run(ROLE, fails="hook", berth_hosts="pve1", **player.hooks(maintenance_tasks=failing))
    assert ("noout is set until pve1 is back" in run.text, site.ceph.flags) == (True, {"noout"})

    player.run(ROLE, berth_hosts="pve1", berth_ceph_noout=False, **player.hooks(maintenance_tasks=lambda _: None))
    assert site.ceph.flags == set()


def test_a_login_that_may_not_set_noout_goes_on_unless_the_flag_was_asked_for(player, site):
    player.connection["api_token"] = site.add_token("ops@pve!drain", {"/": DRAINING})
    variables = {"berth_hosts": "pve1", **player.hooks("maintenance_tasks")}

    player.run(ROLE, fails="missing_privileges", berth_ceph_noout=True, **variables)
    assert site.writes == []

    run = player.run(ROLE, **variables)
    assert run.hook_calls == ["maintenance_tasks pve1"]
    assert any("noout is not set" in one and "Sys.Modify on /" in one for one in run.warnings)


def test_a_mistyped_setting_is_refused(player, site):
    run = player.run(ROLE, fails="invalid_input", berth_ceph_noout="atuo", **player.hooks("maintenance_tasks"))

    assert ("berth_ceph_noout: 'atuo' is not accepted" in run.text, site.writes) == (True, [])
