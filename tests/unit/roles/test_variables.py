"""Which `berth_` variables the roles refuse."""

import re
import subprocess
from pathlib import Path

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import InputError
from ansible_collections.berth.placement.plugins.plugin_utils._roles.variables import (
    check_site_variables,
    unknown_variables,
)

ROOT = Path(__file__).parents[3]


def faults(role, **variables):
    return list(unknown_variables(variables, role))


@pytest.mark.parametrize(
    ("role", "typed", "meant"),
    [
        ("deprovision", "berth_vm", "berth_vms"),
        ("deprovision", "berth_delte", "berth_delete"),
        ("rolling_maintenance", "berth_host", "berth_hosts"),
        ("rolling_maintenance", "berth_survey_hosts", "berth_hosts"),
        ("rolling_maintenance", "berth_noout", "berth_ceph_noout"),
        ("drain", "berth_alow", "berth_allow"),
        ("drain", "BERTH_POLICY", "berth_policy"),
        ("drain", "berth_before_moves", "berth_before_move"),
        ("check_site", "berth_max_move", "berth_max_moves"),
        ("awx_setup", "berth_awx_site", "berth_awx_sites"),
    ],
)
def test_a_misspelt_variable_is_refused_with_the_right_name(role, typed, meant):
    assert faults(role, **{typed: "x"}) == [f"{typed}: no role takes this variable; did you mean '{meant}'?"]


def test_a_name_like_no_other_gets_the_roles_own_and_a_dotted_one_its_dictionary():
    far, dotted = faults("check_site", **{"berth_policy.strategy": "pack", "berth_jjj": 1})

    assert "this role takes berth_connection, berth_policy" in far
    assert "put `strategy` inside the dictionary 'berth_policy'" in dotted


def test_other_roles_variables_results_and_the_users_own_names_pass():
    theirs = {"berth_goal": "pack", "berth_awx_image": "x", "berth_rolling_result": {}, "berth_vm_id": "1"}
    own = {"berth_mine": {"changed": False, "rc": 0}, "berthold": 1, "BERTH_PROVIDER": "aws", "my_berth_hosts": 1}

    assert faults("drain", **theirs, **own) == []


@pytest.mark.parametrize(
    ("name", "beside"),
    [
        ("berth_host", "__berth_call"),
        ("berth_vm", "__berth_call"),
        ("berth_host_done", "__berth_done"),
        ("berth_survey_allow", "__berth_in_awx"),
    ],
)
def test_what_berth_sets_in_one_place_is_known_only_there(name, beside):
    assert (len(faults("drain", **{name: "x"})), faults("drain", **{name: "x", beside: 1})) == (1, [])


def test_a_survey_may_answer_only_what_a_role_takes():
    assert "did you mean 'berth_allow'" in faults("drain", berth_survey_alow="x", __berth_in_awx=True)[0]


def test_every_variable_that_the_roles_and_the_manual_name_is_known():
    folders = ["roles", "playbooks", "awx", "demo", "docs", "README.md"]
    files = subprocess.check_output(["git", "ls-files", *folders], cwd=ROOT, text=True).split()
    text = "".join((ROOT / name).read_text() for name in files if name.endswith((".md", ".yml")))
    named = set(re.findall(r"\bberth_[a-z_]*[a-z]\b", text)) - {"berth_provisioned"}  # a group
    named -= set(re.findall(r"\bberth_[a-z_]*[a-z]\b", (ROOT / "docs" / "tags.md").read_text()))  # rules, as tags

    assert len(named) > 60
    assert faults("drain", **dict.fromkeys([*named, "__berth_call", "__berth_done", "__berth_in_awx"])) == []


def test_the_variables_of_an_awx_site_are_checked_at_setup():
    check_site_variables({"paris": {"berth_policy": {}, "ntp": 1}, "oslo": None})

    with pytest.raises(InputError, match=r"oslo: vars\.berth_polcy: .* 'berth_policy'"):
        check_site_variables({"paris": {}, "oslo": {"berth_polcy": {}}})
