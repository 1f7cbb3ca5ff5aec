"""No wave costs Ceph what it cannot lose. The lab's watcher, which places the data by itself, is the judge."""

import itertools
import random

import pytest
import yaml

from lab.proxmox.sites import empty_site, racked_site
from support.modules import Site
from support.soak import rounds

pytestmark = pytest.mark.usefixtures("clock")

TWO_HOSTS = ("chooseleaf indep 2 type host", "emit")


@pytest.fixture
def cluster():
    return empty_site(nodes=5)


@pytest.fixture
def ceph(cluster):
    """Any two nodes may go: each has a monitor and a manager, and the pool has copies to spare."""
    ceph = cluster.add_ceph(recovery_seconds=0)
    ceph.monitors, ceph.managers = list(cluster.nodes), list(cluster.nodes)
    ceph.add_pool("vms", size=4, min_size=2)
    return ceph


def waves(site, most=2, **options):
    return site.call("maintenance_waves", max_hosts=most, **options)["waves"]


def refusal(site, **options):
    result = site.call("maintenance_waves", fails="blocked", **options)
    assert {blocker["reason"] for blocker in result["blockers"]} == {"storage_cluster"}
    return result["msg"]


def outages_without(cluster, nodes):
    before = len(cluster.watcher.outages)
    for online in (False, True):
        for node in nodes:
            cluster.set_online(node, online)
    return [outage.what for outage in cluster.watcher.outages[before:]]


def together(found, *hosts):
    return any(set(hosts) <= set(wave) for wave in found)


def test_with_enough_of_everything_two_go_at_once(site, ceph):
    assert sorted(map(len, waves(site))) == [1, 2, 2]


@pytest.mark.parametrize(
    ("daemons", "nodes", "outage"),
    [
        ("monitors", ["pve1", "pve2", "pve3"], "the monitors' quorum"),
        ("managers", ["pve1", "pve2"], "the managers"),
        ("metadata_servers", ["pve1", "pve2"], "I/O of CephFS"),
    ],
)
def test_the_hosts_that_a_service_needs_are_kept_apart(site, cluster, ceph, daemons, nodes, outage):
    setattr(ceph, daemons, nodes)

    found = waves(site, hosts=nodes)

    assert (found, outages_without(cluster, nodes[:2])) == ([[node] for node in nodes], [outage])
    assert [outages_without(cluster, wave) for wave in waves(site)] == [[]] * 3


def test_each_rank_of_cephfs_needs_a_server(site, ceph):
    ceph.metadata_servers, ceph.ranks = ["pve1", "pve2", "pve3"], 2

    assert len(waves(site, hosts=ceph.metadata_servers)) == 3


@pytest.mark.parametrize(
    ("pool", "count"),
    [
        ({"size": 3, "min_size": 2}, 5),
        ({"size": 3, "min_size": 1}, 3),
        ({"size": 5, "min_size": 4, "erasure": True}, 5),
        ({"size": 5, "min_size": 3, "erasure": True}, 3),
        ({"size": 4, "min_size": 2, "domain": "osd"}, 5),
        ({"size": 6, "min_size": 4}, 5),  # with five hosts, it never had its sixth copy
    ],
)
def test_the_most_fragile_pool_sets_the_size_of_a_wave(site, cluster, ceph, pool, count):
    ceph.add_pool("other", **pool)

    assert [outages_without(cluster, wave) for wave in waves(site)] == [[]] * count


def test_a_pool_binds_only_the_hosts_that_have_its_device_class(site, ceph):
    ceph.device_classes = {0: "nvme", 2: "nvme", 4: "nvme"}
    ceph.add_pool("fast", device_class="nvme")

    assert len(waves(site, hosts="pve1,pve2,pve3")) == 3
    assert waves(site, hosts="pve1,pve4") == [["pve1", "pve4"]]


def test_an_osd_in_a_bucket_of_another_name_is_found_on_its_node(site, ceph):
    ceph.bucket_names = {node: f"{node}-ssd" for node in ceph.nodes}
    ceph.add_pool("vms")

    assert len(waves(site)) == 5


@pytest.mark.parametrize(("per_rack", "most", "count"), [(2, 2, 3), (3, 3, 3), (3, 9, 3), (4, 2, 6)])
def test_the_hosts_of_a_rack_share_a_wave(serve, version, per_rack, most, count):
    cluster = racked_site(version, per_rack=per_rack)

    found = waves(serve(cluster), most)

    assert len(found) == count
    assert all(any(set(wave) <= set(rack) for rack in cluster.ceph.racks.values()) for wave in found)


def test_hosts_without_ceph_fill_the_waves(site, cluster):
    cluster.add_ceph(["pve3", "pve4", "pve5"])

    assert waves(site) == [["pve1", "pve3"], ["pve2", "pve4"], ["pve5"]]


@pytest.mark.parametrize(
    ("stopped", "said"),
    [
        ("osd.8", "pool vms would keep 1 of 3 copies and needs 2, with osd.8 already drained or down"),
        ("mon.pve2", "would keep 1 of 3 monitors and needs 2, with mon.pve2"),
        ("mgr.pve2 mgr.pve3", "would keep 0 of 3 managers and needs 1"),
    ],
)
def test_what_is_down_already_counts_whatever_is_allowed(site, cluster, stopped, said):
    cluster.add_ceph().stopped = set(stopped.split())

    assert said in refusal(site, hosts="pve1", allow="lose_quorum")


def test_a_host_whose_own_osd_is_down_may_go(site, cluster):
    cluster.add_ceph().stopped = {"osd.0"}

    assert waves(site, hosts="pve1") == [["pve1"]]


def test_an_osd_that_is_out_counts_until_its_data_has_gone_to_others(site, cluster):
    ceph = cluster.add_ceph()
    ceph.stopped = ceph.out = {"osd.8"}
    assert waves(site, hosts="pve1") == [["pve1"]]

    ceph.groups = {"active+undersized+degraded+remapped+backfilling": 128}
    assert "osd.8" in refusal(site, hosts="pve1")


def test_another_owners_drain_counts_in_the_waves_and_in_the_drain(site, cluster):
    cluster.add_ceph()
    site.drain("pve5", owner="hardware")
    writes = len(cluster.writes)

    assert "with pve5 already drained" in refusal(site, hosts="pve1")
    assert "with pve5 already drained" in site.drain("pve1", for_reboot=True, fails="blocked")["msg"]
    assert len(cluster.writes) == writes


@pytest.mark.parametrize(
    "change",
    [
        lambda ceph: setattr(ceph, "managers", ["pve1"]),
        lambda ceph: setattr(ceph, "metadata_servers", ["pve1"]),
        lambda ceph: ceph.add_pool("scratch", size=2, min_size=2),
    ],
    ids=["one manager", "one metadata server", "no copy to spare"],
)
def test_a_loss_that_no_order_avoids_needs_consent_and_the_host_goes_alone(site, ceph, change):
    change(ceph)

    assert "`allow: [lose_quorum]` permits it for one host at a time" in refusal(site)
    assert ["pve1"] in waves(site, allow="lose_quorum")
    assert site.call("site_health", stopping_hosts="pve1", allow="lose_quorum", wait_timeout=0)["healthy"]


@pytest.mark.parametrize("call", ["pool", "crush", "mgr", "mds", "osd"])
@pytest.mark.parametrize("status", [403, 500, 501])
def test_what_cannot_be_read_is_not_taken_for_absent(site, cluster, ceph, call, status):
    cluster.faults.reply("GET", f"/ceph/{call}", status, "no", times=None)

    denied = status == 403 and call in ("mgr", "mds", "osd")  # which the read of any fleet needs
    result = site.call("maintenance_waves", fails="missing_privileges" if denied else "blocked")

    assert denied or "it is not known what Ceph can lose" in result["msg"]


def test_a_rule_that_cannot_be_followed_is_not_guessed_at(site, ceph):
    ceph.add_pool("odd", steps=["take default", "teleport 3 type host", "emit"])

    assert "cannot follow the step `teleport 3 type host`" in refusal(site)


def test_an_export_plans_the_same_waves(serve, tmp_path):
    cluster = racked_site()
    cluster.ceph.add_pool("wide", 6, 4, steps=["take default", "choose indep 3 type rack", *TWO_HOSTS], erasure=True)
    cluster.ceph.stopped = {"mgr.pve5"}
    site = serve(cluster)
    fleet = site.call("fleet_info")["fleet"]
    (tmp_path / "fleet.yml").write_text(yaml.safe_dump(fleet))

    copy = Site({"provider": "file", "fleet_file": str(tmp_path / "fleet.yml")})

    assert copy.call("fleet_info")["fleet"]["storage_cluster"] == fleet["storage_cluster"]
    assert waves(copy) == waves(site) == list(cluster.ceph.racks.values())


POOLS = [
    {},
    {"domain": "rack"},
    {"size": 4},
    {"size": 4, "domain": "osd"},
    {"device_class": "hdd"},
    {"size": 6, "min_size": 4, "erasure": True},
    {"size": 4, "steps": ["take default", "choose firstn 2 type rack", *TWO_HOSTS]},
    {"size": 6, "min_size": 4, "steps": ["take default", "choose indep 3 type rack", *TWO_HOSTS]},
    {
        "steps": [
            "take rack1",
            "chooseleaf firstn 1 type host",
            "emit",
            "take rack2",
            "chooseleaf firstn -1 type host",
            "emit",
        ]
    },
]


@pytest.mark.sweep
@pytest.mark.parametrize("seed", rounds(len(POOLS), 10 * len(POOLS)))
def test_two_hosts_share_a_wave_exactly_if_the_lab_survives_it(serve, seed):
    draw, cluster = random.Random(seed), racked_site()
    ceph, nodes = cluster.ceph, list(cluster.nodes)
    ceph.recovery_seconds = 0
    ceph.monitors, ceph.managers = draw.sample(nodes, draw.choice([3, 5])), draw.sample(nodes, draw.choice([2, 3]))
    ceph.device_classes = dict.fromkeys(draw.sample(range(0, 12, 2), 4), "hdd")
    ceph.add_pool("vms", **POOLS[seed % len(POOLS)])
    site = serve(cluster)

    for pair in draw.sample(list(itertools.combinations(nodes, 2)), 6):
        assert together(waves(site, hosts=list(pair)), *pair) == (outages_without(cluster, pair) == []), pair
