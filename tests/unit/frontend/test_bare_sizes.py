"""A bare number that cannot have been meant in the option's own unit is refused where people type it."""

import json

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.formats.marks import read_marks
from support.fleets import host, new, site, vm
from support.modules import Site
from support.resizing import scaling


@pytest.fixture
def site_of(tmp_path):
    def write(fleet=None):
        fleet = fleet or site([host("a", 256)], [scaling("db", "a", 128, autoscale={"shrink": True})])
        (path := tmp_path / "fleet.json").write_text(json.dumps(fleet))
        return Site({"provider": "file", "fleet_file": str(path), "check": True})

    return write


def limits(low, high):
    return {"min": {"cpu": 1, "memory": low}, "max": {"cpu": 2, "memory": high}}


def select(**options):
    return "vm_host_select", {"vms": [new("n")], **options}


# By path, a task that has the size there.
TASKS = {
    "vms[0].memory": lambda size: select(vms=[new("n", memory=size)]),
    "vms[0].memory_slot": lambda size: select(vms=[new("n", memory_slot=size)]),
    "vms[0].bounds.min.memory": lambda size: select(vms=[new("n", bounds=limits(size, "8G"), memory_slot="16M")]),
    "policy.reserved_memory": lambda size: select(policy={"reserved_memory": size}),
    "policy.host_overrides[0].reserved_memory": lambda size: select(
        policy={"host_overrides": [{"name": "a", "reserved_memory": size}]}
    ),
    "policy.vm_overrides[0].memory_slot": lambda size: select(
        policy={"vm_overrides": [{"name": "n", "memory_slot": size}]}
    ),
    "policy.vm_overrides[0].bounds.max.memory": lambda size: select(
        policy={"vm_overrides": [{"name": "n", "bounds": limits("16M", size), "memory_slot": "16M"}]}
    ),
    "host_offers[0].memory": lambda size: select(host_offers=[{"name": "box", "cpu": 8, "memory": size}]),
    "headroom_for.memory": lambda size: ("fleet_info", {"headroom_for": {"cpu": 1, "memory": size}}),
    "metrics.db.memory_used[0]": lambda size: ("vm_autoscale", {"metrics": {"db": {"memory_used": size}}}),
    "metrics.db.memory_used[1]": lambda size: ("vm_autoscale", {"metrics": {"db": {"memory_used": ["9G", size]}}}),
}


@pytest.mark.parametrize("size", [32, "32", 32.0])
@pytest.mark.parametrize("path", TASKS)
def test_a_bare_32_was_meant_as_gib(site_of, path, size):
    module, options = TASKS[path](size)

    message = site_of().call(module, "invalid_input", **options)["msg"]

    assert message.startswith(f"{path}: a bare {size} means {size} MiB")
    assert f"did you mean '{size}GiB'?" in message


@pytest.mark.parametrize("path", TASKS)
def test_a_unit_settles_it_and_the_policy_in_force_can_be_given_again(site_of, path):
    module, options = TASKS[path]("32MiB")

    policy = site_of().call(module, **options)["policy"]

    assert site_of().call(module, **options | {"policy": policy})["policy"] == policy


@pytest.mark.parametrize(
    ("path", "size"),
    [("policy.reserved_memory", 128), ("host_offers[0].memory", 512), ("metrics.db.memory_used[0]", 100)],
)
def test_what_is_too_little_depends_on_what_it_is_for(site_of, path, size):
    module, options = TASKS[path](size)
    assert f"did you mean '{size}GiB'?" in site_of().call(module, "invalid_input", **options)["msg"]


def test_zero_is_no_reserve_and_no_figure(site_of):
    assert site_of().select(new("n"), policy={"reserved_memory": 0})["host"] == "a"
    fleet = site_of(site(["a"], [scaling("db", "a", 32, autoscale={"shrink": True})]))
    assert not fleet.call("vm_autoscale", metrics={"db": {"memory_used": 0}})["changed"]


def test_a_disk_in_mib_is_not_taken_for_tib(site_of):
    assert "did you mean '40GiB'?" in site_of().select(new("n", disk=40960), fails="invalid_input")["msg"]
    assert site_of().select(new("n", disk="40TiB"), new("m", disk=2048))["placements"] == {"n": "a", "m": "a"}


@pytest.mark.parametrize(
    ("hosts", "vms", "path"),
    [
        ([host("a", memory=256)], [], "hosts[0].memory"),
        ([host("a", reserved_memory=8)], [], "hosts[0].reserved_memory"),
        ([host("a", memory_used=40)], [], "hosts[0].memory_used"),
        (["a"], [vm("v", "a", memory=16)], "vms[0].memory"),
        (["a"], [vm("v", "a", memory_used=3)], "vms[0].memory_used"),
        (["a"], [vm("v", "a", memory_slot=2)], "vms[0].memory_slot"),
    ],
)
def test_a_fleet_file_that_a_person_wrote(site_of, hosts, vms, path):
    assert site_of(site(hosts, vms)).call("fleet_info", "invalid_input")["msg"].startswith(f"fleet_file.{path}: a bare")


def test_what_berth_wrote_opens_however_small(site_of):
    rules = {"bounds": limits("16M", "32M"), "memory_slot": "16M"}
    tiny = vm("v", "a", memory="16M", memory_used="3M", **rules)
    exported = site_of(site([host("a", memory="512M", reserved_memory="8M")], [tiny])).call("fleet_info")["fleet"]

    assert (exported["vms"][0]["memory"], exported["hosts"][0]["reserved_memory"]) == (16, 8)
    assert site_of(exported).call("fleet_info")["fleet"] == exported
    assert read_marks(exported["vms"][0]["marks"], "marks").rules.bounds.max.memory == 32
