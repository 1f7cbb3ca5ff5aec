"""How `berth_upgrade` fails under Ansible itself. The guide "Patch a cluster" has a night that goes well."""

import pytest

from lab.machines.machine import lacking

pytestmark = [pytest.mark.playbook, pytest.mark.release, pytest.mark.skipif(bool(lacking()), reason=str(lacking()))]

GIVEN = {"berth_upgrade": True, "berth_hosts": "pve3", "berth_stable_for": 0}


def test_a_host_that_is_out_of_reach_is_named_at_the_start(project, site):
    project.add_machines("pve3")["pve3"].write("off", "")

    run = project.run("rolling_maintenance", fails=True, **GIVEN)

    assert ("Why: pve3: Ansible cannot log in: No route to host" in run.output, site.writes) == (True, [])


def test_a_host_that_does_not_come_back_ends_the_night_with_the_table(project):
    pve3 = project.add_machines("pve3")["pve3"]
    pve3.write("run/reboot-required", "")
    pve3.write("sbin/shutdown", "#!/bin/sh\ntouch /off\n")

    run = project.run("rolling_maintenance", fails=True, berth_wait_timeout=8, **GIVEN)

    wanted = ("pve3  failed in its maintenance", "Why: pve3: its reboot failed", "Left: noout is set, for 'rolling'")
    assert [text for text in wanted if text not in run.output] == []


def test_a_failed_task_of_the_users_ends_it_with_the_table_and_reaches_their_rescue(project):
    tasks = project.write("patch.yml", [{"fail": {"msg": "no firmware"}}])
    told = {"debug": {"msg": "<{{ ansible_failed_result.msg }} {{ berth_rolling_result.hosts[0].outcome }}>"}}
    block = {"block": [{"import_role": {"name": "berth.placement.rolling_maintenance"}}], "rescue": [told]}
    play = {"hosts": "localhost", "gather_facts": False, "tasks": [block]}

    run = project.run([play], berth_hosts="pve3", berth_maintenance_tasks=tasks)

    assert ("Not done: pve3 (1 of 1 host)." in run.output, "<no firmware failed>" in run.output) == (True, True)
