"""The decisions of the roles `provision` and `rebalance` on Proxmox."""

import json

from ansible_collections.berth.placement.plugins.plugin_utils._roles.provision import groups_of
from support.modules import entry

VMS = [entry("cp", count=2, control_plane="prod"), entry("bastion")]
AUTO = {"vm_overrides": [{"name": "*", "move": "auto"}]}


def test_check_mode_publishes_a_plan_that_a_later_run_applies(player, site):
    preview = player.run("provision", check=True, berth_vms=VMS)

    assert (preview.changed, preview.new_hosts, site.writes) == (1, [], [])

    # A fresh plan would not choose this host, so only the saved one can send the VM there.
    plan = preview.stats["berth_plan"]
    create = next(step for step in plan["steps"] if step["vm"] == "bastion")
    create["host"] = "pve2" if create["host"] == "pve1" else "pve1"
    applied = player.run("provision", berth_vms=VMS, berth_plan=json.dumps(plan))

    planned = {step["vm"]: step["host"] for step in plan["steps"]}
    assert planned == {name: site.guest(name).node for name in ("bastion", "cp-1", "cp-2")}
    assert planned == {host["name"]: host["host"] for host in applied.new_hosts}
    assert (applied.stats, applied.modules) == ({"berth_plan": {}}, ["vm", "cp_tag"])


def test_a_preview_plans_once_and_says_why_each_vm_goes_where_it_does(player):
    preview = player.run("provision", check=True, berth_vms=VMS)

    notes = {row.split()[2]: row.split(maxsplit=4)[4] for row in preview.text.splitlines() if "  create  " in row}
    spread = "by spread of control plane prod, then most room"
    assert (preview.modules[0], notes) == ("vm", {"bastion": "by most room", "cp-1": spread, "cp-2": spread})


def test_existing_members_are_marked_first_and_once(player):
    first, second = (player.run("provision", berth_vms=VMS, berth_control_planes='{"prod": ["db-1"]}') for _ in "12")

    assert (first.modules[0], first.changed, second.changed) == ("cp_tag", 2, 0)
    assert "pve3" not in {host["host"] for host in first.new_hosts if "control_plane_prod" in host["groups"]}


def test_advice_fails_the_role_before_a_member_is_marked(player, site):
    run = player.run(
        "provision",
        fails="no_fit",
        berth_vms=[entry("huge", memory="900GiB")],
        berth_control_planes={"prod": ["db-1"]},
        berth_host_offers=[{"name": "big", "cpu": 64, "memory": "1TiB"}],
    )

    assert ("add 1 host of shape big" in run.text, site.writes) == (True, [])


def test_a_groups_name_is_valid_as_a_variables():
    vm = {"groups": ["3-tier"], "control_plane": "prod.eu"}

    assert groups_of(vm, "new vms") == ["new_vms", "_3_tier", "control_plane_prod_eu"]


def test_a_surveys_answers_make_a_rebalancing_that_a_later_job_applies(player, site):
    answers = {"berth_goal": "rules", "berth_must_move": "app-1, db-1", "berth_max_moves": "2", "berth_watermark": ""}

    plan = player.run("rebalance", check=True, berth_policy=AUTO, **answers).stats["berth_plan"]
    assert ([step["vm"] for step in plan["steps"]], site.writes) == (["app-1", "db-1"], [])

    run = player.run("rebalance", berth_policy=AUTO, berth_plan=json.dumps(plan), **answers)
    assert [site.guest(step["vm"]).node for step in plan["steps"]] == [step["to"] for step in plan["steps"]]
    assert (run.stats, run.changed, run.facts["berth_rebalance_result"]["released_hosts"]) == (
        {"berth_plan": {}},
        1,
        [],
    )
