"""The adapter on every reply that was recorded from Proxmox's own daemons, served in place of the lab's."""

import re

import pytest

from ansible_collections.berth.placement.plugins.module_utils._providers.proxmox.shapes import fits
from lab.proxmox.sites import empty_site
from lab.serving import Reply
from support.modules import blockers, entry, findings, moves
from support.proxmox_recordings import RECORDINGS, needs_recordings, on_file

pytestmark = needs_recordings

BOUNDS = {"min": {"cpu": 1, "memory": "1GiB"}, "max": {"cpu": 4, "memory": "3GiB"}}
SCALED = {"vm_overrides": [{"name": "loc", "bounds": BOUNDS, "autoscale": True}]}
# Berth does not make this call, so only the lab is held against these.
NOT_ASKED = {name for name in RECORDINGS if "cmd-safety" in name}
STORIES = {}


def on(*names):
    """Registers what must hold when Proxmox gives these replies."""

    def register(story):
        STORIES[story.__name__] = story, names
        return story

    return register


def fleet(site, part, **options):
    return {one["name"]: one for one in site.call("fleet_info", **options)["fleet"][part]}


@on("8.4.21/cluster-resources-no-quorum", "8.4.21/cluster-status-no-quorum", "8.4.21/ha-status-no-quorum")
def a_cluster_without_quorum_is_read_and_not_changed(cluster, site):
    hosts = fleet(site, "hosts")
    assert [host.get("online", True) for host in hosts.values()] == [False, True, False]
    site.cordon("pve2", fails="no_quorum")
    assert cluster.writes == []


@on("8.4.21/migrate-precondition-no-quorum")
def a_quorum_that_goes_during_inspection_holds_the_guest(cluster, site):
    for node in cluster.nodes:
        cluster.set_online(node, True)
    result = site.drain("pve2", api_timeout=1, fails="blocked")
    assert (blockers(result)["loc"], "no quorum" in result["msg"]) == ("locked", True)


@on("8.4.21/pool-create-no-quorum")
def a_quorum_that_goes_before_the_lease_is_named(cluster, site):
    for node in cluster.nodes:
        cluster.set_online(node, True)
    site.cordon("pve2", api_timeout=1, fails="no_quorum")


@on("8.4.21/ha-groups")
def a_group_brings_its_guest_back(cluster, site):
    assert blockers(site.drain("pve1", fails="blocked")) == {"web-1": "ha_failback"}


@on("9.2.11/ha-rules", "9.2.11/ha-resources")
def so_does_a_rule(cluster, site):
    assert blockers(site.drain("pve1", fails="blocked")) == {"web-1": "ha_failback"}


@on("9.2.11/ha-status-disarmed")
def a_disarmed_ha_is_left_nothing(cluster, site):
    result = site.drain("pve1", native_maintenance=True)
    assert (moves(result)["web-1"][1], result["left_to_ha"]) == ("live", [])
    assert cluster.guest("web-1").node != "pve1"


def an_idle_vm_is_not_grown(cluster, site):
    assert not site.call("vm_autoscale", policy=SCALED, window="10m")["changed"]


STORIES["an_idle_vm_is_not_grown_on_8"] = an_idle_vm_is_not_grown, ("8.4.21/rrddata-hour",)
STORIES["an_idle_vm_is_not_grown_on_9"] = an_idle_vm_is_not_grown, ("9.2.11/rrddata-hour", "9.2.11/status-current")


@on("9.2.11/agent-not-configured")
def an_agent_that_is_not_there_is_done_without(cluster, site):
    cluster.guests[100].config["agent"], cluster.guests[100].has_balloon_driver = "1", True
    an_idle_vm_is_not_grown(cluster, site)


@on("9.2.11/pending-after-refused-unplug")
def a_refused_unplug_is_pending(cluster, site):
    result = site.call("vm_autoscale", policy=SCALED, metrics={"loc": {"load": 3.9}}, check=True)
    assert [(step["vm"], step["size"]["cpu"]) for step in result["plan"]["steps"]] == [("loc", 4)]


@on("9.2.11/ceph-osd-tree")
def each_node_has_one_osd_and_one_is_down(cluster, site):
    assert [host["own_memory"] // 1024 for host in fleet(site, "hosts").values()] == [10, 10, 10]  # each has a manager
    assert "osd.2" in site.call("site_health", wait_timeout=1, fails="unhealthy")["msg"]


@on("9.2.11/ceph-flags")
def noout_is_set_when_it_is_off(cluster, site):
    site.call("site_health", noout=True)
    assert "noout" in cluster.ceph.flags


@on("9.2.11/cluster-resources", "9.2.11/cluster-status", "9.2.11/node-status", "9.2.11/node-qemu", "9.2.11/node-lxc")
def nodes_without_a_sample_are_asked_themselves(cluster, site):
    hosts, vms = fleet(site, "hosts", inspect=False), fleet(site, "vms", inspect=False)
    assert (hosts["pve2"]["cpu"], hosts["pve2"]["memory"]) == (8, 24102)
    assert {name for name, vm in vms.items() if vm["host"] == "pve2"} == {"loc", "staged", "web-2", "ramsnap"}
    assert (vms["loc"]["cpu"], vms["ct1"]["memory"], vms["ct1"]["running"]) == (3, 64, False)


@on("9.2.11/node-status")
def a_nodes_flags_decide_which_models_it_runs(cluster, site):
    for vmid, model in enumerate(("x86-64-v3", "EPYC-Rome", "x86-64-v4"), 9000):
        cluster.add_template(vmid, model, "pve1", storage="nfs", cpu=model, kvm=1)
    for node in cluster.nodes.values():
        node.kvm = False  # like the recorded one, whose lack would otherwise be the reason
    assert site.select(
        entry("a", image="x86-64-v3", only_hosts="pve2"), entry("b", image="EPYC-Rome", only_hosts="pve2")
    )
    assert "avx512f" in site.select(entry("c", image="x86-64-v4", only_hosts="pve2"), fails="no_fit")["msg"]


@on("9.2.11/cluster-status-standalone", "9.2.11/version")
def a_lone_node_is_a_site(cluster, site):
    assert findings(site.call("site_check"), "version") == [("ok", "Proxmox VE 9.2.11")]
    assert site.call("fleet_info")["fleet"]["site_name"] == "Proxmox VE node pve1"


@on("9.2.11/lxc-config")
def a_container_with_a_tunnel_device_moves(cluster, site):
    assert fleet(site, "vms")["ct1"]["addresses"] == ["192.0.2.30"]
    assert moves(site.drain("pve1", check=True))["ct1"][1] == "offline"


@on("9.2.11/migrate-precondition-mapped", "9.2.11/mapping-pci")
def a_mapping_without_its_device_is_no_target_though_the_precondition_allows_it(cluster, site):
    result = site.drain("pve3", fails="blocked")
    assert blockers(result) == {"mapped": "no_mapping"}
    assert "not found" in fleet(site, "vms")["mapped"]["mobility"]["unreachable"]["pve2"]["message"]


@on("9.2.11/migrate-precondition-local", "9.2.11/migrate-precondition-vmstate", "9.2.11/node-storage")
def local_disks_and_saved_memory_move_live(cluster, site):
    found = moves(site.drain("pve2"))
    assert (found["staged"][1], found["ramsnap"][1]) == ("live", "live")


@on("9.2.11/permissions-drain-token", "9.2.11/pools")
def the_drain_token_can_drain_and_not_provision(cluster, site):
    assert site.drain("pve2", check=True)["plan"]["steps"]
    assert findings(site.call("site_check"), "privileges")[0] == ("ok", "read, drain")


@on("9.2.11/task-log-migration-aborted", "9.2.11/tasks")
def an_aborted_migration_is_explained(cluster, site):
    cluster.delete_snapshot(202, "s1")
    cluster.faults.fail_task("qmigrate")
    message = site.drain("pve3", fails="task_failed")["msg"]
    assert "can't migrate local disk 'chain:202/vm-202-disk-0.qcow2': non-migratable snapshot exists" in message


@pytest.mark.parametrize("story", STORIES)
def test_on_recorded_replies(serve, story):
    check, names = STORIES[story]
    recordings = [RECORDINGS[name] for name in names]
    cluster, patterns = recordings[0].cluster(), []
    for recording in recordings:
        method, path = recording.request.split()
        patterns.append((method, path.replace("UPID", "[^/]+") + "$"))
        cluster.faults.spoil(*patterns[-1], Reply(recording.status, "Recorded", recording.body), times=None)

    check(cluster, serve(cluster))

    sent = {(request.method, request.path) for request in cluster.requests}
    assert [one for one in patterns if not any(one[0] == verb and re.search(one[1], path) for verb, path in sent)] == []


def test_no_recording_is_unused():
    assert {name for _, names in STORIES.values() for name in names} | NOT_ASKED == on_file()


@pytest.mark.parametrize("name", [name for name, recording in RECORDINGS.items() if recording.status == 200])
def test_each_has_the_shape_that_berth_expects(name):
    assert fits(RECORDINGS[name].request, {}, RECORDINGS[name].reply["data"])


@pytest.mark.parametrize(
    "call", ["capabilities", "/replication$", "/snapshot$", "^/storage$", "/cluster/mapping", "/ceph/", "cpu-models"]
)
def test_a_version_that_lacks_a_call_is_still_drained(serve, call):
    cluster = empty_site()
    cluster.add_ceph()
    cluster.add_storage("files", shared=False, kind="dir")
    cluster.add_storage("zfs", shared=False, kind="zfspool")
    cluster.add_mapping("usb", "dongle", nodes=cluster.nodes)
    cluster.add_cpu_model("common")
    cluster.add_vm(100, "live", "pve1", cpu="custom-common", storage="zfs")
    cluster.add_replication(100, "pve3")
    cluster.add_vm(101, "restart", "pve1", storage="files", parent="a", usb0="mapping=dongle")
    cluster.add_container(102, "container", "pve1")
    cluster.faults.reply("GET", f"^/nodes/.*{call}" if call == "/replication$" else call, 501, "not implemented", None)

    assert serve(cluster).drain("pve1", allow="restart")["complete"]
    assert 501 in {request.status for request in cluster.requests}
