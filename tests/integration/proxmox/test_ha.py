import pytest

from lab.proxmox.sites import empty_site
from support.modules import blockers, entry, moves


def prefer(cluster, vmid, nodes, strict=False, failback=True):
    """A group on version 8, and a rule on version 9."""
    if cluster.version == 8:
        cluster.add_ha_group(f"g{vmid}", nodes=nodes, restricted=strict, nofailback=not failback)
        cluster.add_ha(vmid, group=f"g{vmid}")
    else:
        cluster.add_ha(vmid, failback=failback)
        cluster.add_ha_rule(f"r{vmid}", type="node-affinity", resources=f"vm:{vmid}", nodes=nodes, strict=strict)


def test_a_guest_that_ha_would_move_straight_back_is_a_blocker(cluster, site):
    cluster.add_vm(100, "app", "pve1")
    prefer(cluster, 100, "pve1:2,pve2:1")

    assert blockers(site.drain("pve1", fails="blocked")) == {"app": "ha_failback"}
    assert cluster.writes == []


@pytest.mark.parametrize(
    ("nodes", "options", "target"),
    [
        ("pve1:2,pve2:1,pve3:2", {}, "pve3"),
        ("pve1:2,pve3:1", {"strict": True, "failback": False}, "pve3"),
        ("pve1:2", {"failback": False}, "pve2"),
    ],
)
def test_a_guest_goes_where_ha_leaves_it(cluster, site, nodes, options, target):
    app = cluster.add_vm(100, "app", "pve1")
    prefer(cluster, 100, nodes, **options)

    site.drain("pve1")
    cluster.settle()

    assert (app.node, len(cluster.migrations)) == (target, 1)


def test_a_guest_confined_to_its_node_is_a_blocker(cluster, site):
    cluster.add_vm(100, "app", "pve1")
    prefer(cluster, 100, "pve1", strict=True, failback=False)

    assert blockers(site.drain("pve1", fails="blocked")) == {"app": "ha_restricted"}


def test_a_failure_of_has_own_migration_is_reported_with_its_cause(cluster, site):
    cluster.add_vm(100, "app", "pve1")
    cluster.add_ha(100)
    cluster.faults.fail_task("qmigrate", vmid=100, log="target is out of memory")

    assert "target is out of memory" in site.drain("pve1", fails="task_failed")["msg"]
    assert site.drain("pve1")["complete"]


def test_a_request_that_ha_drops_runs_into_the_deadline(cluster, site):
    cluster.add_vm(100, "app", "pve1")
    cluster.add_ha(100)

    def take_target_away():
        cluster.set_maintenance("pve2", True)
        cluster.settle()

    cluster.faults.call("POST", "/qemu/100/migrate", take_target_away)

    assert "HA to act on the request" in site.drain("pve1", wait_timeout=1, fails="timeout")["msg"]


def test_ha_guests_are_restarted_stopped_and_started(cluster, site):
    cluster.add_mapping("pci", "gpu", nodes=["pve1", "pve2"])
    guests = [
        cluster.add_container(200, "container", "pve1"),
        cluster.add_vm(100, "mapped", "pve1", hostpci0="mapping=gpu"),
        cluster.add_vm(101, "raw", "pve1", hostpci0="0000:01:00.0"),
    ]
    for guest in guests:
        cluster.add_ha(guest.vmid)

    site.drain("pve1", allow="restart,shutdown")
    assert [(guest.node == "pve1", guest.running) for guest in guests] == [(False, True), (False, True), (True, False)]

    site.restore("pve1")
    assert [(guest.node, guest.running, guest.stops) for guest in guests] == [("pve1", True, n) for n in (2, 2, 1)]


def test_native_maintenance_is_a_cordon_that_restore_does_not_lift(cluster, site):
    cluster.add_vm(100, "app", "pve3", memory=512)
    cluster.add_ha(100)
    cluster.set_maintenance("pve1", True)
    cluster.settle()

    assert site.select(entry("new"))["host"] == "pve2"
    result = site.restore("pve1")
    assert (result["changed"], result["complete"], result["hosts"][0]["native_maintenance"]) == (False, False, True)
    assert result["warnings"] == ["pve1 stays cordoned by 'proxmox-ha' (HA maintenance mode)"]
    assert blockers(site.drain("pve2", fails="blocked")) == {"pve2": "quorum"}


def test_failback_guests_can_be_left_to_has_maintenance_mode_and_are_then_waited_for(cluster, site):
    app = cluster.add_vm(100, "app", "pve1")
    cluster.add_vm(101, "plain", "pve1")
    prefer(cluster, 100, "pve1:2,pve2:1")

    first = site.drain("pve1", native_maintenance=True)
    assert (list(moves(first)), first["complete"]) == (["plain"], False)
    assert first["left_to_ha"] == [{"name": "app", "id": "100", "host": "pve1"}]

    gate = cluster.faults.hold_task("qmigrate", vmid=100)
    cluster.set_maintenance("pve1", True)
    while not gate.reached.wait(0.02):
        site.call("fleet_info", inspect=False)
    cluster.faults.call("GET", "/cluster/status", gate.release, skip=2)
    second = site.drain("pve1", native_maintenance=True)

    assert (second["complete"], second["left_to_ha"], app.node) == (True, [], "pve2")


class TestRulesBetweenGuests:
    @pytest.fixture
    def cluster(self):
        cluster = empty_site(9)
        cluster.add_vm(100, "a", "pve1")
        cluster.add_vm(101, "b", "pve1")
        cluster.add_vm(102, "c", "pve2", memory=512)
        cluster.add_vm(103, "filler", "pve3", memory=65536)
        for vmid in (100, 101, 102):
            cluster.add_ha(vmid)
        return cluster

    def test_a_negative_rule_holds_even_with_colocate(self, cluster, site):
        cluster.add_ha_rule("apart", type="resource-affinity", affinity="negative", resources="vm:100,vm:102")

        assert moves(site.drain("pve1", allow="colocate"))["a"] == ("pve3", "live")

    def test_a_disabled_rule_is_no_rule(self, cluster, site):
        cluster.add_ha_rule(
            "apart", type="resource-affinity", affinity="negative", resources="vm:100,vm:102", disable=True
        )

        assert moves(site.drain("pve1"))["a"] == ("pve2", "live")

    def test_a_positive_rules_members_are_one_stage_and_all_come_home(self, cluster, site):
        cluster.add_ha_rule("together", type="resource-affinity", affinity="positive", resources="vm:100,vm:101")
        preview = site.drain("pve1", check=True)
        assert [[vm["name"] for vm in stage["vms"]] for stage in preview["stages"]] == [[], ["a", "b"]]

        site.drain("pve1")
        assert [(cluster.guests[v].node, "berth.home.pve1" in cluster.guests[v].tags) for v in (100, 101)] == [
            ("pve2", True)
        ] * 2

        site.restore("pve1")
        assert [(cluster.guests[v].node, cluster.guests[v].tags) for v in (100, 101)] == [("pve1", set())] * 2
        assert len(cluster.migrations) == 4


@pytest.mark.parametrize(("affinity", "nodes"), [("negative", "pve2"), ("positive", "pve1,pve3,pve4")])
def test_the_sign_of_a_node_rule_is_about_nodes_and_not_about_its_guests(serve, affinity, nodes):
    cluster = empty_site(9, 4)
    for vmid in (100, 101, 102):
        cluster.add_vm(vmid, f"app-{vmid}", "pve1")
        cluster.add_ha(vmid)
    cluster.add_ha_rule("r", "node-affinity", "vm:100,vm:101,vm:102", nodes=nodes, strict=True, affinity=affinity)

    serve(cluster).drain("pve1")
    cluster.settle()

    assert [cluster.guests[vmid].node for vmid in (100, 101, 102)] == ["pve3", "pve4", "pve3"]
