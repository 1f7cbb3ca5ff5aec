"""The decisions of the role `rolling_maintenance`."""

import json

import pytest

from support.modules import Site
from support.roles import failing

ROLE = "rolling_maintenance"
CONSENTS = ["restart", "shutdown"]


def cordons(site):
    records = (json.loads(pool.comment) for name, pool in site.pools.items() if name.startswith("berth/cordon-"))
    return sorted((record["host"], record["owner"]) for record in records)


def hooks(player, done=(), answer=True, tasks=lambda _: None):
    # It says nothing of the other hosts, which must not inherit the answer.
    def check(call):
        return {"berth_host_done": answer} if call["host"] in done else None

    return player.hooks(maintenance_tasks=tasks, done_check=check) | {"berth_allow": CONSENTS}


def maintained(run):
    return [call.split()[1] for call in run.hook_calls if call.startswith("maintenance_tasks")]


@pytest.mark.parametrize(("noout", "changes"), [(False, 2), (True, 3)])
def test_a_wave_counts_its_drain_its_restore_and_noout(player, site, noout, changes):
    flags = []
    variables = player.hooks(maintenance_tasks=lambda _: flags.append(set(site.ceph.flags)))

    run = player.run(ROLE, berth_hosts="pve3", berth_ceph_noout=noout, **variables)

    assert (run.changed, flags, site.ceph.flags) == (changes, [{"noout"} if noout else set()], set())
    wanted = {"waves": [["pve3"]], "resumed": [], "skipped": [], "offline": []}
    assert {key: run.facts["berth_rolling_result"][key] for key in wanted} == wanted
    assert [run.facts[f"berth_{role}_result"]["complete"] for role in ("drain", "restore")] == [True, True]


def test_hooks_and_ha_take_their_turns_inside_a_wave(player, site):
    player.hosts, modes = {"pve3": {}}, []
    tasks = player.hooks(maintenance_tasks=lambda _: modes.append(set(site.ha.maintenance)))

    run = player.run(ROLE, berth_hosts="pve3", berth_ha_maintenance=True, **player.hooks(), **tasks)

    move = ["before_move pve3 db-1", "after_move pve3 db-1"]
    assert run.hook_calls == ["before_drain pve3", *move, "maintenance_tasks pve3", *move, "after_restore pve3"]
    assert (modes, site.ha.maintenance) == ([{"pve3"}], set())


def test_a_failure_leaves_its_wave_drained_and_a_rerun_starts_there(player, site):
    variables = {"berth_hosts": "pve1,pve2", "berth_ceph_noout": "true"}
    player.run(ROLE, fails="hook", **variables, **hooks(player, done=["pve1"], tasks=failing))

    assert (cordons(site), site.ceph.flags) == ([("pve2", "rolling")], {"noout"})

    # The node is down and Ceph degraded, until the tasks put that right.
    site.set_online("pve2", False)
    repair = hooks(player, tasks=lambda call: site.set_online(call["host"], True) and None)
    run = player.run(ROLE, berth_hosts="pve3", **repair)

    assert (maintained(run), run.facts["berth_rolling_result"]["resumed"]) == (["pve2", "pve3"], ["pve2"])
    assert (cordons(site), site.ceph.flags, site.guest("app-2").node) == ([], set(), "pve2")


def test_hosts_that_are_done_are_only_restored(player, site):
    modules = Site(player.connection)
    modules.drain("pve1", owner="rolling", allow=CONSENTS)
    site.faults.fail_task("qmstart", vmid=110)
    modules.restore("pve1", owner="rolling", fails="task_failed")
    modules.drain("pve3", owner="rolling", allow=CONSENTS)
    modules.cordon("pve2")
    modules.call("site_health", owner="rolling", noout=True)
    mistyped = {"vm_overrides": [{"tag": "databse", "move": "never"}]}  # which must not keep service away

    run = player.run(ROLE, berth_policy=mistyped, **hooks(player, done=["pve1", "pve2", "pve3"]))

    assert (maintained(run), cordons(site), site.ceph.flags) == ([], [("pve2", "manual")], set())
    assert (site.guest("gpu-1").running, site.guest("db-1").node) == (True, "pve3")


@pytest.mark.parametrize(("answer", "is_done"), [(" Yes\n", True), (1, True), ("unknown", False), ([1], False)])
def test_only_a_clear_yes_skips_a_host(player, answer, is_done):
    run = player.run(ROLE, berth_hosts="pve3", **hooks(player, done=["pve3"], answer=answer))

    assert maintained(run) == ([] if is_done else ["pve3"])


def test_no_task_runs_on_a_host_that_is_not_empty(player, site):
    def add_a_guest(_):
        site.add_vm(130, "late", "pve3", hostpci0="0000:01:00.0")

    variables = player.hooks("maintenance_tasks", before_drain=add_a_guest) | {"berth_all_or_nothing": False}

    run = player.run(ROLE, fails="blocked", berth_hosts="pve3", **variables)

    assert ("Why: late: it uses a device" in run.text, maintained(run), site.migrations) == (True, [], [])


def test_check_mode_shows_the_waves_and_runs_no_hook(player, site):
    site.ceph.warnings = {"SLOW_OPS": "slow"}

    run = player.run(ROLE, check=True, berth_ceph_noout=True, **hooks(player))

    wanted = ("pve1", "pve2", "pve3", "Would wait for Ceph's SLOW_OPS", "berth_done_check does not run")
    assert [text for text in wanted if text not in run.text] == []
    assert (run.hook_calls, site.writes) == ([], [])


@pytest.mark.parametrize(
    ("given", "hosts"),
    [
        ("", ["pve1", "pve2", "pve3"]),
        (None, ["pve1", "pve2", "pve3"]),
        ([], []),
        (" pve2,\npve3 , pve2", ["pve2", "pve3"]),
        (' ["pve2"]', ["pve2"]),
        ([["pve2"], "pve1,pve3"], ["pve1", "pve2", "pve3"]),
    ],
)
def test_no_answer_means_every_host_and_an_empty_list_none(player, given, hosts):
    run = player.run(ROLE, check=True, berth_hosts=given, berth_allow=CONSENTS)

    assert sorted(host for wave in run.facts["berth_rolling_result"]["waves"] for host in wave) == hosts


def test_an_offline_host_is_left_out(player, site):
    site.add_node("pve4", cpus=16, memory_gib=128)
    site.set_online("pve4", False)

    run = player.run(ROLE, **hooks(player, done=["pve1", "pve2", "pve3"]))

    assert (run.facts["berth_rolling_result"]["offline"], run.lines[-1]) == (
        ["pve4"],
        "Not done: pve4 (1 of 4 hosts).",
    )


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        ({"berth_hosts": "pve9"}, "berth_hosts: no host is named pve9; there are pve1, pve2, pve3"),
        ({}, "berth_maintenance_tasks: missing"),
        ({"berth_release_hosts": "yes"}, "berth_release_hosts: must be false"),
    ],
)
def test_bad_input_is_refused_before_any_change(player, site, given, fault):
    assert (fault in player.run(ROLE, fails="invalid_input", **given).text, site.writes) == (True, [])
