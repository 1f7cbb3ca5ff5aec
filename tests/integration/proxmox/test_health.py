"""What site_health waits for."""

import time

import pytest

from lab.proxmox import Server

READING = ("Sys.Audit", "VM.Audit", "Datastore.Audit", "Pool.Audit", "SDN.Audit")
CEPH_STATUS = "/ceph/status"


@pytest.fixture
def ceph(cluster):
    return cluster.add_ceph()


def lacks(site, **options):
    return site.call("site_health", check=True, **options)["waiting_for"]


def test_a_healthy_site_is_not_waited_for_and_nothing_is_written(site, cluster, ceph):
    site.cordon("pve1")
    cluster.requests.clear()

    result = site.call("site_health", hosts="pve1, pve2", wait_timeout=0)

    assert (result["healthy"], result["has_ceph"], result["changed"]) == (True, True, False)
    assert cluster.writes == []


def test_it_waits_for_the_node_and_then_for_recovery(site, cluster, ceph):
    cluster.reboot("pve2")

    result = site.call("site_health", hosts=["pve2"], wait_timeout=20)

    assert cluster.nodes["pve2"].online
    assert ceph.clean
    assert result["warnings"] == []


def test_a_timeout_names_everything_that_is_lacking(site, cluster, ceph):
    cluster.set_online("pve2", False)

    result = site.call("site_health", hosts=["pve2"], wait_timeout=0, noout=True, fails="unhealthy")

    for lack in ("pve2 to be online", "64 active+undersized+degraded", "osd.2, osd.3 to be up", "mon.pve2", "OSD_DOWN"):
        assert lack in result["msg"]
    assert cluster.writes == []


@pytest.mark.parametrize(
    ("groups", "clean"),
    [
        ({"active+clean+scrubbing": 64, "active+clean+snaptrim": 64}, True),
        ({"active+clean": 127, "stale+active+clean": 1}, False),
        ({"active+clean": 127, "active+clean+inconsistent": 1}, False),
        ({"active+clean": 127, "active+remapped+backfilling": 1}, False),
        ({"active+clean": 127}, False),
        ({}, False),
    ],
)
def test_every_placement_group_must_be_active_and_clean(site, ceph, groups, clean):
    ceph.groups = groups

    assert (lacks(site) == []) is clean


def test_only_the_named_and_the_muted_checks_are_passed_over(site, ceph):
    ceph.warnings = {"RECENT_CRASH": "1 daemons have recently crashed", "OSD_NEARFULL": "1 nearfull", "OLD": "old"}
    ceph.muted = {"OLD"}

    assert lacks(site, ignore_warnings="recent_crash") == ["Ceph's OSD_NEARFULL to clear (1 nearfull)"]
    assert lacks(site, check_ceph=False) == []


def test_ignoring_checks_never_passes_degraded_groups(site, ceph):
    ceph.stopped = {"osd.0"}

    (lack,) = lacks(site, ignore_warnings=["OSD_DOWN", "PG_DEGRADED"])

    assert lack.startswith("placement groups")


def test_an_excused_host_covers_its_own_daemons_and_no_others(site, cluster, ceph):
    cluster.set_online("pve2", False)
    assert lacks(site, excused_hosts=["pve2"]) == []

    ceph.stopped = {"osd.4"}
    assert "osd.4 to be up" in lacks(site, excused_hosts=["pve2"], ignore_warnings=["OSD_DOWN"])


def test_an_excused_host_does_not_cover_recovery(site, ceph):
    ceph.stopped = {"osd.2"}
    ceph.groups = {"active+recovering+undersized+degraded": 128}

    assert lacks(site, excused_hosts=["pve2"]) != []


def test_a_site_without_ceph_has_only_its_hosts_checked(site, cluster):
    result = site.call("site_health", hosts=["pve1"], noout=True, wait_timeout=0)

    assert (result["has_ceph"], result["changed"]) == (False, False)
    assert cluster.writes == []


@pytest.mark.parametrize(
    ("missing", "fails"),
    [("", None), (" - missing '/etc/pve/ceph.conf'", None), (" - missing '/etc/pve/ceph'", "api_error")],
)
def test_packages_without_a_configuration_are_no_ceph(site, cluster, missing, fails):
    cluster.faults.reply("GET", CEPH_STATUS, text=f"pveceph configuration not initialized{missing}")

    assert not site.call("site_health", check=True, fails=fails).get("has_ceph")


def test_ceph_is_found_behind_a_node_that_lacks_it(site, cluster):
    cluster.add_ceph(["pve2", "pve3"]).warnings = {"SLOW_OPS": "slow"}

    assert lacks(site) == ["Ceph's SLOW_OPS to clear (slow)"]
    assert "such as pve2" in site.call("site_health", noout=True, fails="invalid_input")["msg"]


def test_being_refused_is_never_taken_for_no_ceph(site, cluster, ceph):
    blind = cluster.add_token("ops@pve!blind", {"/": READING[1:]})
    site.call("site_health", api_token=blind, fails="missing_privileges")

    cluster.faults.reply("GET", CEPH_STATUS, 403, "Permission check failed (/, Sys.Audit|Datastore.Audit)")
    site.call("site_health", fails="missing_privileges")


def test_monitors_that_do_not_answer_are_waited_for(site, ceph):
    ceph.stopped = {"mon.pve1", "mon.pve2"}

    assert "got timeout" in site.call("site_health", wait_timeout=0, fails="unhealthy")["msg"]


def test_it_rides_out_the_reboot_of_the_node_that_it_talks_to(site, cluster, ceph):
    with Server(cluster, node="pve1") as server:
        cluster.reboot("pve1", down_for=1.2)
        site.call("site_health", api_url=server.url, hosts=["pve1"], noout=True, wait_timeout=20)

    assert ceph.flags == {"noout"}


def test_a_node_that_is_listed_as_online_must_also_answer(site, cluster):
    cluster.faults.reply("GET", "/nodes/pve2/", 595, "No route to host", times=None)

    assert lacks(site, hosts=["pve2"], check_ceph=False) == ["pve2 to be online"]


def test_a_node_must_have_mounted_the_shared_storages(site, cluster):
    cluster.nodes["pve2"].inactive_storages = frozenset({"ceph", "local-lvm"})

    assert lacks(site, hosts=["pve2"]) == ["storage ceph to be active on pve2"]


def test_a_node_without_a_quorum_is_not_fit(site, cluster):
    cluster.set_online("pve2", False)
    cluster.set_online("pve3", False)

    assert lacks(site, hosts=["pve1"]) == ["the cluster to have a quorum"]


@pytest.mark.parametrize("delay", [0, 1], ids=["quick API", "slow API"])
def test_health_that_does_not_last_does_not_count(site, cluster, delay, clock):
    """The first look finds the node fit, the second does not, and it recovers in the course of the third."""
    node, recovered = cluster.nodes["pve2"], []

    def lose_storage():
        node.inactive_storages = frozenset({"ceph"})

    def recover():
        clock.skip(delay)
        node.inactive_storages = frozenset()
        recovered.append(clock.now())

    cluster.faults.call("GET", "/nodes/pve2/storage", lose_storage, skip=1)
    cluster.faults.call("GET", "/nodes/pve2/storage", recover, skip=2)

    site.call("site_health", hosts=["pve2"], stable_for=1, wait_timeout=20)

    assert clock.now() - recovered[0] >= 1


def test_the_time_to_be_stable_is_not_taken_from_the_timeout(site, clock):
    assert site.call("site_health", stable_for=1, wait_timeout=0)["healthy"]


def test_a_reboot_can_be_insisted_on(site, cluster):
    options = {"hosts": ["pve2"], "booted_after": time.time()}
    assert lacks(site, **options) == ["pve2 to reboot (it has been up for 86400 s)"]

    cluster.reboot("pve2", after=0.3)
    site.call("site_health", wait_timeout=20, **options)

    assert cluster.nodes["pve2"].booted_at


@pytest.mark.parametrize("options", [{"hosts": ["pve9"]}, {"excused_hosts": ["pve9"]}, {"stable_for": -1}])
def test_bad_input_is_not_waited_out(site, options):
    site.call("site_health", fails="invalid_input", **options)
