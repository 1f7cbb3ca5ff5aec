"""The provider against replies recorded from MAAS, served as they are."""

import json
import re
from pathlib import Path

import pytest
from integration.maas.helpers import HOST_1, HOST_2, add_made, entry, litter, records, sent
from integration.maas.recordings import recorded, recordings

from lab.maas.client import Client
from lab.serving import Reply
from support.modules import blockers


def answer(maas, path, body):
    maas.faults.reply("GET", f"^{path}/", 200, json.dumps(body), times=None)


def test_replies_of_3_4(maas, site):
    answer(maas, "version", recorded("version"))
    answer(maas, "vm-hosts", recorded("vm_hosts"))
    answer(maas, "virtual-machines", recorded("virtual_machines"))
    answer(maas, "tags", recorded("tags"))
    answer(maas, "machines", [recorded("machine_host"), recorded("machine_vm")])

    (vm,) = site.call("fleet_info")["fleet"]["vms"]

    assert (vm["name"], vm["host"], vm["cpu"], vm["memory"], vm["running"]) == ("inh", "lxd-host-2", 1, 2048, False)
    assert list(vm["disks"]) == ["default"]
    # `available` says 1 core, and the ratio is 2.
    assert site.select(entry("web", cpu=8))["host"] == "lxd-host-1"


def test_the_older_shapes_of_gomaasclient(maas, site):
    (host,), machine = recorded("gomaasclient_vm_hosts"), recorded("gomaasclient_machine")
    answer(maas, "vm-hosts", [host | {"id": machine["pod"]["id"]}])
    answer(maas, "machines", [machine])

    fleet = site.call("fleet_info")["fleet"]

    (vm,) = fleet["vms"]
    assert (vm["host"], vm["cpu"], vm["memory"], vm["in_doubt"]) == ("proud-cat", 7, 8192, True)
    assert [one["name"] for one in fleet["storages"] if one.get("default")] == ["name-Xa03eb"]
    assert "does not know the machine" in site.select(entry("web", storage=None), fails="no_fit")["msg"]


def test_a_host_whose_address_belongs_to_a_device(maas, site):
    """A device has no status and no power state."""
    below = maas.machines.pop(maas.add_host("odd", zone="far").node.system_id)
    device = {"system_id": below.system_id, "hostname": "odd", "node_type_name": "Device", "tag_names": []}
    answer(maas, "nodes", [device])

    assert "its health cannot be told" in site.select(entry("web", zone="far"), fails="no_fit")["msg"]


def put_under_a_host(maas, node):
    """The host `odd` runs on this node."""
    maas.machines.pop(maas.add_host("odd").node.system_id)
    maas.hosts["odd"].node.system_id = node["system_id"]
    answer(maas, "nodes", [node])


def test_a_host_without_dhcp(maas, site):
    put_under_a_host(maas, recorded("recorded/machine_host_without_dhcp"))

    assert "nod1 is on no VLAN with DHCP" in site.select(entry("web", only_hosts="odd"), fails="no_fit")["msg"]


def test_an_lxd_server_that_maas_did_not_deploy(maas, site):
    put_under_a_host(maas, recorded("recorded/machine_host_external_lxd"))
    web = entry("web", only_hosts="odd")

    site.select(web, fails="no_fit")
    site.select(web, policy={"host_overrides": [{"name": "odd"}]})
    maas.add_vm("legacy", "odd")
    site.select(web)


def test_a_host_on_a_rack_controller(maas, site):
    put_under_a_host(maas, *recorded("recorded/nodes_rack"))

    assert site.select(entry("web", only_hosts="odd", network="pxe"))["host"] == "odd"


def test_a_cluster(maas, site):
    add_made(maas, "web", HOST_2, moved_to=HOST_1)
    answer(maas, "vm-clusters", recorded("recorded/vm_clusters"))

    assert blockers(site.drain(HOST_1, fails="blocked")) == {HOST_1: "hidden"}


def test_a_vm_that_a_refresh_has_followed_is_neither_a_strangers_nor_counted_twice(maas, site):
    machine = recorded("recorded/machine_vm_after_lxd_move_and_refresh")
    maas.add_host("c1").id = machine["pod"]["id"]
    maas.add_vm("m-2", "c1", memory=2048)
    answer(maas, "virtual-machines", recorded("recorded/virtual_machines_after_lxd_move_and_refresh"))
    maas.faults.reply("GET", "^machines/$", 200, json.dumps([machine]), times=None)

    fleet = site.call("fleet_info")["fleet"]

    assert [(vm["name"], vm["host"], vm["memory"]) for vm in fleet["vms"]] == [("m-2", "c1", 2048)]
    assert [host.keys() & {"hidden", "unlisted"} for host in fleet["hosts"] if host["name"] == "c1"] == [set()]


def test_a_power_off_that_failed_is_sent_again(maas, site, clock):
    db, reader = maas.add_vm("db", HOST_1), Client(site.connection["api_url"], maas.api_key)
    own = reader.get(f"machines/{db.system_id}/").body
    stuck = recorded("recorded/machine_vm_after_failed_power_off") | {
        key: own[key] for key in ("system_id", "interface_set")
    }
    maas.faults.reply("POST", "op=power_off", 200, json.dumps(stuck))
    maas.faults.call("POST", "op=power_off", lambda: maas.faults.reply("GET", "^machines/$", 200, json.dumps([stuck])))
    maas.faults.call("GET", "op=query_power_state", maas.settle, times=None)

    site.drain(HOST_1, allow="shutdown")

    assert (db.power, len(sent(maas, "power_off"))) == ("off", 2)


# By a part of each recorded error: the request that gets it, the code that the run ends with, and whether the
# hypervisor may have a VM, so that the intent must stay.
ERRORS = {
    "Tag with this Name": ("^tags/$", None, False),
    "Node with hostname": ("op=compose", "name_taken", False),
    "No Tag matches": ("^tags/berth-vm-", None, False),
    "The IP address": ("op=compose", "api_error", True),
    "Can't deploy": ("op=deploy", None, False),
    "entry already exists": ("op=compose", "unclear_reply", True),
    "No host network": ("op=compose", "api_error", False),
}


@pytest.mark.parametrize("part", ERRORS)
def test_an_error(maas, site, part):
    errors = recorded("recorded/errors")
    (error,), (path, code, stays) = (one for one in errors if part in one["reply"]), ERRORS[part]
    reply = Reply(error["status"], "No", error["reply"].encode(), error["content_type"])
    maas.faults.spoil(error["method"], path, reply, after_effect=code is None)

    result = site.provision(entry("web"), fails=code)

    assert len(errors) == len(ERRORS)
    assert error["status"] in [one.status for one in maas.requests]
    assert (bool(litter(maas)), bool(records(maas, "vm-"))) == (stays, code is None)
    assert code is None or part in result["msg"]


def test_no_recording_is_left_out():
    """The description of the routes is for the lab, which the provider's every request has to satisfy."""
    used = set(re.findall(r'recorded\("([\w/]+)"\)', Path(__file__).read_text()))

    assert recordings() - used == {"describe"}
