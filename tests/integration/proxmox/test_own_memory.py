"""A node keeps memory for its system, its Ceph daemons and ZFS's cache."""

import pytest

from support.modules import blockers

GIB = 1024
READER = ["Sys.Audit", "VM.Audit", "Datastore.Audit", "SDN.Audit", "Pool.Audit"]
SYSTEM, OSD, MONITOR, MANAGER, MDS = 2, 5, 2, 1, 4


def kept(cluster, site):
    """In GiB, as a token with the least privileges reads it."""
    token = cluster.add_token("reader@pve!x", {"/": READER})
    hosts = site.call("fleet_info", api_token=token)["fleet"]["hosts"]
    return [host["own_memory"] / GIB for host in hosts]


def test_three_ceph_nodes_are_not_filled_to_the_brim_by_a_drain(cluster, site):
    cluster.add_ceph()
    for vmid in range(8):
        cluster.add_vm(100 + vmid, f"vm-{vmid}", f"pve{vmid % 3 + 1}", memory=32 * GIB)

    assert set(blockers(site.drain("pve3", fails="blocked")).values()) == {"no_room"}
    assert site.drain("pve3", policy={"reserved_memory": 0})["complete"]


def test_a_plain_node_keeps_room_for_its_system(cluster, site):
    assert kept(cluster, site) == [SYSTEM] * 3


def test_each_ceph_daemon_counts_whether_it_is_up_or_down(cluster, site):
    ceph = cluster.add_ceph(["pve2", "pve3"])
    ceph.metadata_servers = ["pve3"]
    base = SYSTEM + 2 * OSD + MONITOR
    assert kept(cluster, site) == [SYSTEM, base + MANAGER, base + MDS]

    ceph.stopped |= {"osd.0", "mgr.pve2", "mds.pve3"}
    assert kept(cluster, site) == [SYSTEM, base + MANAGER, base + MDS]


def test_cephs_own_settings_count_with_the_most_specific_first(cluster, site):
    ceph = cluster.add_ceph()
    ceph.managers = []
    ceph.settings = [
        {"section": "osd.4", "name": "osd_memory_target", "value": str(16 * GIB**3)},
        {"section": "osd", "name": "osd_memory_target", "value": str(8 * GIB**3)},
        {"section": "osd", "mask": "host:pve2", "name": "osd_memory_target", "value": "2G"},
    ]

    assert kept(cluster, site) == [SYSTEM + MONITOR + osds for osds in (10 + 10, 2.5 + 2.5, 20 + 10)]


def test_a_ceph_that_does_not_answer_is_not_taken_for_absent(cluster, site):
    cluster.add_ceph().stopped |= {"mon.pve1", "mon.pve2"}

    assert kept(cluster, site) == [SYSTEM + 32] * 3


@pytest.mark.parametrize(("memory", "pool_tib", "cache"), [(100, 1, 10), (512, 1, 16), (40, 8, 10), (16, 100, 8)])
def test_zfs_gets_the_installers_limit_or_what_its_pools_call_for(cluster, site, memory, pool_tib, cache):
    cluster.add_node("pve4", memory_gib=memory)
    cluster.add_storage("tank", size_gib=pool_tib * 1024, shared=False, kind="zfspool", nodes=["pve4"])

    assert kept(cluster, site) == [SYSTEM] * 3 + [SYSTEM + cache]


def test_a_small_node_keeps_a_quarter_for_its_guests(cluster, site):
    cluster.add_node("pve4", memory_gib=16)
    cluster.add_ceph(["pve4"])

    assert kept(cluster, site)[-1] == 12
