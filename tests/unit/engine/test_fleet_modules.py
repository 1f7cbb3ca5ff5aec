"""fleet_info and maintenance_waves, with provider `file`."""

import json

import pytest

from support.fleets import PASSTHROUGH, host, site, vm
from support.modules import Site

SIZE = {"cpu": 1, "memory": "16G"}


@pytest.fixture
def serve(tmp_path):
    def written(hosts, vms=()):
        path = tmp_path / "fleet.json"
        path.write_text(json.dumps(site(hosts, vms)))
        return Site({"provider": "file", "fleet_file": str(path)})

    return written


def test_fleet_info_names_the_hosts_at_risk(serve):
    result = serve("ab", [vm("x", "a", 40), vm("y", "b", 20), vm("z", "b", 10)]).call("fleet_info")
    assert result["failover"] == {"at_risk": ["a", "b"], "stranded": {"a": ["x"], "b": ["z"]}, "no_second_copy": {}}
    assert "At risk: without a, no host for x" in result["summary"]
    assert "headroom" not in result


@pytest.mark.parametrize(("policy", "count"), [({}, 12), ({"keep_failover": True}, 8)])
def test_fleet_info_counts_how_many_more_fit(serve, policy, count):
    result = serve("abc").call("fleet_info", headroom_for=SIZE, policy=policy)
    assert (result["headroom"], result["summary"].splitlines()[-1]) == (count, f"Headroom: {count} more of that size")


@pytest.mark.parametrize(
    "size",
    [{}, {"cpu": 1}, SIZE | {"count": 2}, SIZE | {"name": "x"}, SIZE | {"cpu": 0}, SIZE | {"colour": "red"}],
    ids=str,
)
def test_a_bad_size_is_refused_by_its_option(serve, size):
    assert serve("ab").call("fleet_info", headroom_for=size, fails="invalid_input")["msg"].startswith("headroom_for")


def test_waves_leave_out_an_offline_host_with_a_warning(serve):
    result = serve(["a", "b", "c", host("d", online=False)], [vm("x", "a")]).call("maintenance_waves", max_hosts=2)
    assert (result["waves"], result["changed"]) == ([["a", "c"], ["b"]], False)
    assert (result["summary"], result["warnings"]) == ("Wave 1: a, c\nWave 2: b", ["d is offline, and is in no wave"])


def test_waves_start_with_what_the_owner_left_cordoned(serve):
    cordoned = serve(["a", host("b", cordons=[{"owner": "rolling", "drained": True}])])
    assert cordoned.call("maintenance_waves")["summary"] == "Wave 1: b (left cordoned by rolling)\nWave 2: a"
    assert cordoned.call("maintenance_waves", owner="other")["resumed"] == []


def test_waves_fail_on_a_host_that_cannot_be_drained(serve):
    fleet = serve("abc", [vm("gpu", "b", mobility=PASSTHROUGH)])
    result = fleet.call("maintenance_waves", fails="blocked")
    assert result["msg"].startswith("b cannot be drained: gpu: it has a PCI device")
    assert result["waves"] == [["a"], ["c"]]
    assert fleet.call("maintenance_waves", hosts="b", allow="shutdown")["waves"] == [["b"]]


@pytest.mark.parametrize("options", [{"max_hosts": 0}, {"hosts": "nowhere"}, {"allow": "all"}, {"owner": ""}], ids=str)
def test_waves_refuse_bad_options_by_name(serve, options):
    assert serve("ab").call("maintenance_waves", fails="invalid_input", **options)["msg"].startswith(*options)
