"""New VMs that are to be resized later."""

import pytest

from support.modules import entry
from support.proxmox_resizing import HOTPLUG, quick_site


@pytest.fixture
def cluster():
    return quick_site()


BOUNDED = {"bounds": {"min": {"cpu": 1, "memory": "2GiB"}, "max": {"cpu": 8, "memory": "16GiB"}}, "autoscale": True}


@pytest.mark.parametrize(
    ("template", "node_cpus", "layout"),
    [(HOTPLUG, 16, (8, 2)), ({**HOTPLUG, "vcpus": 1}, 6, (6, 2)), (HOTPLUG, 2, (2, None)), ({}, 16, (2, None))],
)
def test_a_new_vm_gets_the_cores_that_it_may_grow_into(cluster, site, template, node_cpus, layout):
    cluster.guests[9000].config |= template
    cluster.set_cpus("pve2", node_cpus)

    site.provision(entry("web", only_hosts="pve2", **BOUNDED))

    web = cluster.guest("web")
    assert ((web.cores, web.config.get("vcpus")), web.config.get("hotplug")) == (layout, template.get("hotplug"))
    again = site.provision(entry("web", only_hosts="pve2", **BOUNDED))
    assert not again["changed"]
    assert not again["drift"]


def test_a_new_vm_that_would_not_start_is_refused(cluster, site):
    cluster.guests[9000].config |= HOTPLUG

    refusal = site.provision(entry("web", memory="64GiB"), fails="invalid_input")["msg"]

    assert "vms[0].memory" in refusal
    assert "65536 MiB is not a valid size with memory hotplug; the nearest is 64512 or 66560" in refusal
    assert cluster.writes == []
