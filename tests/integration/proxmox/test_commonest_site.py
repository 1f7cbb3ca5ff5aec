"""Three nodes with Ceph, HA guests, containers, a passthrough VM and a three-member control plane."""

import json

import pytest

from lab.proxmox.sites import ceph_site
from support.modules import Site, blockers, entry, moves

VMS = [entry("cp", count=3, control_plane="prod"), entry("worker", count=2, anti_affinity="workers")]
ALLOW = ["restart", "shutdown"]


@pytest.fixture
def cluster(version):
    return ceph_site(version)


def state(cluster):
    return {guest.name: (guest.node, guest.running, guest.tags) for guest in cluster.guests.values()}


def test_drain_and_restore_leave_everything_as_it_was(cluster, site):
    site.provision(*VMS)
    before = state(cluster)
    assert {cluster.guest(f"cp-{number}").node for number in (1, 2, 3)} == {"pve1", "pve2", "pve3"}

    drained = site.drain("pve1", allow=ALLOW)
    assert (drained["complete"], drained["hosts"][0]["state"], drained["hosts"][0]["vms"]) == (
        True,
        "drained",
        ["gpu-1"],
    )
    assert [guest.name for guest in cluster.guests.values() if guest.node == "pve1" and guest.running] == []
    assert [warning for warning in drained["warnings"] if "of control plane prod share" in warning]

    site.restore("pve1")
    assert state(cluster) == before
    assert {guest.name: guest.stops for guest in cluster.guests.values() if guest.stops} == {"gpu-1": 1, "dns-1": 2}
    assert sorted(cluster.pools) == ["berth", "berth/lease-3"]


def test_every_second_run_writes_nothing_and_takes_no_lease(cluster, site):
    for run in (
        lambda: site.provision(*VMS),
        lambda: site.drain("pve1", allow=ALLOW),
        lambda: site.restore("pve1"),
        lambda: site.delete(*VMS),
    ):
        assert run()["changed"]
        cluster.requests.clear()
        assert (run()["changed"], cluster.writes) == (False, [])


def test_a_drain_that_cannot_finish_changes_nothing_and_lists_every_blocker(cluster, site):
    result = site.drain("pve1", fails="blocked")

    assert blockers(result) == {"dns-1": "needs_restart", "gpu-1": "passthrough"}
    assert "allow: [restart]" in result["msg"]
    assert "allow: [shutdown]" in result["msg"]
    assert (result["changed"], cluster.writes) == (False, [])


def test_a_partial_drain_moves_what_it_can_and_says_that_it_is_not_complete(cluster, site):
    result = site.drain("pve1", all_or_nothing=False)

    assert (result["complete"], result["hosts"][0]["state"]) == (False, "draining")
    assert result["hosts"][0]["vms"] == ["dns-1", "gpu-1"]
    assert len(result["warnings"]) == 2


def test_check_mode_returns_the_plan_that_the_real_run_follows_and_writes_nothing(cluster, site):
    preview = site.drain("pve1", allow=ALLOW, check=True)
    assert (preview["changed"], cluster.writes) == (True, [])
    assert preview["diff"]["before"]["vms"]["app-1"] == {"host": "pve1", "running": True}
    assert preview["diff"]["after"]["vms"]["gpu-1"] == {
        "host": "pve1",
        "running": False,
        "marks": {"stopped_for": "pve1"},
    }
    assert preview["diff"]["after"]["hosts"] == {"pve1": ["cordoned by manual"]}

    real = site.drain("pve1", allow=ALLOW)

    assert (real["plan"], real["diff"]) == (preview["plan"], preview["diff"])
    assert moves(real) == {"app-1": ("pve2", "live"), "dns-1": ("pve3", "restart")}


def test_an_export_plans_exactly_as_the_live_site_does(cluster, site, tmp_path):
    site.provision(*VMS)
    cluster.add_vm(120, "local", "pve1", storage="local-lvm", disk_gib=300, tags="plb_pin_pve1;plb_pin_pve3")
    cluster.settle()
    policy = {"host_overrides": [{"name": "pve[12]", "zone": "a"}], "vm_overrides": [{"name": "app-*", "zone": "a"}]}
    path = tmp_path / "fleet.json"
    path.write_text(json.dumps(site.call("fleet_info", policy=policy)["fleet"]))
    export = Site({"provider": "file", "fleet_file": str(path)})

    for ask in (
        lambda site: site.drain("pve1", allow=ALLOW, policy=policy, check=True),
        lambda site: site.drain("pve1", policy=policy, check=True, fails="blocked"),
        lambda site: site.provision(
            *VMS, entry("log", count=2, storage="local-lvm", disk=200), policy=policy, check=True
        ),
    ):
        live = ask(site)["plan"]
        assert live["steps"]
        assert ask(export)["plan"] == live


def test_selecting_makes_no_request_for_each_vm(cluster, site):
    def requests(count):
        cluster.requests.clear()
        site.select(entry("web", count=count, tags="plb_pin_pve2"))
        return sorted(request.path for request in cluster.requests)

    few = requests(1)
    for vmid in range(300, 400):
        cluster.add_vm(vmid, f"vm-{vmid}", f"pve{vmid % 3 + 1}", cores=1, memory=256)

    assert requests(10) == few
    assert [path for path in few if "/config" in path and "/nodes/" in path] == ["/nodes/pve1/qemu/9000/config"]


def test_a_drain_inspects_only_the_vms_that_it_may_move(cluster, site):
    cluster.add_vm(120, "fixed", "pve1", tags="plb_ignore")

    site.drain("pve1", allow="restart", all_or_nothing=False)

    parts = [request.path.split("/") for request in cluster.requests]
    assert {part[4] for part in parts if len(part) > 4 and part[3] in ("qemu", "lxc")} == {"100", "110", "200"}


def test_rules_given_at_provisioning_bind_a_later_drain_that_knows_only_the_host_and_the_policy(cluster, site):
    cluster.remove_guest(102)
    cluster.add_node("pve4", cpus=16, memory_gib=1024)
    cluster.add_node("pve5", cpus=16, memory_gib=2048)
    policy = {"host_overrides": [{"name": "pve[1-4]", "zone": "East.1"}]}
    made = site.provision(
        entry("db", count=2, zone="East.1", anti_affinity="db", not_with="db-guard", not_hosts="pve1"),
        entry("db-guard", only_hosts="pve3"),
        policy=policy,
    )
    assert made["placements"] == {"db-1": "pve4", "db-2": "pve2", "db-guard": "pve3"}

    result = site.drain("pve4", policy=policy, fails="blocked")

    for reason in ("in not_hosts", "barred by anti_affinity", "barred by not_with", "in another zone"):
        assert reason in result["msg"]
