"""The one parser: what it takes, and what it says about the rest."""

from fractions import Fraction

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import InputError
from ansible_collections.berth.placement.plugins.module_utils._engine.formats import fields
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import read_fleet, write_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.plans import read_plan
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.policy import read_policy, write_policy
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.requests import read_requests
from ansible_collections.berth.placement.plugins.module_utils._engine.model import Cordon, Rules
from ansible_collections.berth.placement.plugins.module_utils._engine.model.policy import Policy
from support.fleets import host, new, site, through_json, vm


def faults(reader, *arguments):
    with pytest.raises(InputError) as caught:
        reader(*arguments)
    assert caught.value.code == "invalid_input"
    return list(caught.value.faults)


def test_a_request_takes_what_people_type():
    entry = {"name": 7, "cpu": "2", "memory": "16 GB", "disk": "40", "zone": None, "pool": "", "move": " Never"}
    entry |= {"anti_affinity": "db, web", "allow": "restart", "tags": {"env": "prod", "on": True, "bare": None}}
    [request] = read_requests([entry], {})
    assert (request.name, request.cpu, request.memory, request.disk) == ("7", 2000, 16384, 40960)
    assert request.rules == Rules(anti_affinity={"db", "web"}, move="never", allow={"restart"})
    assert request.tags == {"env=prod", "on=true", "bare"}


def test_count_numbers_the_members_and_deals_out_the_addresses():
    entries = [new("cp", count="2", addresses="192.0.2.1/24,192.0.2.2/24,192.0.2.3/24"), new("one", count=1)]
    found = [(one.name, one.family, one.address) for one in read_requests(entries, {})]
    assert found == [("cp-1", "cp", "192.0.2.1/24"), ("cp-2", "cp", "192.0.2.2/24"), ("one-1", "one", None)]


def test_a_providers_block_is_read_by_its_own_keys():
    blocks = {"acme": lambda value, path: fields.record(value, path, {"cores": fields.integer()})}
    assert read_requests([new("x", acme={"cores": "2"})], blocks)[0].blocks == {"acme": {"cores": 2}}
    assert faults(read_requests, [new("x", acme={"core": 2})], blocks) == [
        "vms[0].acme.core: unknown key; did you mean 'cores'?"
    ]


def test_a_comma_does_not_split_an_ssh_key():
    keys = "ssh-ed25519 AAAAC3 a,b\nssh-rsa AAAAB3\n"
    assert read_requests([new("x", ssh_keys=keys)], {})[0].ssh_keys == ("ssh-ed25519 AAAAC3 a,b", "ssh-rsa AAAAB3")


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"cpu": "lots"}, "cpu: 'lots' is not accepted; expected a number of cores, such as 2, 0.25 or 250m"),
        ({"cpu": 0}, "cpu: 0 is not accepted; expected a size above 0"),
        ({"cpu": None}, "cpu: missing; give `cpu` and `memory`, or `instance_type`"),
        ({"memory": -1}, "memory: -1 is not accepted; expected a size such as 16GiB or 512M, or a bare number of MiB"),
        (
            {"memory": 16},
            "memory: a bare 16 means 16 MiB, which is too little; did you mean '16GiB'? If not, write '16MiB'",
        ),
        ({"count": 1.5}, "count: 1.5 is not accepted; expected a whole number from 1 to 100000"),
        ({"name": None}, "name: missing; it is required"),
        ({"zone": False}, "zone: False is not accepted; expected text (in YAML, put it in quotes)"),
        ({"zone": {"token": "x"}}, "zone: a dictionary is not accepted; expected text (in YAML, put it in quotes)"),
        ({"antiaffinity": "db"}, "antiaffinity: unknown key; did you mean 'anti_affinity'?"),
        (
            {"move": "nevr"},
            "move: 'nevr' is not accepted; expected one of: never, maintenance, auto; did you mean 'never'?",
        ),
        ({"id": 101}, "id: the provider chooses a new VM's id; `id` is for states adopted and absent"),
        ({"count": 2, "addresses": "192.0.2.1/24"}, "addresses: 1 given for 2 VMs; give one for each"),
        ({"gateway": "192.0.2.1"}, "gateway: goes with `addresses`; without them, DHCP supplies the gateway"),
        ({"user_data": ["password"]}, "user_data: expected text"),
        (
            {"ssh_keys": "~/.ssh/id.pub"},
            "ssh_keys[0]: expected the text of a public key, such as 'ssh-ed25519 AAAA...', not a path",
        ),
    ],
)
def test_a_bad_request_names_the_field_the_value_and_what_is_accepted(keys, fault):
    assert faults(read_requests, [new("x") | keys], {}) == [f"vms[0].{fault}"]


def test_small_memory_is_taken_with_a_unit():
    assert [one.memory for one in read_requests([new("x", memory="16M"), new("y", memory=64)], {})] == [16, 64]


def test_one_run_reports_every_fault():
    found = faults(read_requests, [new("x", cpu="a", disk="b"), new("y", cpu="c")], {})
    assert [fault.partition(":")[0] for fault in found] == ["vms[0].cpu", "vms[0].disk", "vms[1].cpu"]


def test_a_members_name_may_not_be_used_again():
    assert faults(read_requests, [new("cp", count=2), new("cp-2")], {}) == [
        "vms[1]: the name 'cp-2' is already used by vms[0]; each must be different"
    ]


def test_a_policy_takes_what_people_type_and_is_echoed_in_a_form_that_reads_back():
    written = {"strategy": "Pack", "cpu_overcommit": "1.5", "reserved_cpu": "500m", "count_stopped": "no"}
    assert read_policy(written) == Policy("pack", Fraction(3, 2), reserved_cpu=500, count_stopped=False)
    assert read_policy(None) == read_policy({"strategy": None}) == Policy()
    overrides = {"host_overrides": {"name": "a*", "tags": "x,y"}, "vm_overrides": [{"tag": "db", "move": "never"}]}
    policy = read_policy(written | overrides)
    assert read_policy(through_json(write_policy(policy))) == policy


@pytest.mark.parametrize(
    ("policy", "fault"),
    [
        ({"stratgy": "pack"}, "stratgy: unknown key; did you mean 'strategy'?"),
        ({"cpu_overcommit": 0}, "cpu_overcommit: 0 is not accepted; expected a number above 0, such as 1 or 1.5"),
        ({"count_stopped": "maybe"}, "count_stopped: 'maybe' is not accepted; expected true or false"),
        (
            {"vm_overrides": [{"zone": "a"}]},
            "vm_overrides[0]: needs `name`, `tag` or `resource_pool`, to say what it applies to; `name: '*'` means all",
        ),
    ],
)
def test_a_bad_policy(policy, fault):
    assert faults(read_policy, policy) == [f"policy.{fault}"]


def test_a_fleet_files_defaults():
    fleet = read_fleet(site([host("a", disk="2TiB", cordoned="yes")], [vm("db", "a", disk=48, anti_affinity="db")]))
    db = fleet.vms["db"]
    assert (db.running, db.owned, db.mobility.kind, db.marks.rules) == (True, True, "live", Rules(anti_affinity={"db"}))
    assert (fleet.hosts["a"].cordons, fleet.hosts["a"].cpu_overcommit) == ((Cordon("manual"),), 1)
    assert [storage.free for storage in fleet.storages] == [2000 * 1024]


@pytest.mark.parametrize(
    ("fleet", "fault"),
    [
        ({}, "hosts: missing; it is required"),
        ({"version": 2}, "version: 2 is not accepted; expected 1; a later format needs a later release of Berth"),
        (site(["a", "a"]), "hosts[1]: the name 'a' is already used by fleet.hosts[0]; each must be different"),
        (site([{"name": "a", "cpu": 1}]), "hosts[0].memory: missing; give `cpu` and `memory`, or `slots`"),
        (site(["pve1"], [vm("x", "pve")]), "vms[0].host: no host is named 'pve'; did you mean 'pve1'?"),
        (
            site(["a", "b"], [vm("x", "a", unfinished={"action": "move", "host": "b"})]),
            "vms[0].unfinished.mode: missing; a move needs one of: live, offline, restart",
        ),
    ],
)
def test_a_bad_fleet_file(fleet, fault):
    assert faults(read_fleet, fleet) == [f"fleet.{fault}"]


def test_an_export_keeps_the_rules_of_a_fleet_that_no_policy_has_touched():
    fleet = read_fleet(site(["a"], [vm("x", "a", zone="z", anti_affinity="db", marks={"rules": {"zone": "z"}})]))
    assert read_fleet(through_json(write_fleet(fleet))) == fleet


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        ({"action": "create", "vm": "x"}, "host: missing; a create step needs it"),
        ({"action": "cordon", "host": "a", "vm": "x"}, "vm: a cordon step has no such key"),
        ({"action": "cordon", "host": "a", "aftr": []}, "aftr: unknown key; did you mean 'after'?"),
    ],
)
def test_a_bad_saved_plan(step, fault):
    assert faults(read_plan, {"version": 1, "site": "s", "steps": [{"id": 1, **step}]}) == [f"plan.steps[0].{fault}"]


@pytest.mark.parametrize("name", ["cafe\u0301", "a\u00a0b", " a\x1b[0m"])
def test_a_plan_keeps_a_vms_name_as_its_provider_spells_it(name):
    step = {"id": 1, "action": "stop", "vm": name, "vm_id": "i-1", "host": "h"}

    assert read_plan({"version": 1, "site": "s", "steps": [step]}).steps[0].vm == name


def test_a_plan_with_too_many_steps():
    with pytest.raises(InputError, match="steps: 500,001 entries are more than the limit of 500,000"):
        read_plan({"version": 1, "site": "s", "steps": [{}] * 500_001})
