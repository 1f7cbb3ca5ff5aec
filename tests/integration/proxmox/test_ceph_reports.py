"""What a plain drain, a restore, site_check and site_health say of Ceph."""

import pytest

from lab.proxmox.sites import empty_site
from support.modules import findings

pytestmark = pytest.mark.usefixtures("clock")

SAFETY = "/ceph/cmd-safety"


@pytest.fixture
def cluster():
    return empty_site(nodes=5)


@pytest.fixture
def ceph(cluster):
    return cluster.add_ceph(recovery_seconds=600)


def checks(site):
    return findings(site.call("site_check"), "ceph")


def lacks(site, **options):
    return site.call("site_health", check=True, **options)["waiting_for"]


def test_a_healthy_ceph_is_reported_and_lets_the_host_reboot(site, ceph):
    assert checks(site) == [("ok", "1 pool on 5 hosts, of which any one may be rebooted"), ("ok", "it is healthy")]
    result = site.drain("pve1")
    assert (result["may_reboot"], result["warnings"]) == (True, [])


def test_a_site_without_ceph_hears_nothing_of_it(site):
    assert (checks(site), site.drain("pve1")["may_reboot"]) == ([], True)


@pytest.mark.parametrize("check", [False, True])
def test_with_one_nodes_daemons_down_another_is_drained_but_may_not_be_rebooted(site, ceph, check):
    ceph.stopped = {"osd.2", "osd.3", "mon.pve2"}

    states, messages = zip(*checks(site), strict=True)
    result = site.drain("pve1", check=check)

    assert set(states) == {"warning"}
    assert messages[0].startswith("pve1, pve3 may not be rebooted: Ceph would keep 1 of 3 monitors")
    assert "osd.2, osd.3 to be up" in messages[-1]
    assert (result["complete"], result["may_reboot"]) == (True, False)
    assert "pve1 may not be rebooted: Ceph would keep 1 of 3 monitors and needs 2" in result["summary"]
    assert result["warnings"] == [result["summary"].splitlines()[-1].removesuffix(".")]


def recovering(site, cluster):
    cluster.set_online("pve2", False)
    cluster.set_online("pve2", True)


def backfilling(site, cluster):
    cluster.ceph.groups = {"active+undersized+degraded+remapped+backfilling": 128}


def silent(site, cluster):
    cluster.ceph.stopped = {"mon.pve2", "mon.pve3"}


def forbidden(site, cluster):
    cluster.faults.reply("GET", SAFETY, 403, "Permission check failed (/, Sys.Audit)", times=None)


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        (lambda site, _: site.drain("pve4"), "with pve4 already drained"),
        (lambda _, cluster: cluster.set_online("pve4", False), "with pve4 already drained or down"),
        (recovering, "Ceph objects to stopping osd.0: unsafe to stop osd(s)"),
        (backfilling, "Ceph needs its placement groups to be active and clean"),
        (silent, "Ceph could not be asked"),
        (forbidden, "Ceph could not be asked"),
    ],
)
def test_other_reasons_not_to_reboot(site, cluster, ceph, trouble, said):
    trouble(site, cluster)

    result = site.drain("pve1")

    assert (result["complete"], result["may_reboot"]) == (True, False)
    assert said in result["summary"]


def test_hosts_that_are_drained_together_are_judged_together(site, ceph):
    assert "pve4, pve5 may not be rebooted: Ceph's pool vms" in site.drain("pve4,pve5")["summary"]


def test_a_host_without_daemons_may_be_rebooted_whatever_ails_ceph(site, cluster):
    cluster.add_ceph(["pve1", "pve2", "pve3"]).stopped = {"osd.0"}

    assert site.drain("pve5")["may_reboot"]


def test_a_ceph_that_does_not_answer_is_not_called_healthy(site, cluster, ceph):
    silent(site, cluster)

    assert [state for state, _ in checks(site)] == ["unknown", "unknown"]


def test_ceph_is_asked_about_each_daemon_that_would_stop(site, cluster, ceph):
    ceph.metadata_servers = ["pve1", "pve2"]

    assert lacks(site, stopping_hosts="pve1") == []

    asked = {(one.params["service"], one.params["id"]) for one in cluster.requests if one.path.endswith(SAFETY)}
    assert asked == {("mon", "pve1"), ("mds", "pve1"), ("osd", "0"), ("osd", "1")}


def test_cephs_no_holds_a_host_up_though_all_looks_healthy(site, cluster, ceph):
    recovering(site, cluster)
    ceph.groups, ceph.muted = {"active+clean": 128}, {"PG_DEGRADED"}

    (lack,) = lacks(site, stopping_hosts="pve1")

    assert lack.startswith("the site to be able to spare pve1 (Ceph objects to stopping osd.0")


def test_only_other_owners_drains_hold_a_host_up(site, ceph):
    site.drain("pve4", owner="a")

    assert lacks(site, stopping_hosts="pve1", owner="a") == []
    assert "with pve4 already drained" in lacks(site, stopping_hosts="pve1", owner="b")[0]


def test_a_host_does_not_go_down_into_a_lost_quorum(site, cluster):
    site.drain("pve1")
    cluster.set_online("pve4", False)
    cluster.set_online("pve5", False)

    assert "would keep 2 of 5 votes" in lacks(site, stopping_hosts="pve1")[0]


def test_what_proxmox_holds_harmless_is_passed_over_unless_it_is_an_error(site, ceph):
    ceph.warnings = dict.fromkeys(("RECENT_CRASH", "MON_CLOCK_SKEW", "PG_NOT_DEEP_SCRUBBED"), "some")
    ceph.flags = {"noout", "noscrub", "nodeep-scrub"}
    assert lacks(site) == []

    ceph.errors = {"MON_CLOCK_SKEW"}
    ceph.flags.add("nobackfill")
    assert [lack.split()[1] for lack in lacks(site)] == ["MON_CLOCK_SKEW", "OSDMAP_FLAGS"]


def test_a_flag_that_outlasts_its_owners_drain_is_reported(site, ceph):
    cure = "`owner=rolling noout=false check_ceph=false`"
    site.drain("pve1", owner="rolling")
    site.call("site_health", owner="rolling", noout=True)
    assert checks(site)[-1] == ("warning", "noout is set for rolling, so Ceph does not heal the loss of an OSD")

    (warning,) = site.restore("pve1", owner="rolling")["warnings"]

    assert (cure in warning, checks(site)[-1]) == (True, ("warning", warning))
