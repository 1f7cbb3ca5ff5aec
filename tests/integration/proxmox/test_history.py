"""Sizes that come from what Proxmox has recorded."""

import json
import os
from pathlib import Path

import pytest

from lab.proxmox.api import guests
from lab.proxmox.model import MIB, Use
from lab.proxmox.routing import find
from support.proxmox_resizing import HOTPLUG, OPTED_IN, add_web, mark, quick_site, size_of

IDLE = Use(0.1, 512)
DAY = 24 * 60
FULL_OF_CACHE = Use(4, 16000, cache=8000)


@pytest.fixture
def cluster(version):
    return quick_site(version)


@pytest.fixture
def web(cluster):
    return add_web(cluster, cores=16, vcpus=8, memory=16384, agent=1, **HOTPLUG)


def size_for(site, **options):
    size = site.call("vm_autoscale", check=True, **options)["sizes"]["web"]
    return size["cpu"], size["memory"] / 1024


def test_a_busy_vm_grows_and_then_stays(site, web):
    web.history = lambda _: Use(6, 10240, cpus=8)

    site.call("vm_autoscale")

    assert size_of(web) == (12, 20)
    assert not site.call("vm_autoscale")["changed"]


def test_metrics_take_the_place_of_the_recent_figures_one_by_one(cluster, site, web):
    mark(web, OPTED_IN.removesuffix("_shrink"))
    web.history = lambda _: Use(6, 10240)

    assert size_for(site, metrics={"web": {"load": 1}}) == (8, 20)
    assert size_for(site, metrics={"web": {"memory_used": "2GiB"}}) == (12, 16)
    cluster.requests.clear()
    assert size_for(site, metrics={"web": {"load": 1, "memory_used": "2GiB"}}) == (8, 16)
    assert not any("rrddata" in request.path for request in cluster.requests)


@pytest.mark.parametrize(("quiet", "busy_every"), [(8 * 60, DAY), (2 * DAY, 3 * DAY), (6 * DAY + 20 * 60, 7 * DAY)])
def test_a_quiet_night_weekend_or_week_between_jobs_shrinks_nothing(site, web, quiet, busy_every):
    web.history = lambda ago: Use(4, 8192) if quiet <= ago % busy_every < quiet + 20 else IDLE

    result = site.call("vm_autoscale")

    assert not result["changed"]
    assert "at most a load of 4.00 and 8 GiB with its cache over `shrink_window`" in result["explanation"]["web"]
    assert size_for(site, shrink_window="1h") == (1, 1)


def test_a_quiet_week_does(site, web):
    web.history = lambda ago: Use(4, 8192) if ago > 8 * DAY else IDLE

    assert size_for(site) == (1, 1)


def test_a_busy_stretch_keeps_the_size_that_it_would_grow_back_to(site, web):
    web.history = lambda ago: Use(2, 512) if 2 * DAY <= ago < 2 * DAY + 10 else IDLE

    assert size_for(site) == (4, 1)


@pytest.mark.parametrize(("window", "minutes"), [("20m", 20), ("6h", 360), ("3d", 4320), ("20d", 28800)])
def test_the_window_is_read_and_no_more(site, web, window, minutes):
    web.history = lambda ago: Use(3, 4096) if minutes * 0.8 < ago < minutes * 0.9 else IDLE
    assert size_for(site, window="5m", shrink_window=window)[1] == 8

    web.history = lambda ago: Use(3, 4096) if ago > minutes * 1.1 else IDLE
    assert size_for(site, window="5m", shrink_window=window) == (1, 1)


@pytest.mark.parametrize(("window", "ago"), [("1h", 30), ("12h", 300), ("12h", 0), ("20d", 0), ("20d", 300)])
def test_one_minutes_peak_limits_shrinking_however_coarse_the_steps(site, web, window, ago):
    web.history = lambda then: Use(4, 3072) if then == ago else IDLE

    assert size_for(site, shrink_window=window) == (4, 6)


@pytest.mark.parametrize(
    ("is_up", "size"),
    [
        (lambda ago: ago < 6 * DAY, (8, 16)),
        (lambda ago: not DAY < ago < 4 * DAY, (8, 16)),
        (lambda ago: not DAY < ago < 2 * DAY, (1, 1)),
    ],
)
def test_a_vm_shrinks_only_on_a_history_that_spans_the_window_and_covers_most_of_it(site, web, is_up, size):
    web.history = lambda ago: IDLE if is_up(ago) else None

    assert size_for(site) == size


QUIET = {"web": {"load": 0.1, "memory_used": "512MiB"}}


@pytest.mark.parametrize("days", [2, 9])
def test_the_metrics_of_a_quiet_night_do_not_shrink_below_the_history(cluster, site, days):
    container = mark(cluster.add_container(200, "web", "pve1", cores=8, memory=16384))
    container.history = lambda ago: None if ago > days * DAY else Use(2, 2048) if ago > 8 * 60 else IDLE

    assert size_for(site, metrics=QUIET) == (4, 4)


def test_nor_do_those_of_a_vm_that_is_stopped(site, web):
    web.running = False
    web.history = lambda ago: Use(2, 2048) if ago > DAY else None

    assert size_for(site, metrics={"web": {"load": 0, "memory_used": 0}}) == (4, 16)


def test_metrics_shrink_a_vm_whose_history_has_only_cache_or_nothing_to_say(cluster, site, web):
    assert size_for(site, metrics=QUIET) == (1, 1)

    web.history = lambda _: Use(0.1, 16000, cache=15500)
    assert size_for(site) == (1, 16)
    assert size_for(site, metrics=QUIET) == (1, 1)

    cluster.faults.reply("GET", "100/rrddata", text="RRD error: mmaping file failed", times=None)
    assert size_for(site, metrics=QUIET) == (8, 16)


def test_a_full_page_cache_grows_nothing(site, web):
    web.history = lambda _: FULL_OF_CACHE

    result = site.call("vm_autoscale")

    assert (result["changed"], result["warnings"]) == (False, [])
    assert "8000 MiB used" in result["explanation"]["web"]


@pytest.mark.parametrize("lacks", ["device", "process", "privilege", "figure"])
def test_nor_does_it_without_the_agent(cluster, site, web, version, lacks):
    web.history = lambda _: FULL_OF_CACHE._replace(load=6)
    web.config["agent"] = "0,fstrim_cloned_disks=1" if lacks == "device" else "fstrim_cloned_disks=0,enabled=1"
    web.agent_runs = lacks != "process"
    if lacks == "privilege":
        cluster.faults.reply("GET", "agent/file-read", status=403, text="Permission check failed", times=None)
    if lacks == "figure":
        web.config["ostype"] = "solaris"

    (warning,) = site.call("vm_autoscale")["warnings"]

    assert size_of(web) == (12, 16)
    privilege = "VM.Monitor" if version < 9 else "VM.GuestAgent.FileRead"
    remedies = {"device": "the QEMU guest agent", "process": "is not running", "privilege": privilege}
    assert remedies.get(lacks, "failed to open file") in warning


def test_a_full_vm_that_swaps_grows_without_the_agent(site, web, monkeypatch):
    web.config["agent"] = 0
    figures = guests.guest_figures
    monkeypatch.setattr(guests, "guest_figures", lambda *args: figures(*args) | {"mem": FULL_OF_CACHE.memory * MIB})
    web.history = lambda _: FULL_OF_CACHE  # like every guest of the lab, it has swapped at some time since it booted
    assert size_for(site) == (8, 16)

    web.history = lambda _: FULL_OF_CACHE._replace(swapping=1000)
    assert size_for(site) == (8, 32)


@pytest.mark.parametrize(("cache", "gib"), [(8000, 16), (4000, 24)])
def test_windows_reports_its_memory_without_the_cache(site, web, cache, gib):
    web.config |= {"ostype": "win11", "agent": 0}
    web.history = lambda _: Use(4, 16000, cache=cache)

    assert size_for(site) == (8, gib)


def test_a_container_that_stalls_grows_and_does_not_shrink_back(cluster, site, version):
    container = mark(cluster.add_container(200, "web", "pve1", cores=2, memory=2048))
    calm = Use(1, 2048, cache=1800)
    container.history = lambda ago: calm._replace(pressure=30) if ago < 10 else calm
    assert size_for(site) == (2, 4 if version >= 9 else 1)  # version 8 records no pressure

    container.history = lambda ago: calm._replace(pressure=30) if 10 < ago < 20 else calm
    assert size_for(site) == (2, 2 if version >= 9 else 1)


def test_a_shrink_that_waits_for_a_restart_is_taken_back_when_use_rises(cluster, site):
    web = add_web(cluster, cores=1, memory=16384)
    web.history = lambda _: IDLE
    assert site.call("vm_autoscale")["pending"]["web"]["memory"] == 1024

    web.history = lambda ago: Use(0.1, 16000) if ago < 5 else IDLE

    assert site.call("vm_autoscale")["pending"] == {}
    assert (size_of(web), web.pending) == ((1, 16), {})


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
    web.config |= {"balloon": 0, "agent": 0} if lacks == "device" else {"agent": 0}

    result = site.call("vm_autoscale")

    assert size_of(web) == (12, 16)
    assert "web: memory cannot grow with use" in result["warnings"][0]


def test_the_agents_one_figure_grows_a_vm_without_a_balloon_and_never_shrinks_it(site, web):
    web.has_balloon_driver = False
    web.history = lambda _: IDLE
    assert size_for(site) == (1, 16)

    web.history = lambda _: Use(4, 10240)
    assert size_for(site) == (8, 20)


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


def test_a_real_history_of_a_young_vm_without_a_balloon_shrinks_nothing(site, web, version, monkeypatch):
    folder = Path(os.environ.get("BERTH_REFERENCE_DATA", ""), "proxmox", "recorded")
    if not folder.is_dir():
        pytest.skip("BERTH_REFERENCE_DATA has no recorded replies")
    replies = {"rrddata": next(folder.glob(f"{version}.*/rrddata-hour.json"))}
    replies["status/current"] = next(folder.glob("9.*/status-current.json"))
    for path, file in replies.items():
        route, _ = find("GET", f"/nodes/pve1/qemu/100/{path}", version)
        monkeypatch.setattr(route, "handler", lambda _, file=file: json.loads(file.read_text())["data"])
    web.config["agent"] = 0

    result = site.call("vm_autoscale", check=True)

    assert not result["changed"]
    assert "no memory figures, and too little history" in result["explanation"]["web"]
    assert size_for(site, shrink_window="5m") == (1, 16)
