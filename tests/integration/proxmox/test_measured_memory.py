"""Hosts whose VMs are allocated more memory than there is, under `memory_basis: used`. Each VM uses half of its own."""

import pytest

from lab.proxmox.sites import empty_site

USED = {"policy": {"memory_basis": "used"}}


@pytest.fixture
def cluster():
    cluster = empty_site(nodes=4, task_seconds=0.005)
    for vmid in range(100, 107):
        cluster.add_vm(vmid, f"vm-{vmid}", "pve1", memory=32 * 1024)
    cluster.settle()
    return cluster


def away(cluster):
    return [guest.name for guest in cluster.guests.values() if guest.node != "pve1"]


@pytest.mark.usefixtures("clock")
def test_one_restore_brings_back_all_that_ran_on_the_host(cluster, site):
    site.drain("pve1", **USED)

    restored = site.restore("pve1", **USED)

    assert (away(cluster), restored["warnings"]) == ([], [])


@pytest.mark.usefixtures("clock")
def test_no_more_return_than_the_host_has_memory_for(cluster, site):
    site.drain("pve1", **USED)
    cluster.add_vm(200, "newcomer", "pve1", memory=64 * 1024)

    restored = site.restore("pve1", **USED)

    assert len(away(cluster)) == len(restored["warnings"]) == 2
