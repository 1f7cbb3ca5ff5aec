"""Resizing through vm_autoscale."""

import json

import pytest

from support.modules import Site, blockers, entry, moves
from support.proxmox_resizing import HOTPLUG, OPTED_IN, add_web, leftovers, mark, quick_site, size_of, steps, wanting
from support.soak import SOAK

PLUGGABLE = {"cores": 8, "vcpus": 2, **HOTPLUG}
AUTO = f"{OPTED_IN};berth.move.auto"

pytestmark = pytest.mark.soak


@pytest.fixture(params=[8, 9] if SOAK else [9], ids="pve{}".format)
def version(request):
    """The two resize alike, and the sweep and the history's tests use both."""
    return request.param


@pytest.fixture
def cluster(version):
    return quick_site(version)


def resize(site, cpu, gib, **options):
    return site.call("vm_autoscale", metrics=wanting(cpu, gib), **options)


@pytest.mark.parametrize("version", [8, 9], ids="pve{}".format)
def test_a_vm_grows_and_shrinks_while_it_runs(cluster, site):
    web = add_web(cluster, **PLUGGABLE, balloon=3072)

    preview = resize(site, 6, 12, check=True)
    assert cluster.writes == []
    grown = resize(site, 6, 12)

    assert steps(grown) == [("resize", "web", "live")]
    assert grown["sizes"] == preview["sizes"] == {"web": {"cpu": 6, "memory": 12288}}
    assert (size_of(web), web.config["balloon"]) == ((6, 12), 3072)
    assert not resize(site, 6, 12)["changed"]

    resize(site, 1, 2)
    assert (size_of(web), web.config["balloon"]) == ((1, 2), 2048)
    assert (web.cores, web.stops, web.pending, leftovers(cluster)) == (8, 0, {}, [])


@pytest.mark.parametrize(
    ("config", "gib", "valid"),
    [
        (HOTPLUG, 64, 65),
        ({**HOTPLUG, "hugepages": "1024"}, 34, 35),
        ({**HOTPLUG, "hugepages": "1024", "sockets": 2, "cores": 1}, 35, 36),
        ({"numa": 1, "hugepages": "1024", "sockets": 2, "cores": 1}, 7, 8),
        ({}, 64, 64),
    ],
)
def test_memory_is_a_size_that_the_vm_can_start_with(cluster, site, config, gib, valid):
    web = add_web(cluster, running=False, **config)

    assert steps(resize(site, 2, gib)) == [("resize", "web", "offline")]
    assert (size_of(web), web.running) == ((2, valid), False)


def test_the_ladder_of_a_hotplug_that_is_only_pending_counts_too(cluster, site):
    web = add_web(cluster)
    web.pending = dict(HOTPLUG)

    resize(site, 2, 64, allow="restart")

    assert (size_of(web), web.running) == ((2, 65), True)


@pytest.mark.parametrize(
    ("config", "meanwhile"),
    [({}, (2, 4)), ({"cores": 3, "vcpus": 2, **HOTPLUG}, (2, 8)), ({"cores": 4, "vcpus": 2, "hotplug": "cpu"}, (4, 4))],
)
def test_a_change_that_needs_a_restart_is_pending_until_one_is_allowed(cluster, site, config, meanwhile):
    web = add_web(cluster, **config)

    preview, first, second = resize(site, 4, 8, check=True), resize(site, 4, 8), resize(site, 4, 8)

    for result in (preview, first, second):
        assert result["pending"] == {"web": {"cpu": 4, "memory": 8192}}
        assert result["sizes"] == {"web": {"cpu": meanwhile[0], "memory": meanwhile[1] * 1024}}
    assert (first["changed"], second["changed"], first["warnings"], size_of(web)) == (True, False, [], meanwhile)

    done = resize(site, 4, 8, allow="restart")
    assert (steps(done), done["pending"]) == ([("resize", "web", "restart")], {})
    assert (size_of(web), web.running, web.stops, leftovers(cluster)) == ((4, 8), True, 1, [])


def test_a_pending_size_holds_its_room_until_somebody_restarts_the_vm(cluster, site):
    web = add_web(cluster)
    resize(site, 2, 100)
    site.select(entry("big", memory="64GiB", only_hosts="pve1"), fails="no_fit")

    web.power_off()
    web.running = True

    assert steps(resize(site, 2, 100)) == [("tag", "web", None)]
    assert leftovers(cluster) == []


def test_pending_cores_keep_a_vm_off_a_node_that_has_too_few(cluster, site):
    cluster.add_node("small", cpus=8, memory_gib=512)
    add_web(cluster)
    assert moves(site.drain("pve1", check=True)) == {"web": ("small", "live")}

    resize(site, 12, 4)

    assert moves(site.drain("pve1", check=True)) == {"web": ("pve2", "live")}


def test_a_pending_change_that_is_no_longer_needed_is_reverted_and_no_other(cluster, site):
    web = add_web(cluster)
    web.pending["bios"] = "ovmf"
    resize(site, 8, 16)

    assert resize(site, 2, 4)["pending"] == {}
    assert (size_of(web), web.pending, leftovers(cluster)) == ((2, 4), {"bios": "ovmf"}, [])


def test_somebody_elses_pending_memory_outlives_a_live_change_of_cpu(cluster, site):
    web = add_web(cluster, cores=8, vcpus=2, hotplug="cpu")
    web.pending = {"memory": 6144, "cores": 12}

    resize(site, 4, 4)

    assert (size_of(web), web.pending, leftovers(cluster)) == ((4, 4), {"memory": 6144, "cores": 12}, [])
    assert not resize(site, 4, 4)["changed"]


@pytest.mark.parametrize(
    ("node_cpus", "cpu", "layout"), [(16, 6, (2, 3, None)), (16, 5, (2, 3, 5)), (15, 15, (1, 15, None))]
)
def test_sockets_are_kept_where_the_node_has_the_cores(cluster, site, node_cpus, cpu, layout):
    cluster.set_cpus("pve1", node_cpus)
    web = add_web(cluster, sockets=2, cores=1)

    resize(site, cpu, 4, allow="restart")

    assert (tuple(map(web.config.get, ("sockets", "cores", "vcpus"))), web.running) == (layout, True)


def test_a_vm_gets_no_more_cores_than_its_node_has(cluster, site):
    cluster.set_cpus("pve1", 6)
    web = add_web(cluster)

    result = resize(site, 12, 4, allow="restart")

    assert (web.cores, web.running, blockers(result)) == (6, True, {"web": "no_room"})


def test_an_ha_guest_is_restarted_through_ha(cluster, site):
    web = add_web(cluster)
    cluster.add_ha(100)

    resize(site, 4, 8, allow="restart")
    cluster.settle()

    assert (size_of(web), web.running, web.stops, cluster.ha.services[100].state) == ((4, 8), True, 1, "started")


@pytest.mark.parametrize(
    ("before", "cpu", "after"),
    [
        ({"cores": 2}, 4, (4, None)),
        ({"cores": 2}, 16, (16, None)),
        ({"cores": 2, "cpulimit": 2}, 4, (4, 4)),
        ({"cores": 2, "cpulimit": 1.5}, 4, (4, 1.5)),
        ({"cpulimit": 0.5}, 3, (None, 3)),
        ({}, 2, (2, None)),
    ],
)
def test_a_container_is_resized_while_it_runs(cluster, site, before, cpu, after):
    web = mark(cluster.add_container(200, "web", "pve1", **before))

    assert resize(site, cpu, 2)["sizes"] == {"web": {"cpu": cpu, "memory": 2048}}
    assert (tuple(map(web.config.get, ("cores", "cpulimit"))), web.memory_mib, web.stops) == (after, 2048, 0)
    assert not resize(site, cpu, 2)["changed"]


def test_a_container_with_only_a_quota_can_have_part_of_a_core(cluster, site):
    web = mark(cluster.add_container(200, "web", "pve1", cpulimit=0.25), OPTED_IN.replace("cpu-1-", "cpu-0.25-"))

    assert resize(site, 0.75, 1)["sizes"]["web"]["cpu"] == web.config["cpulimit"] == 0.75


def test_a_vm_that_cannot_be_resized_holds_up_no_other(cluster, site):
    web = add_web(cluster, **PLUGGABLE)
    mark(cluster.add_vm(101, "bad", "pve1"), OPTED_IN.replace("1g-100g", "9g-2g"))
    mark(cluster.add_vm(102, "laid-out", "pve1", numa=1, numa0="cpus=0-1,memory=4096"))
    mark(cluster.add_vm(103, "busy", "pve1", lock="backup"))
    mark(cluster.add_vm(104, "lost", "pve3"))
    cluster.set_online("pve3", False)
    metrics = dict.fromkeys(("web", "bad", "laid-out", "busy", "lost"), wanting(4, 8)["web"])

    result = site.call("vm_autoscale", metrics=metrics)

    assert (steps(result), size_of(web)) == ([("resize", "web", "live")], (4, 8))
    assert blockers(result) == {"laid-out": "numa", "busy": "locked", "lost": "host_offline"}
    assert any("guest 101 cannot be read: berth.bounds.min.memory: 9 GiB" in line for line in result["warnings"])


def test_growth_moves_a_neighbour(cluster, site):
    web = add_web(cluster, **PLUGGABLE)
    other = mark(cluster.add_vm(101, "other", "pve1", memory=120 * 1024), "berth.move.auto")

    assert steps(resize(site, 2, 16)) == [("move", "other", "live"), ("resize", "web", "live")]
    assert (web.node, size_of(web), other.node) == ("pve1", (2, 16), "pve2")
    assert max(cluster.peak_memory.values()) <= 128 * 1024


def test_growth_moves_the_vm_itself_to_a_node_with_the_cores(cluster, site):
    cluster.set_cpus("pve1", 8)
    cluster.set_cpus("pve2", 8)
    web = add_web(cluster, AUTO)

    assert steps(resize(site, 12, 4, allow="restart")) == [("move", "web", "live"), ("resize", "web", "restart")]
    assert (web.node, size_of(web), web.running, leftovers(cluster)) == ("pve3", (12, 4), True, [])


def test_an_export_plans_as_the_live_site_does(cluster, site, tmp_path):
    add_web(cluster, **PLUGGABLE)
    mark(cluster.add_vm(101, "other", "pve1", memory=100 * 1024), "berth.move.auto")
    mark(cluster.add_vm(102, "cold", "pve2"))
    mark(cluster.add_container(200, "dns", "pve3", cores=1))
    site.call("vm_autoscale", vms="cold", metrics=wanting(4, 8, "cold"))
    path = tmp_path / "fleet.json"
    path.write_text(json.dumps(site.call("fleet_info")["fleet"]))
    export = Site({"provider": "file", "fleet_file": str(path)})
    metrics = wanting(8, 64) | wanting(4, 8, "cold") | wanting(2, 2, "dns")

    for allow, count in (([], 3), (["restart"], 4)):
        live, offline = (one.call("vm_autoscale", metrics=metrics, allow=allow, check=True) for one in (site, export))
        assert len(steps(live)) == count
        assert [offline[key] for key in ("plan", "sizes", "pending")] == [
            live[key] for key in ("plan", "sizes", "pending")
        ]


@pytest.mark.parametrize(("config", "allow"), [(PLUGGABLE, []), ({}, []), ({}, ["restart"])])
def test_a_saved_plan_is_applied_once(cluster, site, config, allow):
    web = add_web(cluster, **config)
    mark(cluster.add_vm(101, "other", "pve1", memory=120 * 1024), "berth.move.auto")
    plan = resize(site, 4, 16, allow=allow, check=True)["plan"]

    assert resize(site, 4, 16, allow=allow, plan=plan)["changed"]
    assert size_of(web.after_restart()) == (4, 16)
    assert not resize(site, 4, 16, allow=allow, plan=plan)["changed"]


def test_a_saved_plan_does_not_restart_a_vm_without_the_consent(cluster, site):
    add_web(cluster)

    resize(site, 4, 8, plan=resize(site, 4, 8, allow="restart", check=True)["plan"], fails="stale_plan")

    assert [write for write in cluster.writes if "/qemu/" in write.path] == []


def test_missing_privileges_are_named_before_any_write(cluster, site):
    add_web(cluster)
    reading = ["Sys.Audit", "VM.Audit", "Datastore.Audit", "SDN.Audit", "Pool.Audit", "Pool.Allocate"]
    needed = ["VM.Config.CPU", "VM.Config.Memory", "VM.Config.Options", "VM.PowerMgmt"]

    token = cluster.add_token("ops@pve!x", {"/": reading})
    refusal = resize(site, 4, 8, allow="restart", api_token=token, fails="missing_privileges")["msg"]

    assert "; ".join(f"{name} on /vms/100" for name in needed) in refusal
    assert cluster.writes == []
    assert resize(site, 4, 8, allow="restart", api_token=cluster.add_token("ops@pve!y", {"/": reading + needed}))[
        "changed"
    ]
