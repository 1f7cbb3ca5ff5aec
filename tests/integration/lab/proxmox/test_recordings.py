"""The lab against every reply that was recorded from Proxmox's own daemons."""

import re
from collections import defaultdict

import pytest

from lab.proxmox import Server
from lab.proxmox.client import Client
from support.proxmox_recordings import RECORDINGS, needs_recordings, on_file

pytestmark = needs_recordings

# Proxmox's source or schema has these, and the recorded clusters happened not to send them.
UNRECORDED = {
    "9.2.11/cluster-resources": "cgroup-mode",
    "9.2.11/mapping-pci": "description",
    "9.2.11/node-qemu": "diskread diskwrite",
    "9.2.11/node-status": "secureboot",
    "9.2.11/status-current": "diskread diskwrite running-machine",
}
# The lab leaves these out.
PRESSURE = "pressurecpufull pressurecpusome pressureiofull pressureiosome"
PROCESS = f"pid serial {PRESSURE} pressurememoryfull pressurememorysome"
UNMODELLED = {
    "8.4.21/rrddata-hour": "disk netin netout",
    "9.2.11/ceph-osd-tree": "apply_latency_ms bytes_used ceph_version ceph_version_short commit_latency_ms "
    "flags leaf osdtype percent_used pgs reweight total_space version",
    "9.2.11/mapping-pci": "digest",
    "9.2.11/node-lxc": "maxswap swap",
    "9.2.11/node-qemu": PROCESS,
    "9.2.11/node-status": "idle kversion shared wait",
    "9.2.11/rrddata-hour": f"disk memhost netin netout {PRESSURE}",
    "9.2.11/status-current": PROCESS,
}


def fields(value, where="", found=None):
    """The kinds of value at each place in a reply. Rows of different types are kept apart."""
    found = defaultdict(set) if found is None else found
    if isinstance(value, dict):
        for key, part in value.items():
            fields(part, f"{where}.{key}", found)
    elif isinstance(value, list):
        for row in value:
            kind = row.get("type") if isinstance(row, dict) and "id" in row and "upid" not in row else None
            fields(row, f"{where}[{kind or ''}]", found)
    elif value is not None:
        found[where].add("number" if type(value) in (int, float) else type(value).__name__)
    return found


def labs_answer(recording):
    cluster, (method, path) = recording.cluster(), recording.request.split()
    theirs = recording.reply["data"]
    acl = {where: theirs[where] for where in ("/", "/pool/berth")} if "permissions" in path else None
    with Server(cluster) as server:
        api = Client(server, acl and cluster.add_token("drain@pve!x", acl))
        if "/tasks" in path:
            upid = api.send("POST", "/nodes/pve3/qemu/202/migrate", target="pve1").data
            api.finish(upid)
            path = path.replace("UPID", upid)
        return api.send(method, path, **recording.params, **({"limit": 0} if path.endswith("/log") else {}))


def test_no_recording_is_unused():
    assert set(RECORDINGS) == on_file()


@pytest.mark.parametrize("name", RECORDINGS)
def test_the_lab_answers_in_the_recorded_shape(name):
    recording = RECORDINGS[name]
    answer = labs_answer(recording)

    assert answer.status == recording.status
    if recording.status != 200:
        assert f"{answer.reason}\n" == recording.reply["message"]
        return
    ours, theirs = fields(answer.data), fields(recording.reply["data"])
    assert {place: ours[place] for place in ours if place in theirs and not ours[place] <= theirs[place]} == {}
    assert {place.rpartition(".")[2] for place in ours.keys() - theirs.keys()} == set(UNRECORDED.get(name, "").split())
    assert {place.rpartition(".")[2] for place in theirs.keys() - ours.keys()} == set(UNMODELLED.get(name, "").split())


@pytest.mark.parametrize(
    "name", [name for name in RECORDINGS if re.search("9.*(precondition|permissions|safety)", name)]
)
def test_the_lab_gives_the_recorded_verdict(name):
    def settled(data):
        """Proxmox lists volumes in no fixed order, and the counts in Ceph's words depend on the pools."""
        disks = sorted(data.get("local_disks", []), key=lambda disk: disk["volid"])
        return data | {"local_disks": disks, "status": re.sub(r"\d+ PGs", "", data.get("status", ""))}

    assert settled(labs_answer(RECORDINGS[name]).data) == settled(RECORDINGS[name].reply["data"])


def test_an_aborted_migration_ends_its_log_in_the_recorded_words():
    def ending(rows):
        return [re.sub(r"^[\d: -]{20}", "", row["t"]) for row in rows[-5:]]

    recording = RECORDINGS["9.2.11/task-log-migration-aborted"]

    assert ending(labs_answer(recording).data) == ending(recording.reply["data"])
