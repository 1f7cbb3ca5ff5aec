"""The adapter against things that this project did not write."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ansible_collections.berth.placement.plugins.module_utils._providers.proxmox.read.listing import Guest
from ansible_collections.berth.placement.plugins.module_utils._providers.proxmox.shapes import fits
from lab.proxmox import schema
from lab.proxmox.sites import ceph_site
from support.modules import Site, entry

needs_data = pytest.mark.skipif(not schema.available(), reason="BERTH_REFERENCE_DATA does not point at the schemas")

TEMPLATE = {
    "scsi0": "local-lvm:base-9000-disk-0,size=4G",
    "ide2": "local-lvm:vm-9000-cloudinit,media=cdrom",
    "net0": "virtio=BC:24:11:00:00:01,bridge=vmbr0",
}


@pytest.fixture
def fakepve_site(tmp_path):
    guests = tmp_path / "guests.json"
    guests.write_text(
        json.dumps({"guests": [{"vmid": 9000, "name": "debian-12", "template": True, "config": TEMPLATE}]})
    )
    password = "a-long-password-for-fakepve"
    command = [sys.executable, "-m", "fakepve", guests, "--host", "127.0.0.1", "--port", "0", "--password", password]
    with subprocess.Popen([*command, "--time-scale", "0.01"], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            login = {"api_user": "root@pam", "api_password": password, "validate_certs": False}
            yield Site({"provider": "proxmox", "api_url": url, **login})
        finally:
            server.terminate()


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_provisioning_against_fakepve(fakepve_site):
    site = fakepve_site
    keys = {"addresses": "192.0.2.5/24,192.0.2.6/24", "gateway": "192.0.2.1", "ssh_keys": "ssh-ed25519 AAAA+/x me@here"}
    vms = entry("cp", count=2, memory="1GiB", control_plane="prod", tags="k8s", network="vmbr0", **keys)

    made = site.provision(vms)
    assert [(vm["name"], vm["host"], vm["addresses"]) for vm in made["vms"]] == [
        ("cp-1", "pve1", ["192.0.2.5"]),
        ("cp-2", "pve1", ["192.0.2.6"]),
    ]
    found = site.call("vm_info", name="cp-2")["vms"][0]
    assert (found["running"], found["cpu"], found["memory"], found["control_plane"]) == (True, 2, 1024, "prod")
    assert not site.provision(vms)["changed"]

    assert site.delete(vms)["changed"]
    assert site.call("fleet_info")["fleet"]["vms"] == []


@needs_data
def test_a_whole_life_cycle_keeps_to_the_published_schema(version, serve):
    """The `serve` fixture checks every test's requests. This one shows that the check covers every kind of write."""
    cluster = ceph_site(version)
    site = serve(cluster)
    vm = entry("db", storage="local-lvm", only_hosts="pve2", disk=10)
    site.provision(vm)
    site.drain("pve1", allow="restart,shutdown")
    site.restore("pve1")
    site.delete(vm)

    assert {request.path.rpartition("/")[2] for request in cluster.writes} >= {
        *("pools", "clone", "config", "resize", "migrate", "start", "shutdown", "stop")
    }
    assert schema.violations(cluster.requests, version) == []


@needs_data
def test_recorded_guest_rows_are_understood():
    folder = Path(os.environ["BERTH_REFERENCE_DATA"], "proxmox")
    rows = json.loads((folder / "cluster-resources-8.4.json").read_text())["data"]
    rows.append(json.loads((folder / "resource-row-offline-guest.json").read_text()))

    guests = [Guest.from_row(row) for row in rows if "vmid" in row]

    assert [(guest.vmid, guest.kind, guest.running, guest.is_template, guest.tags) for guest in guests] == [
        ("100", "qemu", True, False, set()),
        ("111", "lxc", False, False, {"tag1", "test"}),
        ("1002", "qemu", False, False, set()),
    ]


@needs_data
@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("cluster-resources-8.4.json", "/cluster/resources"),
        ("version-8.4.json", "/version"),
        ("task-status-warnings.json", "/nodes/pve1/tasks/UPID/status"),
    ],
)
def test_recorded_replies_have_the_shape_that_berth_expects(name, path):
    reply = json.loads(schema.data_file(name).read_text())

    assert fits(f"GET {path}", {}, reply.get("data", reply))
    assert not fits(f"GET {path}", {}, [reply])
