"""The provider against replies recorded from MAAS, served as they are."""

import json
import os
from pathlib import Path

import pytest
from integration.maas.helpers import entry


def recorded(name):
    path = Path(os.environ.get("BERTH_REFERENCE_DATA", "/nonexistent"), "maas", f"{name}.json")
    if not path.exists():
        pytest.skip("BERTH_REFERENCE_DATA does not point at the recorded MAAS replies, which are not in this tree")
    return json.loads(path.read_text())


def answer(maas, path, body):
    maas.faults.reply("GET", f"^{path}/", 200, json.dumps(body), times=None)


def test_replies_of_3_4(maas, site):
    for name in ("version", "vm_hosts", "virtual_machines", "tags"):
        answer(maas, name.replace("_", "-"), recorded(name))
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
