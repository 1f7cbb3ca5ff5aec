"""The options and results of vm_autoscale, and how bounds are read, through a fleet file."""

import json

import pytest

from support.fleets import host, new, site, vm
from support.modules import Site
from support.resizing import NO_HOTPLUG, bounds, needing, scaling


@pytest.fixture
def site_of(tmp_path):
    def write(*vms, hosts=("a",)):
        (path := tmp_path / "fleet.json").write_text(json.dumps(site(hosts, vms)))
        return Site({"provider": "file", "fleet_file": str(path), "check": True})

    return write


def test_the_results_tell_what_is_had_what_is_pending_and_what_is_missing(site_of):
    vms = [scaling("live", "a"), scaling("waits", "a", sizing=NO_HOTPLUG), scaling("short", "b"), vm("other", "a")]
    metrics = {name: needing(16, 2) for name in ("live", "waits", "short")}

    result = site_of(*vms, hosts=["a", host("b", 8)]).call("vm_autoscale", metrics=metrics)

    goal = {"cpu": 2, "memory": 16384}
    assert result["changed"]
    assert result["sizes"] == {"live": goal, "waits": {"cpu": 1, "memory": 4096}, "short": {"cpu": 2, "memory": 8192}}
    assert (result["pending"], result["recommendations"]) == ({"waits": goal}, {"short": goal})
    assert "Pending: waits gets 2 cores and 16 GiB at its next restart" in result["summary"]
    assert result["explanation"]["live"] == (
        "has 1 core and 4 GiB, with a load of 1.80 and 12 GiB used; it should have 2 cores and 16 GiB"
    )
    assert [result["diff"][when]["vms"]["live"]["memory"] for when in ("before", "after")] == [4096, 16384]


def test_all_or_nothing_fails_on_a_shortfall(site_of):
    fleet = site_of(scaling("x", "a"), hosts=[host("a", 8)])

    assert not fleet.call("vm_autoscale", "blocked", metrics={"x": needing(16)}, all_or_nothing=True)["changed"]


def test_only_the_named_vms_are_resized(site_of):
    fleet = site_of(scaling("x", "a"), scaling("y", "a"), vm("plain", "a"))

    result = fleet.call("vm_autoscale", vms="x, plain", metrics=dict.fromkeys("xy", needing(8)))

    assert [step["vm"] for step in result["plan"]["steps"]] == ["x"]
    assert [one["reason"] for one in result["plan"]["blockers"]] == ["not_opted_in"]


def test_it_says_how_to_opt_in_and_when_it_has_no_figures(site_of):
    assert "a VM needs `bounds` and `autoscale: true`" in site_of(vm("x", "a")).call("vm_autoscale")["summary"]
    assert site_of(scaling("x", "a")).call("vm_autoscale")["warnings"] == [
        "nothing is known of the use of x; `metrics` can supply it"
    ]


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({"vms": ["web-9"]}, "not_found", "vms: no VM is named 'web-9'; did you mean 'web-1'?"),
        ({"metrics": {"web1": {"load": 1}}}, "not_found", "metrics: no VM is named 'web1'"),
        ({"metrics": {"web-1": {"cpu": 1}}}, "invalid_input", "metrics.web-1.cpu: unknown key"),
        ({"metrics": {"web-1": {"load": [1, -1]}}}, "invalid_input", "metrics.web-1.load[1]: -1 is not accepted"),
        ({"metrics": {"web-1": {"memory_used": 2**32}}}, "invalid_input", "looks like bytes"),
        ({"window": "1"}, "invalid_input", "expected a time from 5m to 30d"),
        ({"window": "2 fortnights"}, "invalid_input", "expected a time from 5m to 30d"),
    ],
)
def test_bad_options(site_of, options, code, message):
    assert message in site_of(scaling("web-1", "a")).call("vm_autoscale", code, **options)["msg"]


@pytest.mark.parametrize("load", [1.8, "1.8", "1800m", [0.1, "1.8e0", None, "NaN"], "1e-05, 1.8"])
def test_figures_are_read_as_monitoring_gives_them(site_of, load):
    result = site_of(scaling("x", "a")).call("vm_autoscale", metrics={"x": {"load": load, "memory_used": "6143.5"}})

    assert result["sizes"] == {"x": {"cpu": 2, "memory": 8192}}


def test_every_fault_in_bounds_is_told_at_once_with_its_path(site_of):
    entries = [
        new("a", bounds={"min": {"cpu": 0.04, "memory": "1G"}, "max": {"cpu": 513}}),
        new("b", bounds=bounds((4, 2), (8, 4)), autoscale={"load_target": 2, "memory_target": 1}),
        new("c", bounds={"min": {"cpu": 4, "memory": "1.5G"}, "max": {"cpu": 2, "memory": 0}}),
        new("d", bounds=bounds(gib=(2, 3)), memory_slot="2G", autoscale={"load_target": 0, "memory_target": 0}),
        new("e", bounds={"max": {"cpu": -1, "memory": "1G"}}, memory_slot=0),
    ]

    message = site_of().select(*entries, fails="invalid_input")["msg"]

    assert sorted(line.partition(":")[0] for line in message.splitlines()) == [
        *("vms[0].bounds.max.cpu", "vms[0].bounds.max.memory", "vms[0].bounds.min.cpu"),
        *("vms[1].autoscale.load_target", "vms[1].autoscale.memory_target"),
        *("vms[1].bounds.min.cpu", "vms[1].bounds.min.memory"),
        *("vms[2].bounds.max.memory", "vms[2].bounds.min.cpu", "vms[2].bounds.min.memory"),
        *("vms[3].autoscale.load_target", "vms[3].autoscale.memory_target", "vms[3].bounds.max.memory"),
        *("vms[4].bounds.max.cpu", "vms[4].bounds.min", "vms[4].memory_slot"),
    ]


def test_the_extremes_are_accepted_and_echoed(site_of):
    override = {
        "name": "x",
        "bounds": {"min": {"cpu": 0.05, "memory": 256}, "max": {"cpu": 512, "memory": 512}},
        "memory_slot": 256,
        "autoscale": {"enabled": True, "load_target": 1.99, "memory_target": 0.01},
    }

    result = site_of().select(new("x"), policy={"vm_overrides": [override]})

    assert result["policy"]["vm_overrides"] == [override]
    assert "x has 1 core and 4 GiB, which is outside its bounds" in result["warnings"][0]


def test_a_size_that_autoscaling_gave_is_no_drift(site_of):
    rules = {"bounds": bounds(), "autoscale": True}

    assert site_of(scaling("x", "a", 16)).provision(new("x", **rules))["drift"] == []
    assert [one["key"] for one in site_of(vm("x", "a", 16)).provision(new("x"))["drift"]] == ["memory"]
