"""Berth clears only a flag that it set, whoever else wants it and wherever a run dies."""

import pytest

FLAG = "/cluster/ceph/flags/noout"
READING = ("Sys.Audit", "VM.Audit", "Datastore.Audit", "Pool.Audit", "SDN.Audit")


@pytest.fixture
def ceph(cluster):
    return cluster.add_ceph()


@pytest.fixture
def noout(site, ceph):
    return lambda wanted, **options: site.call("site_health", noout=wanted, **{"wait_timeout": 0, **options})


def records(cluster):
    return [name for name in cluster.pools if name.startswith("berth/noout-")]


@pytest.mark.parametrize("wanted", [True, False])
def test_dry_run_real_run_and_repeat(noout, cluster, ceph, wanted):
    noout(not wanted)
    writes = len(cluster.writes)

    assert noout(wanted, check=True)["changed"]
    assert len(cluster.writes) == writes
    assert noout(wanted)["noout"] == {"set": wanted, "owners": ["manual"] * wanted}
    assert (ceph.flags, len(records(cluster))) == ({"noout"} if wanted else set(), wanted)

    writes = len(cluster.writes)
    assert not noout(wanted)["changed"]
    assert len(cluster.writes) == writes


def test_somebody_elses_flag_is_left_alone(noout, cluster, ceph):
    ceph.flags.add("noout")

    assert "not by Berth" in noout(True)["summary"]
    noout(False)

    assert cluster.writes == []


def test_berths_flag_does_not_hide_another(noout, ceph):
    noout(True)
    ceph.flags.add("norecover")

    assert "norecover" in noout(False, fails="unhealthy")["msg"]


def test_the_last_owner_clears_it(noout, ceph):
    noout(True, owner="a")
    noout(True, owner="b")

    assert not noout(False, owner="c")["changed"]
    assert noout(False, owner="a")["noout"] == {"set": True, "owners": ["b"]}
    noout(False, owner="b")

    assert ceph.flags == set()


def test_owners_that_switch_at_once_leave_nothing_behind(noout, cluster, ceph, clock):
    for wanted in (True, False):
        clock.at_once(lambda owner, wanted=wanted: noout(wanted, owner=owner, check_ceph=False), "abc")
        assert (bool(ceph.flags), len(records(cluster))) == (wanted, 3 * wanted)


def test_clearing_it_by_hand_ends_every_hold(noout, cluster, ceph):
    noout(True, owner="abandoned")
    ceph.flags.clear()

    noout(True)
    noout(False)

    assert (ceph.flags, records(cluster)) == (set(), [])


@pytest.mark.parametrize("after_effect", [False, True])
@pytest.mark.parametrize("wanted", [True, False])
def test_a_run_that_dies_at_the_flag_is_cleaned_up_after(noout, cluster, ceph, wanted, after_effect):
    noout(not wanted)
    cluster.faults.drop("PUT", FLAG, after_effect=after_effect)
    noout(wanted, fails="unclear_reply")

    noout(False)

    assert (ceph.flags, records(cluster)) == (set(), [])


def test_a_lost_reply_is_ridden_out(noout, cluster, ceph):
    cluster.faults.drop("PUT", FLAG)

    assert noout(True, wait_timeout=20)["changed"]
    assert ceph.flags == {"noout"}


@pytest.mark.parametrize("check", [False, True])
def test_a_missing_privilege_is_told_before_any_wait(noout, cluster, check):
    token = cluster.add_token("ops@pve!reader", {"/": READING})
    cluster.set_online("pve3", False)

    result = noout(True, api_token=token, check=check, fails="missing_privileges")

    assert "Pool.Allocate on /pool/berth; Sys.Modify on /" in result["msg"]
    assert not noout(False, api_token=token, check_ceph=False)["changed"]


def test_an_edited_record_is_not_passed_over(noout, cluster):
    noout(True)
    cluster.pools[records(cluster)[0]].comment = '{"version": 1}'

    noout(False, fails="bad_marks")
