"""Draining by replacement."""

import re

import pytest
from integration.maas.helpers import (
    HOST_1,
    HOST_2,
    HOST_3,
    PROD,
    add_made,
    add_member,
    entry,
    litter,
    marks,
    records,
    sent,
    steps,
)

from support.modules import blockers

WEB = entry("web")
REPLACE = {"allow": "replace", "vms": [WEB]}
CHECKED = {**REPLACE, "checks_readiness": True}


@pytest.fixture
def old(maas):
    return add_made(maas, "web", HOST_1)


def untouched(maas, old):
    writes = [request for request in maas.writes if old.system_id in request.path]
    return (old.system_id in maas.machines, old.status, old.power, writes) == (True, "Deployed", "on", [])


def built_and_unchecked(site):
    """Runs the stages up to the one after which a role would run the readiness tasks."""
    preview = site.drain(HOST_1, check=True, **CHECKED)
    for stage in preview["stages"][:2]:
        result = site.drain(HOST_1, plan=preview["plan"], only_steps=stage["steps"], **CHECKED)
    return preview, result


def test_the_replacement_has_a_suffix_and_keeps_the_name(maas, site, old):
    result = site.drain(HOST_1, **REPLACE)

    (new,) = maas.vms
    assert steps(result) == [("cordon", HOST_1), ("create", "web"), ("delete", "web")]
    assert re.fullmatch(r"web-r[0-9a-f]{4}", new.hostname)
    assert result["replacements"] == {
        "web": {"id": new.system_id, "hostname": new.hostname, "host": HOST_2, "addresses": new.ip_addresses}
    }
    site.restore(HOST_1)
    again = site.provision(WEB)
    assert (again["changed"], again["placements"], again["drift"]) == (False, {"web": HOST_2}, [])


def test_a_replacement_can_be_replaced_and_a_long_name_still_fits(maas, site):
    spec = entry("w" * 63)
    add_made(maas, spec["name"], HOST_1)

    site.drain(HOST_1, allow="replace", vms=[spec])
    site.drain(HOST_2, allow="replace", vms=[spec])

    (new,) = maas.vms
    assert (new.host, len(new.hostname), marks(maas, new)["name"], litter(maas)) == (HOST_3, 63, spec["name"], [])


def test_only_vms_with_an_entry_are_replaced(maas, site, old):
    add_made(maas, "legacy", HOST_1)

    assert blockers(site.drain(HOST_1, fails="blocked", **REPLACE)) == {"legacy": "needs_rebuild"}
    assert maas.writes == []


def test_a_stranger_is_replaced_only_once_it_is_adopted(maas, site):
    maas.add_vm("web", HOST_1)

    assert "state: adopted" in site.drain(HOST_1, fails="blocked", **REPLACE)["msg"]
    site.call("vm", state="adopted", vms=["web"])
    assert site.drain(HOST_1, **REPLACE)["replacements"]["web"]["host"] == HOST_2


def test_the_old_vms_rules_bind_its_replacement(maas, site):
    add_made(maas, "web", HOST_1, {"rules": {"anti_affinity": ["front"]}})
    add_made(maas, "proxy", HOST_2, {"rules": {"anti_affinity": ["front"]}})
    maas.add_vm("filler", HOST_3, memory=65536)

    assert site.drain(HOST_1, **REPLACE)["replacements"]["web"]["host"] == HOST_3


def test_without_room_nothing_is_begun(maas, site, old):
    for host in (HOST_2, HOST_3):
        maas.add_vm(f"on-{host}", host, cores=16)

    assert blockers(site.drain(HOST_1, fails="blocked", **REPLACE)) == {"web": "no_room"}
    assert maas.writes == []


@pytest.mark.parametrize("members", [1, 2, 3])
def test_members_go_one_at_a_time_and_none_before_its_replacement_is_up(maas, site, members):
    for number in range(1, members + 1):
        add_member(maas, f"cp-{number}", HOST_1)
    seen = []

    def look():
        seen.append((len(maas.vms), sum(vm.status == "Deployed" and vm.tags >= PROD for vm in maas.vms)))

    maas.faults.call("POST", "op=compose", look, times=None)
    maas.faults.call("DELETE", "machines/", look, times=None)
    site.drain(HOST_1, allow="replace", vms=[entry("cp", count=members, control_plane="prod")])

    assert seen == [(members, members), (members + 1, members + 1)] * members
    assert sorted(vm.host for vm in maas.vms) == sorted([HOST_2, HOST_3, HOST_2][:members])


def test_other_vms_are_replaced_side_by_side(maas, site):
    for number in (1, 2, 3):
        add_made(maas, f"web-{number}", HOST_1)

    site.drain(HOST_1, allow="replace", vms=[entry("web", count=3)])

    assert [request.op for request in maas.writes if request.op in ("compose", "deploy")][:3] == ["compose"] * 3


def test_a_failed_member_holds_back_the_next_even_on_another_host(maas, site):
    specs = {"allow": "replace", "vms": [entry("cp", count=3, control_plane="prod", not_hosts=HOST_2)]}
    for number, host in enumerate((HOST_1, HOST_1, HOST_2), 1):
        add_member(maas, f"cp-{number}", host)
    maas.faults.fail_stage("deploying")

    site.drain(HOST_1, fails="task_failed", **specs)

    assert blockers(site.drain(HOST_2, fails="blocked", **specs)) == {"cp-3": "quorum"}
    assert (len(sent(maas, "compose")), len(maas.vms)) == (1, 4)


@pytest.mark.parametrize("stage", ["composing", "commissioning", "deploying"])
def test_a_failed_replacement_leaves_the_old_vm_untouched_and_a_rerun_finishes(maas, site, old, stage):
    if stage == "composing":
        maas.faults.reply("POST", "op=compose", 503, "Unable to compose machine because: the hypervisor is busy")
    else:
        maas.faults.fail_stage(stage)

    site.drain(HOST_1, fails="unclear_reply" if stage == "composing" else "task_failed", **REPLACE)

    assert untouched(maas, old)
    assert [vm["id"] for vm in site.provision(WEB)["vms"]] == [old.system_id]
    site.drain(HOST_1, **REPLACE)
    assert ([vm.host for vm in maas.vms], litter(maas)) == ([HOST_2], [])


def test_deprovisioning_takes_both_halves_of_a_failed_replacement(maas, site, old):
    maas.faults.fail_stage("deploying")
    site.drain(HOST_1, fails="task_failed", **REPLACE)

    site.delete("web")

    assert (maas.vms, records(maas, "vm-")) == ([], [])


def test_stages_stop_between_the_new_vms_boot_and_the_old_ones_deletion(maas, site, old):
    preview, built = built_and_unchecked(site)

    assert [(stage["steps"], [vm["action"] for vm in stage["vms"]]) for stage in preview["stages"]] == [
        ([1], []),
        ([2], ["replace"]),
        ([3], []),
    ]
    new = maas.machines[built["replacements"]["web"]["id"]]
    assert (new.status, marks(maas, new)["awaits"], built["complete"]) == ("Deployed", "check", False)
    assert untouched(maas, old)
    assert site.drain(HOST_1, plan=preview["plan"], only_steps=[3], **CHECKED)["complete"]
    assert (maas.vms, "awaits" in marks(maas, new)) == ([new], False)


def test_the_deletion_cannot_be_run_before_the_creation(maas, site, old):
    plan = site.drain(HOST_1, check=True, **CHECKED)["plan"]

    site.drain(HOST_1, plan=plan, only_steps=[1, 3], fails="step_not_ready", **CHECKED)

    assert maas.writes == []


def test_a_replacement_that_has_not_passed_its_checks_is_checked_again(maas, site, old):
    built_and_unchecked(site)

    assert blockers(site.drain(HOST_1, fails="blocked", **REPLACE)) == {"web": "replacement"}
    first = site.drain(HOST_1, check=True, **CHECKED)["stages"][0]
    assert (first["steps"], first["vms"][0]["action"]) == ([], "replace")
    assert untouched(maas, old)


@pytest.mark.parametrize("mishap", ["deleted", "off", "power unknown", "released", "host off"])
def test_the_old_vm_stays_if_the_new_one_is_lost_before_the_deletion(maas, site, old, mishap):
    preview, built = built_and_unchecked(site)
    new = maas.machines[built["replacements"]["web"]["id"]]
    {
        "deleted": lambda: maas.machines.pop(new.system_id),
        "off": lambda: vars(new).update(power="off"),
        "power unknown": lambda: vars(new).update(power="unknown"),
        "released": lambda: vars(new).update(status="Ready", owner=None),
        "host off": lambda: vars(maas.hosts[new.host].node).update(power="off"),
    }[mishap]()

    code = "step_not_ready" if mishap in ("deleted", "released") else "stale_plan"
    site.drain(HOST_1, plan=preview["plan"], only_steps=[3], fails=code, **CHECKED)

    assert untouched(maas, old)


def test_an_unchecked_replacement_is_not_itself_replaced(maas, site, old):
    built_and_unchecked(site)

    assert blockers(site.drain(HOST_2, fails="blocked", **REPLACE)) == {"web": "replacement"}
    assert (len(maas.vms), untouched(maas, old)) == (2, True)


def test_a_fixed_address_cannot_be_had_twice(maas, site, old):
    spec = entry("web", addresses=f"{old.ip_addresses[0]}/24")

    assert blockers(site.drain(HOST_1, allow="replace", vms=[spec], fails="blocked")) == {"web": "address"}
