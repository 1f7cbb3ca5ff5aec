"""A name that matches nothing is refused where it could change the result, and only there."""

import json

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.analysis.unmatched import slip_of
from support.fleets import DRAINED, guest, host, instance, m5, new, paid, shape, site, vm
from support.modules import Site

HOSTS = [host("east-1", zone="east", pool="fast", tags=["gpu"]), host("west-1", zone="west")]
VMS = [vm("db-1", "east-1", tags=["database"]), vm("db-2", "west-1", tags=["database"]), vm("scratch", "west-1")]
TYPO = {"vm_overrides": [{"tag": "databse", "anti_affinity": ["db"]}]}


@pytest.fixture
def site_of(tmp_path):
    def write(hosts=HOSTS, vms=VMS, **keys):
        (path := tmp_path / "fleet.json").write_text(json.dumps(site(hosts, vms, **keys)))
        return Site({"provider": "file", "fleet_file": str(path), "check": True})

    return write


PLANNING = [
    ("vm_host_select", {"vms": [new("n")]}),
    ("vm", {"vms": [new("n")]}),
    ("host_maintenance", {"hosts": ["east-1"], "state": "drained"}),
    ("maintenance_waves", {}),
    ("rebalance", {}),
    ("vm_autoscale", {}),
    ("fleet_info", {}),
    ("site_check", {}),
    ("site_report", {"dest": "page.html"}),
]
OTHERS = [
    ("vm", {"vms": ["scratch"], "state": "absent"}),
    ("vm", {"vms": ["scratch"], "state": "adopted"}),
    ("host_maintenance", {"hosts": ["east-1"], "state": "cordoned"}),
    ("host_maintenance", {"hosts": ["east-1"], "state": "in_service"}),
    ("cp_tag", {"cluster": "prod", "vms": ["db-1"]}),
    ("vm_info", {"name": "db-1"}),
]


@pytest.mark.parametrize(("module", "options"), PLANNING)
def test_an_override_that_matches_no_vm_stops_whatever_plans(site_of, module, options):
    result = site_of().call(module, "invalid_input", policy=TYPO, **options)

    assert "policy.vm_overrides[0].tag: no VM has the tag 'databse'; did you mean 'database'?" in result["msg"]
    assert "`optional: true`" in result["msg"]
    assert not result["changed"]


@pytest.mark.parametrize(("module", "options"), PLANNING)
def test_optional_excuses_it_without_a_word(site_of, module, options):
    policy = {
        "vm_overrides": [{"tag": "databse", "zone": "north", "optional": True}],
        "host_overrides": [{"name": "north-*", "zone": "north", "optional": "yes"}],
    }
    result = site_of().call(module, policy=policy, **options)

    assert not any("overrides[" in line for line in result["warnings"])
    assert result["policy"]["vm_overrides"] == policy["vm_overrides"]


@pytest.mark.parametrize(("module", "options"), OTHERS)
def test_it_is_a_warning_where_it_has_no_say(site_of, module, options):
    assert "did you mean 'database'?" in site_of().call(module, policy=TYPO, **options)["warnings"][0]


@pytest.mark.parametrize(
    ("kind", "entry", "message"),
    [
        ("vm", {"name": "bd-*"}, "name: 'bd-*' matches no VM"),
        ("vm", {"name": "scrach"}, "name: 'scrach' matches no VM; did you mean 'scratch'?"),
        ("vm", {"name": "scratch", "tag": "database"}, "no VM has both the name 'scratch' and the tag 'database'"),
        ("vm", {"name": "db-1", "zone": "eats"}, "zone: no host is in the zone 'eats'; did you mean 'east'?"),
        ("vm", {"name": "db-1", "pool": "fats"}, "pool: no host is in the pool 'fats'; did you mean 'fast'?"),
        ("vm", {"name": "db-1", "host_tags": "GPU"}, "host_tags: no host has the tag 'GPU'; did you mean 'gpu'?"),
        ("vm", {"name": "db-1", "only_hosts": "east1"}, "only_hosts: no host is named 'east1'; did you mean 'east-1'?"),
        ("vm", {"name": "db-1", "not_hosts": "east1", "optional": True}, "not_hosts: no host is named 'east1'"),
        ("vm", {"name": "db-1", "not_with": "scrach"}, "not_with: no VM is named 'scrach'; did you mean 'scratch'?"),
        ("host", {"name": "east1", "zone": "x"}, "name: 'east1' matches no host; did you mean 'east-1'?"),
        ("host", {"tag": "gpus", "reserved_for": "gpu"}, "tag: no host has the tag 'gpus'; did you mean 'gpu'?"),
    ],
)
def test_each_name_in_an_override_is_checked_but_never_stops_a_restore(site_of, kind, entry, message):
    policy = {f"{kind}_overrides": [entry]}
    away = vm("away", "west-1", marks={"name": "away", "home": "east-1"})
    fleet = site_of([HOSTS[0] | {"cordons": DRAINED}, HOSTS[1]], [*VMS, away])

    assert message in fleet.select(new("n"), policy=policy, fails="invalid_input")["msg"]
    restored = fleet.restore("east-1", policy=policy)
    assert [step["to"] for step in restored["plan"]["steps"] if step.get("vm") == "away"] == ["east-1"]
    assert message in restored["warnings"][0]


@pytest.mark.parametrize("state", ["present", "adopted"])
@pytest.mark.parametrize(
    ("key", "typed", "meant"), [("zone", "eats", "east"), ("pool", "fats", "fast"), ("host_tags", "gpus", "gpu")]
)
def test_a_mistyped_rule_is_not_stored_on_a_vm(site_of, state, key, typed, meant):
    result = site_of().provision(new("db-1", **{key: typed}), state=state, fails="invalid_input")

    assert result["msg"].startswith(f"vms[0].{key}: ")
    assert result["msg"].endswith(f"did you mean '{meant}'?")


def test_a_mistyped_zone_is_not_passed_over_as_a_vm_that_does_not_fit(site_of):
    site_of().provision(new("n", zone="eats"), new("m"), all_or_nothing=False, fails="invalid_input")


def test_nor_in_a_size_to_count_or_a_replacement_for_waves(site_of):
    site_of().call("fleet_info", "invalid_input", headroom_for={"cpu": 1, "memory": "1G", "zone": "eats"})
    site_of().call("maintenance_waves", "invalid_input", vms=[new("db-1", zone="eats")])


def test_the_task_may_create_the_vm_and_its_partner(site_of):
    overrides = [{"tag": "web", "not_with": "cache"}, {"name": "web-*", "zone": "west"}]
    entries = [new("web", count=2, tags=["web"]), new("cache")]

    result = site_of().provision(*entries, policy={"vm_overrides": overrides})

    assert (result["placements"], result["warnings"]) == ({"web-1": "west-1", "web-2": "west-1", "cache": "east-1"}, [])


def test_a_drain_creates_no_vm_that_is_not_there(site_of):
    fleet = site_of()
    fleet.drain("east-1", vms=[new("n", tags=["databse"])], policy=TYPO, fails="invalid_input")
    fleet.drain("east-1", vms=[new("db-1", zone="wets")], fails="invalid_input")
    assert fleet.drain("east-1", vms=[new("n", zone="north"), new("db-2", zone="north")])["changed"]


def test_a_zone_that_an_override_or_an_offer_gives_is_known(site_of):
    policy = {"host_overrides": [{"name": "west-1", "zone": "north", "reserved_for": ["big"]}]}
    assert site_of().select(new("n", zone="north", host_tags=["big"]), policy=policy)["host"] == "west-1"
    assert site_of().select(new("n", zone="north"), host_offers=[shape("box", 64, zones=["north"])])["advice"]


def test_a_catch_all_needs_no_vms(site_of):
    assert site_of(vms=[]).call("fleet_info", policy={"vm_overrides": {"name": "*", "move": "auto"}})["warnings"] == []


@pytest.mark.parametrize(
    ("keys", "unseen", "tag_is_refused"),
    [
        ({"online": False}, [vm("VM 7", "down", nameless=True)], True),
        ({"unlisted": {"vms": 1}}, [], False),
        ({"hidden": {"reason": "hidden", "message": "the key cannot list one"}}, [], False),
    ],
)
def test_a_vm_that_cannot_be_seen_is_not_called_absent(site_of, keys, unseen, tag_is_refused):
    fleet = site_of([*HOSTS, host("down", **keys)], [*VMS, *unseen])

    result = fleet.drain("east-1", policy={"vm_overrides": [{"name": "mail", "move": "never"}]})

    assert "no VM that can be seen has the name 'mail'; one on down may" in result["warnings"][0]
    fleet.drain("east-1", policy=TYPO, fails="invalid_input" if tag_is_refused else None)


def test_a_mistyped_control_plane_stops_a_deletion_but_not_its_rerun(site_of):
    policy = {"vm_overrides": [{"tag": "databse", "control_plane": "db"}]}
    site_of().delete("db-1", policy=policy, fails="invalid_input")

    right = {"vm_overrides": [{"tag": "database", "control_plane": "db"}]}
    assert site_of(vms=VMS[2:]).delete("db-1", "db-2", "scratch", policy=right)["changed"]
    assert not site_of(vms=[]).delete("db-1", "db-2", "scratch", policy=right)["changed"]


def test_a_deletion_points_out_a_slip(site_of):
    assert site_of().delete("scrach", "db-3")["warnings"] == [
        "vms[0]: no VM is named 'scrach', so none was deleted; did you mean 'scratch'?"
    ]


@pytest.mark.parametrize("options", [{"vms": ["cp"], "state": "absent"}, {"vms": [], "exclusive": True}])
def test_members_do_not_stay_for_a_slip_in_their_control_planes_name(site_of, options):
    fleet = site_of(vms=[vm("cp", "east-1", control_plane="prod")])

    assert "did you mean 'prod'?" in fleet.call("cp_tag", "invalid_input", cluster="prdo", **options)["msg"]
    assert not fleet.call("cp_tag", cluster="prod2", **options)["changed"]


def test_a_host_does_not_stay_cordoned_for_a_slip_in_its_owner(site_of):
    fleet = site_of([HOSTS[0] | {"cordons": [{"owner": "patching"}]}, HOSTS[1]])

    assert "did you mean 'patching'?" in fleet.restore("east-1", owner="pathcing", fails="invalid_input")["msg"]
    assert not fleet.restore("east-1", owner="hardware")["changed"]


def test_a_mistyped_network_finds_no_fit_and_the_nearest(site_of):
    result = site_of([host("a", networks=["vmbr0"])], []).select(new("n", network="vmrb0"), fails="no_fit")

    assert result["warnings"] == ["vms[0].network: no host lists the network 'vmrb0'; did you mean 'vmbr0'?"]


@pytest.mark.parametrize("typed", ["databse", "databaes", "dattabase", "darabase", "Database", "atabase"])
def test_slips(typed):
    assert slip_of(f"{typed}-1", ["database-1", "database-2"]) == "database-1"


@pytest.mark.parametrize(
    ("gone", "left"),
    [
        ("web-1", "web-2"),
        ("web-1", "web-10"),
        ("nodea", "nodeb"),
        ("app-a", "app-b"),
        ("worker", "workers"),
        ("db", "lb"),
    ],
)
def test_names_of_a_family_are_no_slips(gone, left):
    assert slip_of(gone, [left]) is slip_of(left, [gone]) is None


@pytest.fixture
def region(site_of):
    hosts = [paid(name, tags=["licence=sql"], purchase=None, off_limits=True) for name in "ab"]
    return site_of(hosts, [guest("sql", "a")], elastic=True, released=["gone"])


def test_a_mistyped_licence_buys_no_host(region):
    policy = {"host_overrides": [{"tag": "licence=slq"}]}

    result = region.drain("a", allow=["restart"], policy=policy, host_offers=[m5()], fails="invalid_input")

    assert "did you mean 'licence=sql'?" in result["msg"]
    assert not region.drain("gone", policy=policy)["changed"]


@pytest.mark.parametrize(
    ("match", "entry", "offers"),
    [
        ({"tag": "team=db"}, {"zone": "y", "host_tags": "team=db"}, [m5(zones=["y"], tags={"team": "db"})]),
        ({"name": "m5"}, {}, [m5()]),
        ({"name": "gone"}, {}, [m5()]),
        ({"tag": "team=db"}, {"zone": "y", "own_host": {"tags": {"team": "db"}}}, []),
    ],
)
def test_a_host_may_be_yet_to_be_bought_or_just_released(region, match, entry, offers):
    result = region.provision(instance("n", **entry), policy={"host_overrides": [match]}, host_offers=offers)

    assert (result["changed"], result["warnings"]) == (True, [])


def test_where_hosts_come_and_go_only_a_new_vm_may_wait_for_its_zone(region):
    assert "no host is in the zone 'y'" in region.provision(instance("n", zone="y"), fails="no_fit")["warnings"][0]
    region.provision(instance("sql", zone="y"), fails="invalid_input")


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [("not_hosts", "east1", "east-1"), ("only_hosts", "east1", "east-1"), ("not_with", "scrach", "scratch")],
)
def test_a_fleet_file_is_checked_unless_it_is_an_export(site_of, key, typed, meant):
    odd = vm("odd", "east-1", **{key: [typed]})

    message = site_of(vms=[*VMS, odd]).call("fleet_info", "invalid_input")["msg"]

    assert message.startswith(f"fleet_file.vms[3].{key}: ")
    assert message.endswith(f"did you mean '{meant}'?")
    exported = site_of(vms=[*VMS, odd | {"marks": {"name": "odd"}}]).call("fleet_info")["fleet"]["vms"]
    assert [one[key] for one in exported if key in one] == [[typed]]


@pytest.mark.parametrize(
    ("module", "options"),
    [
        ("host_maintenance", {"hosts": ["east1"], "state": "drained"}),
        ("host_maintenance", {"hosts": ["east1"], "state": "cordoned"}),
        ("host_maintenance", {"hosts": ["east1"], "state": "in_service"}),
        ("maintenance_waves", {"hosts": ["east1"]}),
        ("site_report", {"hosts": ["east1"], "dest": "page.html"}),
        ("site_health", {"hosts": ["east1"]}),
        ("site_health", {"excused_hosts": ["east1"]}),
    ],
)
def test_a_mistyped_host(site_of, module, options):
    assert "did you mean 'east-1'?" in site_of().call(module, "invalid_input", **options)["msg"]


@pytest.mark.parametrize(
    ("module", "options"),
    [
        ("rebalance", {"must_move": ["scrach"]}),
        ("vm_autoscale", {"vms": ["scrach"]}),
        ("vm_autoscale", {"metrics": {"scrach": {"load": 1}}}),
        ("cp_tag", {"cluster": "prod", "vms": ["scrach"]}),
        ("vm", {"vms": ["scrach"], "state": "adopted"}),
        ("vm", {"vms": [new("n", not_with="scrach")]}),
    ],
)
def test_a_mistyped_vm(site_of, module, options):
    assert "did you mean 'scratch'?" in site_of().call(module, "not_found", **options)["msg"]
