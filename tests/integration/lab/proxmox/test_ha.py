"""The HA manager."""

import pytest

MIGRATE = "/nodes/pve1/qemu/100/migrate"


def moves(site):
    return [(record.vmid, record.target, record.ok) for record in site.migrations]


def prefer_pve1(site, failback=True, strict=False):
    if site.version == 8:
        site.add_ha_group("g", nodes="pve1:2,pve2:1", restricted=strict, nofailback=not failback)
        site.add_ha(100, group="g")
    else:
        site.add_ha_rule("r", type="node-affinity", resources="vm:100", nodes="pve1:2,pve2:1", strict=strict)
        site.add_ha(100, failback=failback)


def test_a_request_ends_before_the_guest_moves(site, api):
    upid = api.send("POST", MIGRATE, target="pve3", online=1).data
    while api.get(f"/nodes/pve1/tasks/{upid}/status")["status"] == "running":
        pass
    assert ":hamigrate:" in upid
    assert site.migrations == []
    gate = site.faults.hold_task("qmigrate")
    site.ha_seconds = 0.005
    assert gate.reached.wait(10)
    assert (api.row("qemu/100")["hastate"], api.row("qemu/100")["node"]) == ("migrate", "pve1")
    gate.release()
    site.settle()
    assert (api.row("qemu/100")["hastate"], api.row("qemu/100")["node"]) == ("started", "pve3")


def test_a_failed_move_does_not_show_in_the_request(site, api):
    site.faults.fail_task("qmigrate", vmid=100)
    assert api.run("POST", MIGRATE, target="pve3", online=1)[0] == "OK"
    assert (moves(site), api.row("qemu/100")["hastate"]) == ([(100, "pve3", False)], "started")


def test_a_target_in_maintenance_is_dropped_silently(site, api):
    site.set_maintenance("pve3", True)
    assert (api.run("POST", MIGRATE, target="pve3", online=1)[0], moves(site)) == ("OK", [])


@pytest.mark.parametrize("version", [8, 9])
@pytest.mark.parametrize(
    ("failback", "strict", "ends_on"), [(True, False, "pve1"), (False, False, "pve3"), (False, True, "pve1")]
)
def test_node_preferences_can_undo_a_move(site, api, failback, strict, ends_on):
    prefer_pve1(site, failback, strict)
    api.run("POST", MIGRATE, target="pve3", online=1)
    assert (moves(site)[0], site.guests[100].node) == ((100, "pve3", True), ends_on)


def test_a_positive_rule_drags_its_members(site, api):
    site.add_ha(200)
    site.add_ha_rule("r", type="resource-affinity", affinity="positive", resources="vm:100,ct:200")
    assert api.get(MIGRATE)["dependent-ha-resources"] == ["ct:200"]
    api.run("POST", MIGRATE, target="pve3", online=1)
    assert sorted(moves(site)) == [(100, "pve3", True), (200, "pve3", True)]
    assert (site.guests[200].running, site.guests[200].stops) == (True, 1)


@pytest.mark.parametrize("disable", [False, True])
def test_a_negative_rule_refuses_unless_disabled(site, api, disable):
    site.add_ha_rule("r", type="resource-affinity", affinity="negative", resources="vm:100,vm:101", disable=disable)
    assert ("pve2" in api.get(MIGRATE)["allowed_nodes"]) == disable
    status, _ = api.run("POST", MIGRATE, target="pve2", online=1)
    assert (status == "OK", site.guests[100].node == "pve2") == (disable, disable)


@pytest.mark.parametrize("version", [8, 9])
def test_maintenance_moves_running_ha_guests_away_and_back(site, api):
    site.add_vm(300, "asleep", "pve1", running=False)
    site.add_ha(300)
    site.set_maintenance("pve1", True)
    assert api.row("node/pve1")["hastate"] == "online"
    site.settle()
    assert (api.row("node/pve1")["hastate"], api.row("node/pve1")["status"]) == ("maintenance", "online")
    lrm = next(row for row in api.get("/cluster/ha/status/current") if row["id"] == "lrm:pve1")
    assert "maintenance mode" in lrm["status"]
    site.set_maintenance("pve1", False)
    site.settle()
    assert moves(site) == [(100, "pve3", True), (100, "pve1", True)]


def test_maintenance_keeps_trying_a_guest_that_cannot_move(site):
    site.guests[200].config["mp0"] = "/srv/data,mp=/data"
    site.add_ha(110)
    site.add_ha(200)
    site.set_maintenance("pve1", True)
    site.settle()
    attempts = [ok for vmid, _, ok in moves(site) if vmid == 110]
    assert len(attempts) > 1
    assert not any(attempts)
    assert (site.guests[200].node, site.guests[200].running, site.guests[200].stops > 1) == ("pve1", True, True)
    del site.guests[110].config["hostpci0"]
    site.settle()
    assert site.guests[110].node != "pve1"


def test_power_requests_go_through_the_manager(site, api):
    assert "Requesting HA stop" in api.run("POST", "/nodes/pve1/qemu/100/status/shutdown")[1]
    assert (site.guests[100].running, api.row("qemu/100")["hastate"]) == (False, "stopped")
    assert "Requesting HA start" in api.run("POST", "/nodes/pve1/qemu/100/status/start")[1]
    assert (site.guests[100].running, api.row("qemu/100")["hastate"]) == (True, "started")


def test_version_9_has_no_groups(api):
    assert "migrated to rules" in api.send("GET", "/cluster/ha/groups").reason
