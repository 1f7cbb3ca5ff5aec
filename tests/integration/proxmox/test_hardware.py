"""No guest is planned onto a node that cannot run it, whether it moves there or is made there."""

import pytest

from lab.proxmox.cluster import CPU_FLAGS
from lab.proxmox.hardware import V4
from support.modules import blockers, entry, moves

DRAINER = ["Sys.Audit", "VM.Audit", "Datastore.Audit", "SDN.Audit", "Pool.Audit", "Pool.Allocate"]
DRAINER += ["VM.Config.Options", "VM.Migrate", "VM.PowerMgmt"]
RICH = f"{CPU_FLAGS} {V4} vmx hle rtm sse4a sha_ni md_clear"
HOOK = "snippets:snippets/hook.sh"


@pytest.fixture
def cluster(cluster):
    """pve2 is the roomiest node, so it is chosen unless something rules it out."""
    for node in cluster.nodes.values():
        node.cpu_flags, node.sockets = RICH, 2
    cluster.add_storage("snippets", shared=False, kind="dir", content="snippets")
    cluster.add_vm(110, "filler", "pve3", memory=32768)
    return cluster


def without(flag):
    return {"cpu_flags": " ".join(one for one in RICH.split() if one != flag)}


def change(node, traits):
    for name, value in traits.items():
        setattr(node, name, value)


SHORTFALLS = [
    ({"cpu": "x86-64-v3"}, without("avx2"), "cpu_model"),
    ({"cpu": "x86-64-v3"}, without("movbe"), "cpu_model"),
    ({"cpu": "x86-64-v2-AES"}, without("aes"), "cpu_model"),
    ({"cpu": "cputype=x86-64-v4"}, without("avx512vl"), "cpu_model"),
    ({"cpu": "Haswell"}, without("rtm"), "cpu_model"),
    ({"cpu": "Skylake-Server-noTSX-IBRS"}, without("avx512f"), "cpu_model"),
    ({"cpu": "EPYC-Rome"}, without("sse4a"), "cpu_model"),
    ({"cpu": "kvm64,flags=+md-clear;+aes"}, without("md_clear"), "cpu_model"),
    ({"machine": "pc-q35-9.2"}, {"qemu": "9.0"}, "qemu_version"),
    ({"machine": "type=pc-i440fx-9.2+pve1"}, {"qemu": "9.2+pve0"}, "qemu_version"),
    ({}, {"arch": "aarch64"}, "architecture"),
    ({}, {"kvm": False}, "no_kvm"),
    ({"affinity": "12-15"}, {"cpus": 8}, "host_cpu"),
    ({"numa": 1, "numa0": "cpus=0-1,memory=4096,hostnodes=1,policy=bind"}, {"sockets": 1}, "host_cpu"),
]


@pytest.mark.parametrize(("settings", "traits", "reason"), SHORTFALLS)
def test_a_node_that_cannot_run_a_vm_is_no_target(cluster, serve, settings, traits, reason):
    change(cluster.nodes["pve2"], traits)
    vm, site = cluster.add_vm(100, "vm", "pve1", **settings), serve(cluster)

    assert blockers(site.drain("pve1", "pve3", allow="restart", check=True, fails="blocked"))["vm"] == reason
    assert moves(site.drain("pve1", allow="restart")) == {"vm": ("pve3", "live")}
    assert vm.stops == 0


@pytest.mark.parametrize(("settings", "traits", "reason"), SHORTFALLS)
def test_nor_does_it_get_a_clone(cluster, serve, settings, traits, reason):
    change(cluster.nodes["pve2"], traits)
    cluster.guests[9000].config |= settings

    assert serve(cluster).provision(entry("web", not_hosts="pve1"))["vms"][0]["host"] == "pve3"


def test_a_clone_is_not_made_beside_a_template_that_its_own_node_cannot_run(cluster, site):
    cluster.guests[9000].config["cpu"] = "x86-64-v3"
    for node in cluster.nodes.values():
        change(node, without("avx2"))

    assert "avx2" in site.provision(entry("web"), fails="no_fit")["msg"]
    assert cluster.writes == []


@pytest.mark.parametrize(
    ("settings", "traits"),
    [
        ({"cpu": "x86-64-v2-AES"}, without("avx2")),
        ({"cpu": "x86-64-v3,flags=-aes"}, without("aes")),
        ({"cpu": "Haswell-noTSX"}, without("rtm")),
        ({"cpu": "x86-64-v4", "kvm": 0}, {**without("avx512f"), "kvm": False}),
        ({"machine": "pc-q35-8.1"}, {"qemu": "9.0"}),
        ({}, {"qemu": "11.0"}),
    ],
)
def test_a_lesser_node_will_do_for_a_vm_that_asks_for_less(cluster, site, settings, traits):
    change(cluster.nodes["pve2"], traits)
    cluster.add_vm(100, "vm", "pve1", **settings)

    assert moves(site.drain("pve1")) == {"vm": ("pve2", "live")}


def test_nested_virtualisation_moves_live_only_within_one_vendor(cluster, site):
    change(cluster.nodes["pve2"], {"cpu_vendor": "AuthenticAMD", "cpu_flags": RICH.replace("vmx", "svm")})
    cluster.add_vm(100, "vm", "pve1", cpu="x86-64-v3,flags=+nested-virt")

    assert moves(site.drain("pve1")) == {"vm": ("pve3", "live")}


def test_a_container_stays_with_its_architecture(cluster, site):
    cluster.nodes["pve2"].arch = "aarch64"
    cluster.add_container(100, "ct", "pve1")

    assert moves(site.drain("pve1", allow="restart")) == {"ct": ("pve3", "restart")}


def test_in_a_rolling_upgrade_a_vm_moves_live_by_the_machine_that_it_runs_with(cluster, site):
    cluster.nodes["pve2"].qemu = "9.0"
    cluster.add_vm(100, "started-since", "pve1")
    cluster.add_vm(101, "came-from-pve2", "pve1").machine = "pc-i440fx-9.0+pve0"

    found = moves(site.drain("pve1", allow="restart"))

    assert found == {"started-since": ("pve3", "live"), "came-from-pve2": ("pve2", "live")}


def test_a_custom_model_is_read_where_it_can_be(cluster, site, version):
    cluster.add_cpu_model("common", "SandyBridge", "+avx2")
    cluster.add_vm(100, "vm", "pve1", cpu="custom-common")
    change(cluster.nodes["pve2"], without("avx512f"))
    drainer = cluster.add_token("a@pve!x", {"/": DRAINER})

    assert moves(site.drain("pve1", check=True)) == {"vm": ("pve2" if version == 9 else "pve3", "live")}
    assert blockers(site.drain("pve1", "pve3", api_token=drainer, fails="blocked"))["vm"] == "unverified"

    change(cluster.nodes["pve2"], without("avx2"))
    assert moves(site.drain("pve1")) == {"vm": ("pve3", "live")}


def test_a_vm_whose_model_cannot_be_read_returns_to_the_lesser_node_that_it_ran_on(cluster, site):
    cluster.add_cpu_model("common", "SandyBridge")
    change(cluster.nodes["pve1"], without("avx512f"))
    cluster.add_vm(100, "vm", "pve1", cpu="custom-common")
    drainer = cluster.add_token("a@pve!x", {"/": DRAINER})
    site.drain("pve1", api_token=drainer)

    assert moves(site.restore("pve1", api_token=drainer)) == {"vm": ("pve1", "live")}


@pytest.mark.parametrize("settings", [{"amd-sev": "type=std"}, {"vga": "virtio-gl"}])
def test_state_that_qemu_cannot_send_needs_a_restart(cluster, site, settings):
    cluster.add_vm(100, "vm", "pve1", **settings)

    assert blockers(site.drain("pve1", fails="blocked")) == {"vm": "needs_restart"}


class TestRestart:
    @pytest.fixture
    def vm(self, cluster):
        cluster.add_mapping("usb", "dongle", nodes=["pve1", "pve2", "pve3"])
        return cluster.add_vm(100, "vm", "pve1", usb0="mapping=dongle")

    @pytest.mark.parametrize("pending", [{"cpu": "x86-64-v4"}, {"net0": "virtio=BC:24:11:00:00:01,bridge=vmbr1"}])
    def test_it_applies_what_is_pending_so_the_target_must_run_that(self, cluster, site, vm, pending):
        change(cluster.nodes["pve2"], without("avx512f"))
        cluster.nodes["pve3"].bridges += ("vmbr1",)
        vm.pending = dict(pending)

        assert moves(site.drain("pve1", allow="restart")) == {"vm": ("pve3", "restart")}

    @pytest.mark.parametrize(
        ("pending", "reason"), [({"hostpci0": "0000:01:00.0"}, "passthrough"), ({"hotplug": "memory"}, "cannot_start")]
    )
    def test_none_is_begun_that_would_leave_the_vm_off(self, site, vm, pending, reason):
        vm.pending = dict(pending)

        assert (blockers(site.drain("pve1", allow="restart", fails="blocked")), vm.stops) == ({"vm": reason}, 0)

    def test_a_paused_vm_cannot_be_shut_down(self, cluster, site, vm):
        vm.paused = True
        cluster.settle()

        assert blockers(site.drain("pve1", allow="restart,shutdown", fails="blocked")) == {"vm": "paused"}


class TestMappedDevices:
    @pytest.fixture
    def gpu(self, cluster):
        cluster.add_vm(100, "vm", "pve1", hostpci0="mapping=gpu")
        return cluster.add_mapping("pci", "gpu", nodes=["pve1", "pve2", "pve3"])

    def test_a_mapping_to_a_device_that_is_gone_is_none(self, site, gpu):
        gpu.broken = ("pve2",)

        assert moves(site.drain("pve1", allow="restart")) == {"vm": ("pve3", "restart")}

    @pytest.mark.parametrize(("spare", "sees", "target"), [(0, True, "pve3"), (1, True, "pve2"), (1, False, "pve3")])
    def test_a_device_that_another_vm_holds_is_not_free(self, cluster, site, gpu, spare, sees, target):
        cluster.add_vm(101, "holder", "pve2", hostpci0="mapping=gpu")
        gpu.nodes += ("pve2",) * spare
        token = cluster.add_token("a@pve!x", {"/": DRAINER + ["Mapping.Audit"] * sees})

        assert moves(site.drain("pve1", allow="restart", api_token=token)) == {"vm": (target, "restart")}

    def test_two_vms_do_not_count_on_one_device(self, cluster, site, gpu):
        gpu.nodes += ("pve1",)
        cluster.add_vm(101, "second", "pve1", hostpci0="mapping=gpu")

        assert {target for target, _ in moves(site.drain("pve1", allow="restart")).values()} == {"pve2", "pve3"}
        assert {target for target, _ in moves(site.restore("pve1")).values()} == {"pve1"}

    def test_none_is_dealt_a_device_of_a_cordoned_node(self, cluster, site, gpu):
        cluster.add_node("pve4", cpu_flags=RICH)
        gpu.nodes += ("pve1", "pve4")
        cluster.add_vm(101, "second", "pve1", hostpci0="mapping=gpu")
        site.cordon("pve2")

        assert {target for target, _ in moves(site.drain("pve1", allow="restart")).values()} == {"pve3", "pve4"}

    def test_clones_go_where_a_device_is_free(self, cluster, site, gpu):
        cluster.guests[9000].config["hostpci0"] = "mapping=gpu"

        assert {vm["host"] for vm in site.provision(entry("web", count=2))["vms"]} == {"pve2", "pve3"}


class TestSnippets:
    @pytest.mark.parametrize("settings", [{"hookscript": HOOK}, {"cicustom": f"user={HOOK}"}])
    def test_a_guest_goes_only_where_its_snippet_is(self, cluster, site, settings):
        cluster.add_snippet(HOOK, ["pve1", "pve3"])
        cluster.add_vm(100, "vm", "pve1", **settings)

        assert moves(site.drain("pve1")) == {"vm": ("pve3", "live")}

    def test_a_new_vm_too(self, cluster, site):
        cluster.add_snippet(HOOK, ["pve3"])

        assert site.provision(entry("web", proxmox={"cicustom": f"user={HOOK}"}))["vms"][0]["host"] == "pve3"

    def test_one_that_cannot_be_seen_is_not_counted_on(self, cluster, site):
        cluster.add_vm(100, "vm", "pve1", hookscript=HOOK)

        result = site.drain("pve1", api_token=cluster.add_token("a@pve!x", {"/": DRAINER}), fails="blocked")

        assert blockers(result) == {"vm": "unverified"}
        assert "Datastore.Allocate on /storage/snippets" in result["msg"]

    def test_one_on_shared_storage_needs_only_that_storage(self, cluster, site):
        cluster.add_storage("nas", kind="nfs", content="snippets", nodes=["pve1", "pve3"])
        cluster.add_vm(100, "vm", "pve1", hookscript="nas:snippets/hook.sh")

        found = moves(site.drain("pve1", api_token=cluster.add_token("a@pve!x", {"/": DRAINER})))

        assert found == {"vm": ("pve3", "live")}


def test_a_bridge_that_not_even_the_vms_own_node_lists_shows_an_incomplete_listing(cluster, site):
    for node in cluster.nodes.values():
        node.bridges, node.unlisted_bridges = (), ("vmbr0",)
    cluster.add_vm(100, "vm", "pve1")

    message = site.drain("pve1", fails="blocked")["msg"]

    assert ("incomplete" in message, "interfaces.d" in message, "no vmbr0" in message) == (True, True, False)


@pytest.mark.parametrize("lacking", [None, "pve1", "pve2"])
def test_connections_move_along_where_both_nodes_can_do_that(cluster, site, version, lacking):
    cluster.add_vm(100, "vm", "pve1", net0="virtio=BC:24:11:00:00:01,bridge=vmbr0,firewall=1")
    if lacking:
        cluster.nodes[lacking].moves_conntrack = False

    site.drain("pve1")

    (request,) = (request for request in cluster.writes if request.path.endswith("/migrate"))
    assert ("with-conntrack-state" in request.params) == (version == 9 and lacking is None)


@pytest.mark.parametrize("kind", ["live", "restart", "ha"])
def test_a_start_that_fails_on_the_target_quotes_qemu(cluster, site, kind):
    cluster.add_mapping("usb", "dongle", nodes=["pve1", "pve2"])
    cluster.add_vm(100, "vm", "pve1", cpu="x86-64-v3", usb0=None if kind == "live" else "mapping=dongle")
    if kind == "ha":
        cluster.add_ha(100)
    cluster.faults.call("POST", "/qemu/100/migrate", lambda: change(cluster.nodes["pve2"], without("avx2")))

    assert "requested feature: CPUID.avx2" in site.drain("pve1", allow="restart", fails="task_failed")["msg"]
