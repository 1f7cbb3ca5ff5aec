"""What Berth cannot see, it does not take for absent."""

import json

import pytest
from integration.maas.helpers import HOST_1, HOST_2, HOST_3, add_made, add_member, entry, records

from lab.maas import composing
from lab.maas.client import Client
from support.modules import blockers, findings

HIDDEN = {HOST_1: "hidden"}


def tagged(tag):
    return {"shutdown_grace": 0, "host_overrides": [{"name": HOST_1, "tags": tag}]}


@pytest.mark.parametrize("marked", [False, True])
def test_a_vm_whose_machine_the_key_cannot_list_blocks_the_drain(maas, site, marked):
    add_made(maas, "web", HOST_1, hidden=True) if marked else maas.add_vm("web", HOST_1, hidden=True)
    maas.add_vm("seen", HOST_1)

    result = site.drain(HOST_1, allow="shutdown", fails="blocked")

    assert (blockers(result), maas.writes) == (HIDDEN, [])
    assert "may not list the machine of web" in result["msg"]
    assert site.drain(HOST_2)["complete"]


def test_a_vm_that_is_deleted_between_two_listings_is_not_hidden(maas, site):
    web = maas.add_vm("web", HOST_1)
    maas.faults.call("GET", "^machines/", lambda: maas.machines.pop(web.system_id))

    assert site.drain(HOST_1, check=True)["plan"]["blockers"] == []


@pytest.mark.parametrize("status", [403, 404])
@pytest.mark.parametrize("hostname", ["web", "web-r1a2b"])
def test_a_hidden_vm_is_neither_made_again_nor_taken_for_deleted(maas, site, hostname, status):
    web = add_made(maas, "web", HOST_1, hostname=hostname, hidden=True)
    maas.faults.reply("GET", f"^machines/{web.system_id}/", status, "", times=None)

    assert f"web (id {web.system_id})" in site.provision(entry("web"), fails="missing_privileges")["msg"]
    site.delete("web", fails="missing_privileges")
    site.call("vm_info", name="web", fails="missing_privileges")

    assert maas.writes == []


def test_a_hidden_stranger_is_not_taken_for_deleted(maas, site):
    site.delete({"id": maas.add_vm("theirs", HOST_1, hidden=True).system_id}, fails="missing_privileges")


def test_a_job_that_lists_everything_keeps_the_record_of_a_hidden_vm(maas, site):
    web = add_made(maas, "web", HOST_1, hidden=True)

    result = site.provision(entry("db"), policy={"reserve_for": "max"})

    assert f"berth-vm-{web.system_id}" in records(maas)
    assert f"web (id {web.system_id})" in result["warnings"][0]


def test_a_rule_is_not_judged_without_a_hidden_member(maas, site):
    add_member(maas, "cp-1", HOST_1)
    add_member(maas, "cp-2", HOST_2, hidden=True)

    site.select(entry("cp-3", control_plane="prod"), fails="missing_privileges")
    site.drain(HOST_1, allow="shutdown", fails="missing_privileges")


def test_a_restore_does_not_pass_over_a_vm_that_has_become_hidden(maas, site):
    web = add_made(maas, "web", HOST_1)
    site.drain(HOST_1, allow="shutdown")
    web.hidden = True

    site.restore(HOST_1, fails="missing_privileges")
    web.hidden = False
    site.restore(HOST_1)

    assert web.power == "on"


def test_a_host_to_which_lxd_may_have_moved_a_vm_is_not_drained(maas, site):
    maas.add_cluster("c1", [HOST_1, HOST_2])
    add_made(maas, "web", HOST_2).moved_to = HOST_1

    result = site.drain(HOST_1, allow="shutdown", fails="blocked")

    assert (blockers(result), maas.writes) == (HIDDEN, [])
    assert "LXD cluster c1" in result["msg"]
    assert site.cordon(HOST_1)["changed"]
    assert any("refresh" in message for _, message in findings(site.call("site_check"), "hosts"))


def test_a_whole_cluster_can_be_drained(maas, site):
    maas.add_cluster("c1", [HOST_1, HOST_2, HOST_3])
    web = add_made(maas, "web", HOST_2, moved_to=HOST_1)

    assert site.drain(HOST_1, HOST_2, HOST_3, allow="shutdown")["complete"]
    assert web.power == "off"


def test_a_cluster_with_members_that_the_key_cannot_list_is_never_whole(maas, site):
    maas.add_cluster("c1", [HOST_1, HOST_2, HOST_3])
    add_made(maas, "web", HOST_3, moved_to=HOST_1)
    hosts = Client(site.connection["api_url"], maas.api_key).get("vm-hosts/").body
    maas.faults.reply("GET", "^vm-hosts/", 200, json.dumps(hosts[:2]), times=None)

    assert "hidden" in blockers(site.drain(HOST_1, HOST_2, fails="blocked")).values()


@pytest.mark.parametrize("why", ["virsh", "other pools", "tag", "policy", "no vms", "one member"])
def test_a_host_that_no_cluster_can_have_moved_a_vm_to_is_drained(maas, site, why):
    maas.add_cluster("c1", [HOST_2] if why == "one member" else [HOST_2, HOST_3])
    if why != "no vms":
        add_made(maas, "web", HOST_2)
    changes = {"virsh": {"type": "virsh"}, "other pools": {"storage": {"own": 10**12}}, "tag": {"tags": ["standalone"]}}
    vars(maas.hosts[HOST_1]).update(changes.get(why, {}))

    assert site.drain(HOST_1, policy=tagged("standalone") if why == "policy" else {})["complete"]


def test_a_vm_that_a_refresh_has_followed_is_counted_once(maas, site):
    maas.add_cluster("c1", [HOST_1, HOST_2, HOST_3])
    web = add_made(maas, "web", HOST_2, moved_to=HOST_1, cores=10)
    composing.refresh(maas, maas.hosts[HOST_2], "admin")

    site.select(entry("db", cpu=6, only_hosts=HOST_1))
    assert site.drain(HOST_1, HOST_2, HOST_3, allow="shutdown")["complete"]
    assert web.power == "off"


def test_a_vm_of_another_lxd_project_blocks_the_drain_until_the_policy_answers_for_it(maas, site):
    maas.add_foreign_vm("ci-runner", HOST_1)

    result = site.drain(HOST_1, fails="blocked")

    assert blockers(result) == HIDDEN
    assert "ci-runner of LXD project 'default'" in result["msg"]
    assert site.drain(HOST_1, policy=tagged("ignore-other-projects"))["complete"]


def test_a_vm_of_another_lxd_project_takes_room(maas, site):
    maas.add_foreign_vm("ci-runner", HOST_1, memory=126976)

    assert "4 GiB free" in site.select(entry("web", memory="8GiB", only_hosts=HOST_1), fails="no_fit")["msg"]


def test_vm_hosts_that_share_a_machine_are_drained_together(maas, site):
    maas.add_host("second-project", node=None).node = maas.hosts[HOST_1].node
    theirs = maas.add_vm("theirs", "second-project")
    maas.add_foreign_vm("theirs", HOST_1)
    next(iter(maas.foreign.values())).project = "maas"

    result = site.drain(HOST_1, allow="shutdown", fails="blocked")
    assert (blockers(result), "second-project" in result["msg"]) == (HIDDEN, True)

    assert site.drain(HOST_1, "second-project", allow="shutdown")["complete"]
    assert (theirs.power, site.drain(HOST_1)["complete"]) == ("off", True)
