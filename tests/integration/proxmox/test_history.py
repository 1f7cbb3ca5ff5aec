"""Sizes that come from what Proxmox has recorded."""

import pytest

from lab.proxmox.model import Use
from support.proxmox_resizing import HOTPLUG, add_web, mark, quick_site, size_of

IDLE = Use(0.1, 512)


@pytest.fixture
def cluster(version):
    return quick_site(version)


@pytest.fixture
def web(cluster):
    return add_web(cluster, cores=16, vcpus=8, memory=16384, **HOTPLUG)


def size_for(site, **options):
    size = site.call("vm_autoscale", check=True, **options)["sizes"]["web"]
    return size["cpu"], size["memory"] / 1024


def test_a_busy_vm_grows_and_then_stays(site, web):
    web.history = lambda _: Use(6, 10240, cpus=8)

    site.call("vm_autoscale")

    assert size_of(web) == (12, 20)
    assert not site.call("vm_autoscale")["changed"]


def test_metrics_override_the_history_one_by_one(cluster, site, web):
    web.history = lambda _: Use(6, 10240)

    assert size_for(site, metrics={"web": {"load": 1}}) == (2, 20)
    assert size_for(site, metrics={"web": {"memory_used": "2GiB"}}) == (12, 4)
    cluster.requests.clear()
    assert size_for(site, metrics={"web": {"load": 1, "memory_used": "2GiB"}}) == (2, 4)
    assert not any("rrddata" in request.path for request in cluster.requests)


@pytest.mark.parametrize(("window", "minutes"), [("20m", 20), ("6h", 360), ("3d", 4320), ("20d", 28800)])
def test_the_window_is_read_and_no_more(site, web, window, minutes):
    web.history = lambda ago: Use(3, 4096) if minutes * 0.8 < ago < minutes * 0.9 else IDLE
    assert size_for(site, window=window)[1] == 8

    web.history = lambda ago: Use(3, 4096) if ago > minutes * 1.1 else IDLE
    assert size_for(site, window=window) == (1, 1)


@pytest.mark.parametrize(("window", "ago"), [("1h", 30), ("12h", 300), ("12h", 0), ("20d", 0), ("20d", 300)])
def test_one_minutes_peak_limits_shrinking_however_coarse_the_steps(site, web, window, ago):
    web.history = lambda then: Use(4, 3072) if then == ago else IDLE

    assert size_for(site, window=window) == (4, 6)


@pytest.mark.parametrize(("minutes_up", "size"), [(40, (8, 16)), (50, (1, 1))])
def test_a_vm_shrinks_only_if_most_of_the_window_has_data(site, web, minutes_up, size):
    web.history = lambda ago: IDLE if ago < minutes_up else None

    assert size_for(site, window="1h") == size


def test_a_little_data_is_enough_to_grow(site, web):
    web.history = lambda ago: Use(6, 10240) if ago < 5 else None

    assert size_for(site, window="1h") == (12, 20)


def test_a_vm_that_has_just_started_grows_whatever_the_window(site, web):
    web.history = lambda ago: Use(6, 10240) if ago < 5 else None

    assert size_for(site, window="3d") == (12, 20)


@pytest.mark.parametrize("lacks", ["device", "driver"])
def test_the_nodes_view_of_memory_is_not_taken_for_the_guests(site, web, lacks):
    web.history = lambda _: Use(6, 512)
    web.has_balloon_driver = lacks != "driver"
    web.config |= {"balloon": 0} if lacks == "device" else {}

    result = site.call("vm_autoscale")

    assert size_of(web) == (12, 16)
    assert "web does not report the memory that it uses" in result["warnings"][0]


def test_a_containers_memory_is_its_own(cluster, site):
    mark(cluster.add_container(200, "web", "pve1", cores=2, memory=2048)).history = lambda _: Use(2, 1536)

    assert size_for(site) == (4, 3)


def test_a_history_that_is_missing_or_broken_changes_nothing_and_holds_up_no_other(cluster, site, web):
    web.history = lambda _: Use(6, 10240)
    mark(cluster.add_vm(101, "new", "pve1"))
    mark(cluster.add_vm(102, "broken", "pve1"))
    cluster.faults.reply("GET", "102/rrddata", text="RRD error: mmaping file failed", times=None)

    result = site.call("vm_autoscale")

    assert [step["vm"] for step in result["plan"]["steps"]] == ["web"]
    assert [line.split(":")[0].split(";")[0] for line in result["warnings"]] == [
        "the history of broken cannot be read",
        "nothing is known of the use of broken, new",
    ]
