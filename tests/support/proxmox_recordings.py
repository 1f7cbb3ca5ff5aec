"""Replies recorded from Proxmox's own daemons, each with its request and a lab cluster in the same situation."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

import pytest

from lab.proxmox import Cluster, schema
from lab.proxmox.model import Use

needs_recordings = pytest.mark.skipif(
    not schema.available(), reason=f"{schema.VARIABLE} does not point at the recordings"
)

TUNNEL = ["lxc.mount.entry", "/dev/net/tun dev/net/tun none bind,create=file"]


def recorded_cluster(version, name="lab"):
    """The nodes, storages and guests that the recordings name."""
    cluster = Cluster(version, name, task_seconds=0.005, ha_seconds=0.02)
    for node in ("pve1", "pve2", "pve3") if name else ("pve1",):
        cluster.add_node(node, cpus=8, memory_gib=24)
    cluster.add_storage("local", shared=False, kind="dir", content="images,rootdir,iso")
    cluster.add_storage("chain", shared=False, kind="dir", content="images", volume_chain=True)
    cluster.add_storage("nfs", kind="nfs", content="images,rootdir,iso")
    if not name:
        return cluster
    small = {"memory": 128, "disk_gib": 1 / 16, "storage": "nfs", "tags": "theirs"}
    loc = cluster.add_vm(100, "loc", "pve2", **{**small, "memory": 2048}, vcpus=2)
    loc.history, loc.has_balloon_driver = lambda _: Use(0.01, 20), False
    cloud_init = "local:101/vm-101-cloudinit.qcow2,media=cdrom,size=4M"
    cluster.add_vm(101, "staged", "pve2", **{**small, "storage": "local"}, ide2=cloud_init)
    for vmid, name, node in ((102, "web-1", "pve1"), (103, "web-2", "pve2"), (203, "ramsnap", "pve2")):
        cluster.add_vm(vmid, name, node, **small)
    cluster.add_snapshot(203, "s1", state_on="local")
    if version == 9:
        cluster.add_container(300, "ct1", "pve1", cores=1, storage="nfs", running=False, swap=None, lxc=[TUNNEL])
    cluster.add_ha(102, group="gg" if version == 8 else None)
    cluster.add_ha(103)
    cluster.add_pool("berth", "a comment")
    if version == 8:
        cluster.add_pool("team", guests=[101])
    return cluster


def _nothing(cluster):
    pass


def _no_quorum(cluster):
    cluster.tick()
    cluster.set_online("pve1", False)
    cluster.set_online("pve3", False)


def _nodes_unsampled(cluster):
    cluster.sample_seconds = 3600
    cluster.tick()
    cluster.samples.nodes.clear()


def _group(cluster):
    cluster.add_ha_group("gg", "pve3,pve2,pve1:2")


def _group_without_quorum(cluster):
    _group(cluster)
    _no_quorum(cluster)


def _rule(cluster):
    cluster.add_ha_rule("home", type="node-affinity", resources="vm:102", nodes="pve1:2,pve2:1,pve3:1")


def _ceph(cluster):
    cluster.add_ceph()


def _osd_down(cluster):
    cluster.add_ceph().stopped |= {"osd.2", "osd.3"}


def _one_monitor(cluster):
    cluster.add_ceph(["pve1"])


def _mapped(cluster):
    cluster.add_mapping("pci", "gpu", nodes=["pve2", "pve3"]).broken = ("pve2",)
    cluster.add_vm(205, "mapped", "pve3", memory=128, storage="nfs", running=False, hostpci0="mapping=gpu")


def _unplug_refused(cluster):
    cluster.guests[100].config |= {"cores": 4, "vcpus": 3, "numa": 1, "hotplug": "disk,network,usb,cpu,memory"}
    cluster.guests[100].pending = {"memory": 1024, "vcpus": 1}


def _chained_snapshot(cluster):
    cluster.add_vm(202, "chained", "pve3", memory=128, storage="chain", running=False)
    cluster.add_snapshot(202, "s1")


@dataclass(frozen=True)
class Recording:
    name: str  # of its file, below the folder of its version
    request: str
    params: dict = field(default_factory=dict)
    scene: Callable = _nothing
    status: int = 200

    @property
    def version(self):
        return int(self.name[0])

    @property
    def body(self):
        return schema.data_file(f"recorded/{self.name}.json").read_bytes()

    @property
    def reply(self):
        return json.loads(self.body)

    def cluster(self):
        cluster = recorded_cluster(self.version, None if "standalone" in self.name else "lab")
        self.scene(cluster)
        return cluster


def _safety(name, service, id, scene):
    params = {"service": service, "id": id, "action": "stop"}
    return Recording(f"9.2.11/ceph-cmd-safety-{name}", "GET /nodes/pve1/ceph/cmd-safety", params, scene)


LOC = "GET /nodes/pve2/qemu/100"
RECORDINGS = {
    one.name: one
    for one in (
        Recording("8.4.21/cluster-resources-no-quorum", "GET /cluster/resources", scene=_no_quorum),
        Recording("8.4.21/cluster-status-no-quorum", "GET /cluster/status", scene=_no_quorum),
        Recording("8.4.21/ha-groups", "GET /cluster/ha/groups", scene=_group),
        Recording("8.4.21/ha-status-no-quorum", "GET /cluster/ha/status/current", scene=_group_without_quorum),
        Recording("8.4.21/migrate-precondition-no-quorum", f"{LOC}/migrate", scene=_no_quorum, status=500),
        Recording("8.4.21/pool-create-no-quorum", "POST /pools", {"poolid": "new"}, _no_quorum, 500),
        Recording("8.4.21/rrddata-hour", f"{LOC}/rrddata", {"timeframe": "hour"}),
        Recording("9.2.11/agent-not-configured", f"{LOC}/agent/file-read", {"file": "/proc/meminfo"}, status=500),
        _safety("mon", "mon", "pve1", _one_monitor),
        _safety("osd", "osd", "0", _ceph),
        _safety("osd-unsafe", "osd", "0", _osd_down),
        Recording("9.2.11/ceph-flags", "GET /cluster/ceph/flags", scene=_ceph),
        Recording("9.2.11/ceph-osd-tree", "GET /nodes/pve1/ceph/osd", scene=_osd_down),
        Recording("9.2.11/cluster-resources", "GET /cluster/resources", scene=_nodes_unsampled),
        Recording("9.2.11/cluster-status", "GET /cluster/status"),
        Recording("9.2.11/cluster-status-standalone", "GET /cluster/status"),
        Recording("9.2.11/ha-resources", "GET /cluster/ha/resources"),
        Recording("9.2.11/ha-rules", "GET /cluster/ha/rules", scene=_rule),
        Recording(
            "9.2.11/ha-status-disarmed", "GET /cluster/ha/status/current", {}, lambda one: one.disarm_ha("ignore")
        ),
        Recording("9.2.11/lxc-config", "GET /nodes/pve1/lxc/300/config"),
        Recording("9.2.11/mapping-pci", "GET /cluster/mapping/pci", {"check-node": "pve2"}, _mapped),
        Recording("9.2.11/migrate-precondition-local", "GET /nodes/pve2/qemu/101/migrate"),
        Recording("9.2.11/migrate-precondition-mapped", "GET /nodes/pve3/qemu/205/migrate", scene=_mapped),
        Recording("9.2.11/migrate-precondition-vmstate", "GET /nodes/pve2/qemu/203/migrate"),
        Recording("9.2.11/node-lxc", "GET /nodes/pve1/lxc"),
        Recording("9.2.11/node-qemu", "GET /nodes/pve2/qemu"),
        Recording("9.2.11/node-status", "GET /nodes/pve2/status"),
        Recording("9.2.11/node-storage", "GET /nodes/pve2/storage"),
        Recording("9.2.11/pending-after-refused-unplug", f"{LOC}/pending", scene=_unplug_refused),
        Recording("9.2.11/permissions-drain-token", "GET /access/permissions"),
        Recording("9.2.11/pools", "GET /pools"),
        Recording("9.2.11/rrddata-hour", f"{LOC}/rrddata", {"timeframe": "hour"}),
        Recording("9.2.11/status-current", f"{LOC}/status/current"),
        Recording("9.2.11/task-log-migration-aborted", "GET /nodes/pve3/tasks/UPID/log", scene=_chained_snapshot),
        Recording("9.2.11/tasks", "GET /nodes/pve3/tasks", scene=_chained_snapshot),
        Recording("9.2.11/version", "GET /version"),
    )
}


def on_file():
    folder = schema.data_file("recorded")
    return {str(path.relative_to(folder).with_suffix("")) for path in folder.glob("*/*")}
