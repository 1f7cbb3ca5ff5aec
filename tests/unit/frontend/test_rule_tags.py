"""The spelling of rules as tags, and what becomes of one that is mistyped."""

import json

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.formats.shared_keys import RULE_KEYS
from ansible_collections.berth.placement.plugins.module_utils._engine.model.rule_tags import faults_in, rules_in
from support.fleets import governed, site, vm
from support.modules import call


@pytest.fixture
def judged(tmp_path):
    def fleet_info(*tags, **arguments):
        others = [vm(name, "b", anti_affinity=["database"], resource_pool="prod") for name in ("y", "z")]
        (path := tmp_path / "fleet.json").write_text(json.dumps(site("ab", [vm("x", "a", tags=tags), *others])))
        return call("fleet_info", provider="file", fleet_file=str(path), **arguments)

    return fleet_info


@pytest.mark.parametrize(
    ("tags", "rules"),
    [
        (["berth_anti_affinity_my_db", "berth_affinity_a-1"], {"anti_affinity": ["my_db"], "affinity": ["a-1"]}),
        (["berth_only_hosts_a", "berth_only_hosts_b"], {"only_hosts": ["a", "b"]}),
        (["berth_not_with=db.example.com, web"], {"not_with": ["db.example.com", "web"]}),
        (["berth_allow.restart.shutdown", "BERTH_MOVE_AUTO"], {"allow": ["restart", "shutdown"], "move": "auto"}),
        (["berth_zone_East", "berth_control_plane_prod"], {"zone": "East", "control_plane": "prod"}),
        (["berth", "berth-demo", "berthing_zone_a", "perth_zone_a", "berth-vm-4y3h7n", "berth.name.x"], {}),
    ],
)
def test_tags_give_rules(tags, rules):
    assert (rules_in(frozenset(tags)).stated(), faults_in(frozenset(tags))) == (rules, {})


@pytest.mark.parametrize("key", RULE_KEYS)
def test_every_rule_is_a_tag_or_says_that_it_is_none(key):
    tags = frozenset({f"berth_{key}_{ {'move': 'auto', 'allow': 'restart'}.get(key, 'x') }"})
    assert key in rules_in(tags).given() or "cannot be a tag" in str(faults_in(tags))


def test_a_tag_wins_over_a_stored_rule_and_an_override_over_both():
    fleet = site("a", [vm("x", "a", move="never", tags=["berth_move_auto"])])
    assert governed(fleet)[0].vms["x"].rules.move == "auto"
    assert governed(fleet, vm_overrides=[{"name": "x", "move": "maintenance"}])[0].vms["x"].rules.move == "maintenance"


@pytest.mark.parametrize(
    ("tags", "told"),
    [
        (["berth_antiaffinity_db"], "did you mean 'anti_affinity'?"),
        (["berth-mvoe-never"], "did you mean 'move'?"),
        (["berth_only_host_a"], "did you mean 'only_hosts'?"),
        (["berth_move_nevr"], "did you mean 'never'?"),
        (["berth_allow_restrat"], "did you mean 'restart'?"),
        (["berth_ignore"], "expected berth_RULE_VALUE"),
        (["berth_affinity"], "lacks a value"),
        (["berth_move_never", "berth_move_auto"], "another tag gives `move` too"),
        (["berth_not_hosts_c"], "no host is named 'c'"),
        (["berth_zone_east"], "no host is in the zone 'east'"),
    ],
)
def test_a_mistyped_tag_is_an_error(judged, tags, told):
    result = judged(*tags)
    assert result["error"]["code"] == "invalid_input"
    assert f"the tag '{tags[0]}' of x: " in result["msg"]
    assert told in result["msg"]


@pytest.mark.parametrize(
    ("tag", "told"),
    [
        ("berht_move_never", "did you mean 'berth_move_never'?"),
        ("berth_anti_affinity_databse", "did you mean 'database'?"),
        ("berth_not_with_gone", "no VM is named 'gone'"),
    ],
)
def test_one_that_may_be_meant_as_it_is_gives_a_warning(judged, tag, told):
    result = judged(tag)
    assert "error" not in result
    assert told in "".join(result["warnings"])


def test_a_resource_pool_is_exported_and_narrows_a_match(judged):
    fleet = judged(policy={"vm_overrides": [{"name": "[xy]", "resource_pool": "prod", "move": "auto"}]})["fleet"]
    found = [(one.get("resource_pool"), one.get("move")) for one in fleet["vms"]]
    assert found == [(None, None), ("prod", "auto"), ("prod", None)]
    assert "resource_pool" in judged(policy={"host_overrides": [{"resource_pool": "prod"}]})["msg"]
