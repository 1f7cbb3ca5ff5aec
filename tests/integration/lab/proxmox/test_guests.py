"""Cloning, configuring, powering and destroying guests."""

import pytest

from lab.proxmox.model import GIB

CLONE = "/nodes/pve1/qemu/9000/clone"
DB = "/nodes/pve3/qemu/102"


def used_gib(api, storage, node="pve1"):
    return api.get(f"/nodes/{node}/storage", storage=storage)[0]["used"] / GIB


def test_a_clone_is_locked_on_the_source_node_until_it_ends(site, api):
    template = site.guests[9000]
    template.tags = {"debian"}
    gate = site.faults.hold_task("qmclone", vmid=300)
    upid = api.send("POST", CLONE, newid=300, name="web-1", target="pve2").data
    assert gate.reached.wait(10)
    row = api.row("qemu/300")
    assert (row["node"], row["lock"], row["status"], "name" in row) == ("pve1", "clone", "unknown", False)
    assert api.send("PUT", "/nodes/pve1/qemu/300/config", tags="a").reason == "VM is locked (clone)"
    gate.release()
    assert api.finish(upid)[0] == "OK"
    clone = site.guest("web-1")
    assert ":qmclone:9000:" in upid
    assert (clone.node, clone.tags, clone.is_template, "lock" in clone.config) == ("pve2", {"debian"}, False, False)
    assert all(clone.config[key] != template.config[key] for key in ("net0", "smbios1", "scsi0", "ide2"))


def test_the_loser_of_an_id_race_fails_at_once_or_in_its_task(site, api):
    site.clone_by_hand(9000, 300, "near")
    site.clone_by_hand(102, 301, "far")
    assert "config file already exists" in api.send("POST", CLONE, newid=300).reason
    assert "File exists" in api.run("POST", CLONE, newid=301)[0]
    assert [site.guests[vmid].name for vmid in (300, 301)] == ["near", "far"]


@pytest.mark.parametrize(
    ("source", "params", "text"),
    [
        (9000, {"storage": "ceph"}, "not allowed for linked clones"),
        (9000, {"storage": "local-lvm", "full": 1, "target": "pve2"}, "non-shared storage"),
        (9000, {"pool": "nowhere"}, "pool 'nowhere' does not exist"),
        (9001, {"target": "pve2"}, "VM uses local storage"),
        (100, {"full": 0}, "Linked clone feature is not supported"),
    ],
)
def test_clones_that_are_refused(site, api, source, params, text):
    site.add_template(9001, "local", "pve1", storage="local-lvm")
    assert text in api.send("POST", f"/nodes/pve1/qemu/{source}/clone", newid=300, **params).reason


def test_a_failed_clone_removes_itself(site, api):
    site.faults.fail_task("qmclone", log="copy failed")
    assert api.run("POST", CLONE, newid=300, full=1, storage="local-lvm")[0] == "clone failed: copy failed"
    assert 300 not in site.guests
    assert used_gib(api, "local-lvm") == 0


def test_space_is_taken_runs_out_and_is_freed(site, api):
    site.add_storage("small", size_gib=7, shared=False)
    assert api.run("POST", CLONE, newid=300, full=1, storage="small")[0] == "OK"
    assert (used_gib(api, "small"), used_gib(api, "small", "pve2")) == (4, 0)
    assert "free space" in api.run("POST", CLONE, newid=301, full=1, storage="small")[0]
    resize = "/nodes/pve1/qemu/300/resize"
    assert "free space" in api.run("PUT", resize, disk="scsi0", size="8G")[0]
    assert "shrinking" in api.run("PUT", resize, disk="scsi0", size="1G")[0]
    assert api.run("PUT", resize, disk="scsi0", size="+2G")[0] == "OK"
    assert api.run("POST", "/nodes/pve1/qemu/300/config", scsi1="small:1")[0] == "OK"
    assert used_gib(api, "small") == 7
    assert api.run("DELETE", "/nodes/pve1/qemu/300")[0] == "OK"
    assert used_gib(api, "small") == 0


def test_a_stale_digest_is_refused(api):
    digest = api.get(f"{DB}/config")["digest"]
    assert api.send("PUT", f"{DB}/config", tags="a", digest=digest).status == 200
    assert "checksum mismatch" in api.send("PUT", f"{DB}/config", tags="b", digest=digest).reason


def test_new_memory_waits_for_a_power_cycle(site, api):
    api.send("PUT", f"{DB}/config", memory=1024)
    assert (api.get(f"{DB}/config")["memory"], api.get(f"{DB}/config", current=1)["memory"]) == ("1024", "8192")
    api.run("POST", f"{DB}/status/shutdown")
    assert (site.guests[102].memory_mib, site.guests[102].stops) == (1024, 1)


def test_start_overbooks_memory_but_not_cpus(site, api):
    site.add_vm(300, "huge", "pve3", memory=256 * 1024, running=False)
    site.add_vm(301, "wide", "pve3", cores=17, vcpus=1, running=False)
    assert api.run("POST", "/nodes/pve3/qemu/300/status/start")[0] == "OK"
    assert site.peak_memory["pve3"] == 264 * 1024
    assert "MAX 16 vcpus" in api.run("POST", "/nodes/pve3/qemu/301/status/start")[0]
    assert "template" in api.run("POST", "/nodes/pve1/qemu/9000/status/start")[0]


def test_a_deaf_guest_stops_only_by_force(site, api):
    site.guests[102].ignores_shutdown = True
    assert "got timeout" in api.run("POST", f"{DB}/status/shutdown")[0]
    assert api.run("POST", f"{DB}/status/shutdown", forceStop=1)[0] == "OK"
    assert not site.guests[102].running


def test_a_held_task_keeps_the_file_lock(site, api):
    gate = site.faults.hold_task("qmshutdown")
    api.send("POST", f"{DB}/status/shutdown")
    assert gate.reached.wait(10)
    assert "can't lock file" in api.send("PUT", f"{DB}/config", tags="a").reason
    assert [task["status"] for task in api.get("/nodes/pve3/tasks", source="active")] == ["RUNNING"]
    assert api.get("/nodes/pve3/tasks") == []
    assert api.run("POST", f"{DB}/status/stop", **{"overrule-shutdown": 1})[0] == "OK"


def test_a_warning_is_still_success(site, api):
    site.faults.warn_task("vzshutdown", log="old systemd")
    status, log = api.run("POST", "/nodes/pve1/lxc/200/status/shutdown")
    assert (status, site.guests[200].running) == ("WARNINGS: 1", False)
    assert "WARN: old systemd" in log


def test_destroy_respects_protection_and_ha(site, api):
    site.add_vm(300, "kept", "pve1", running=False, protection=1)
    site.add_container(301, "watched", "pve1", running=False)
    site.add_ha(301)
    assert "protection mode" in api.send("DELETE", "/nodes/pve1/qemu/300").reason
    assert "purge parameter not set" in api.send("DELETE", "/nodes/pve1/lxc/301").reason
    assert api.run("DELETE", "/nodes/pve1/lxc/301", purge=1)[0] == "OK"
    assert {row["sid"] for row in api.get("/cluster/ha/resources")} == {"vm:100", "vm:101"}
