"""The tags that Berth shares with cluster-api-provider-maas."""

import hashlib

import pytest
from integration.maas.helpers import (
    CORDON_TAGS,
    HOST_1,
    HOST_2,
    HOST_3,
    MAINTENANCE,
    MEMBER,
    NO_SCHEDULE,
    PROD,
    add_made,
    add_member,
    entry,
    records,
)

OPERATION = "maas-lxd-hcp-op-5f0c"


def members(site, cluster, *vms, **options):
    return [one["name"] for one in site.call("cp_tag", cluster=cluster, vms=list(vms), **options)["members"]]


def owners(result):
    return [cordon["owner"] for cordon in result["hosts"][0]["cordons"]]


def test_cp_tag_sets_and_removes_both_tags(maas, site):
    first, second = maas.add_vm("a", HOST_1), maas.add_vm("b", HOST_2)

    assert members(site, "My_Cluster.EU", "a", second.system_id) == ["a", "b"]
    assert first.tags >= {MEMBER, "maas-lxd-wlc-my-cluster-eu"}
    assert not site.call("cp_tag", cluster="My_Cluster.EU", vms="a,b")["changed"]
    assert members(site, "My_Cluster.EU", "b", exclusive=True) == ["b"]
    assert members(site, "My_Cluster.EU", "b", state="absent") == []
    assert (first.tags, second.tags, records(maas)) == (set(), set(), [])


def test_that_projects_members_are_seen_and_its_workers_are_not(maas, site):
    maas.add_vm("theirs-1", HOST_1, tags=PROD)
    maas.add_vm("theirs-2", HOST_2, tags=PROD, status="Deploying")
    maas.add_vm("worker", HOST_3, memory=65536, tags=["maas-lxd-wlc-prod"])
    maas.add_vm("staging", HOST_3, tags=[MEMBER, "maas-lxd-wlc-staging"])

    assert members(site, "Prod") == ["theirs-1", "theirs-2"]
    assert site.select(entry("ours", control_plane="Prod"))["host"] == HOST_3


def test_membership_is_what_the_tags_say(maas, site):
    add_member(maas, "cp", HOST_1).tags.remove(MEMBER)

    assert members(site, "prod") == []
    assert site.provision(entry("cp", control_plane="prod"))["changed"]
    assert members(site, "prod") == ["cp"]


def test_stopping_that_projects_member_leaves_no_trace(maas, site):
    theirs = maas.add_vm("theirs", HOST_1, tags=[MEMBER, "maas-lxd-wlc-my-cluster"])

    site.drain(HOST_1, allow="shutdown,lose_quorum")
    site.restore(HOST_1)

    assert (theirs.tags, records(maas)) == ({MEMBER, "maas-lxd-wlc-my-cluster"}, [])
    assert members(site, "My.Cluster") == ["theirs"]


@pytest.mark.parametrize(("cluster", "message"), [("CP", "which every member has"), ("Prod", "would share the tag")])
def test_a_cluster_id_that_would_collide_is_refused(maas, site, cluster, message):
    add_member(maas, "cp", HOST_1)
    add_made(maas, "web", HOST_2)

    assert message in site.call("cp_tag", cluster=cluster, vms="web", fails="invalid_input")["msg"]
    assert message in site.provision(entry("db", control_plane=cluster), fails="invalid_input")["msg"]
    assert maas.writes == []


def test_two_new_clusters_that_would_collide_are_refused(site):
    vms = entry("one", control_plane="a.b"), entry("two", control_plane="a_b")

    assert "maas-lxd-wlc-a-b" in site.select(*vms, fails="invalid_input")["msg"]


def test_a_change_of_tags_that_maas_ignores_is_noticed(maas, site):
    maas.add_vm("web", HOST_1)
    maas.faults.reply("POST", "update_nodes", 200, '{"added": 1, "removed": 0}', times=None)

    assert "did not change the tags" in site.call("cp_tag", cluster="prod", vms="web", fails="task_failed")["msg"]


def test_the_cordon_tags_stay_until_the_last_owner_has_gone(maas, site):
    tags = maas.hosts[HOST_1].node.tags
    site.cordon(HOST_1, owner="alice", reason="new disks")
    assert owners(site.cordon(HOST_1, owner="bob")) == ["alice", "bob"]

    assert (owners(site.restore(HOST_1, owner="alice")), tags) == (["bob"], CORDON_TAGS)
    assert (owners(site.restore(HOST_1, owner="bob")), tags, records(maas)) == ([], set(), [])


@pytest.mark.parametrize("theirs", [{NO_SCHEDULE}, {MAINTENANCE}, CORDON_TAGS])
def test_a_cordon_tag_that_berth_did_not_set_stays(maas, site, theirs):
    tags = maas.add_host("theirs", machine_tags=theirs).node.tags

    assert (owners(site.cordon("theirs")), tags) == (["cluster-api", "manual"], CORDON_TAGS)
    result = site.restore("theirs")
    assert (owners(result), result["complete"], tags) == (["cluster-api"], False, theirs)


@pytest.mark.parametrize("theirs", [set(), {MAINTENANCE}])
def test_a_cordon_never_completes_the_three_tags_that_start_that_projects_drain(maas, site, theirs):
    tags = maas.add_host("theirs", machine_tags={OPERATION, *theirs}).node.tags

    site.cordon("theirs")

    assert tags == {OPERATION, *(theirs or [NO_SCHEDULE])}
    assert not site.cordon("theirs")["changed"]


def test_a_drain_that_that_project_began_meanwhile_keeps_its_tags(maas, site):
    tags = maas.hosts[HOST_1].node.tags
    site.cordon(HOST_1)
    tags.add(maas.add_tag(OPERATION).name)

    assert (owners(site.restore(HOST_1)), tags) == (["cluster-api"], {OPERATION, *CORDON_TAGS})


def test_a_cordon_outlasts_the_loss_of_its_tags_and_a_change_of_the_hosts_name(maas, site):
    site.cordon(HOST_1)
    host = maas.hosts["renamed"] = maas.hosts.pop(HOST_1)
    host.name = "renamed"
    host.node.tags.clear()

    assert "1 cordoned" in site.select(entry("web", zone="az1"), fails="no_fit")["msg"]
    assert (site.cordon("renamed")["changed"], host.node.tags) == (True, CORDON_TAGS)


def test_a_cluster_of_that_project_is_named_by_the_id_from_its_namespace(maas, site):
    cluster = hashlib.sha256(b"default").hexdigest()[:8]
    maas.add_vm("theirs", HOST_1, tags=["maas-lxd-wlc-cp", f"maas-lxd-wlc-{cluster}"])
    policy = {"control_plane_spread": "required"}

    site.select(entry("cp", control_plane="37a8eec1", only_hosts=HOST_1), policy=policy, fails="no_fit")
