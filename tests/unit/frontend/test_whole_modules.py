"""Modules from `main` to their printed result, so with all that Ansible's module class does on the way."""

import gc
import json
from importlib import import_module

import pytest
from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.testing import patch_module_args

from ansible_collections.berth.placement.plugins.module_utils._frontend.relay_variables import PROGRESS_VARIABLE
from ansible_collections.berth.placement.plugins.module_utils._frontend.voice import Voice
from ansible_collections.berth.placement.plugins.module_utils._providers.file import FileProvider
from support.fleets import host, new, site, vm

SECRET = "join-token-5f1c9a"
USER_DATA = f"#cloud-config\nruncmd: [kubeadm, join, {SECRET}]"
FLEET = site([host("proxmox1", zone="a"), host("proxmox2", zone="a")], [vm("db", "proxmox1")])
DRAIN = {"hosts": "proxmox1", "state": "drained"}


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    """The result also has the `warnings`, and what was sent to the system's log as `logged`."""
    monkeypatch.setattr(gc, "set_threshold", lambda _: None)

    def run(module, fleet=FLEET, **arguments):
        (path := tmp_path / "fleet.json").write_text(json.dumps(fleet))
        seen = {"warnings": [], "logged": []}
        monkeypatch.setattr(AnsibleModule, "warn", lambda _, text: seen["warnings"].append(text))
        monkeypatch.setattr(AnsibleModule, "log", lambda _, text, log_args: seen["logged"].append([text, log_args]))
        given = {"provider": "file", "fleet_file": str(path), "_ansible_check_mode": True, **arguments}
        with patch_module_args(given), pytest.raises(SystemExit):
            import_module(f"ansible_collections.berth.placement.plugins.modules.{module}").main()
        return json.loads(capsys.readouterr().out) | seen

    return run


def refusal(result):
    assert result["error"] == {"code": "invalid_input"}
    return result["msg"]


@pytest.mark.parametrize(
    "written",
    [
        {"vms": json.dumps([new("web")])},
        {"vms": "\ufeff" + json.dumps(new("web"), indent=1).replace("\n", "\r\n").join("[]")},
        {"concurrency": None, "state": None, "all_or_nothing": None, "policy": None},
        {"concurrency": "4", "all_or_nothing": "yes", "plan": " ", "allow": "", "tags": ""},
        {"policy": '{"strategy": "spread"}'},
        {"policy": "{'strategy': 'spread'}"},
        {"policy": "strategy=spread"},
    ],
)
def test_options_as_surveys_give_them(run, written):
    assert run("vm", **{"vms": [new("web")], **written})["plan"] == run("vm", vms=[new("web")])["plan"]


def test_tags_as_json_text_are_not_one_strange_tag(run):
    result = run("vm", vms=[new("web")], tags='{"team": "a", "tier": "b"}', _ansible_diff=True)

    assert result["diff"]["after"]["vms"]["web"]["marks"]["tags"] == ["team=a", "tier=b"]


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ({"plan": '{"version": 1, "site": "a", "site": "b"}'}, "plan: the key 'site' is given twice"),
        ({"policy": '{"strategy": "pack", "strategy": "spread"}'}, "policy: the key 'strategy' is given twice"),
        ({"plan": "version: 1"}, "plan: is not valid JSON"),
        ({"vms": "[web, db]", "state": "absent"}, "vms: is not valid JSON"),
        ({"plan": "[" * 100_000}, "deeper than the limit"),
        ({"vms": [new(f"n{n}", count=100_000) for n in range(500)]}, "50,000,000 VMs are more than the limit"),
        ({"tags": list(map(str, range(1001)))}, "1,001 tags are more than the limit"),
    ],
)
def test_a_refusal_names_the_cause(run, written, cause):
    assert cause in refusal(run("vm", **{"vms": [new("web")], **written}))


def test_a_result_serves_whole_as_a_plan(run):
    result = run("host_maintenance", **DRAIN)

    assert run("host_maintenance", **DRAIN, plan=json.dumps(result))["plan"] == result["plan"]


@pytest.mark.parametrize(
    ("module", "arguments", "warning"),
    [
        ("vm", {"vms": [new(8)]}, "vms[0].name: the name came as the number 8."),
        ("vm", {"vms": [new("a", affinity=["b", 80])]}, "vms[0].affinity[1]: the name came as the number 80."),
        ("vm", {"vms": 8, "state": "absent"}, "vms: the name came as the number 8."),
    ],
)
def test_a_name_that_yaml_may_have_changed_is_warned_of(run, module, arguments, warning):
    (found,) = run(module, **arguments)["warnings"]

    assert found.startswith(warning)


@pytest.mark.parametrize(
    ("module", "arguments"),
    [
        ("vm_info", {"name": 1.1}),
        ("host_maintenance", {**DRAIN, "owner": False}),
        ("cp_tag", {"cluster": 1.3, "vms": "db"}),
    ],
)
def test_a_name_whose_text_is_lost_is_refused(run, module, arguments):
    assert "is not accepted; expected text. Put it in quotes" in run(module, **arguments)["msg"]


def test_a_name_that_matches_is_not_warned_of(run):
    overrides = [{"name": "web", "zone": "b"}, {"name": "d?", "zone": "a"}]
    policy = {"vm_overrides": overrides, "host_overrides": [{"name": "*2", "zone": "b"}]}

    assert run("vm", vms=[new("web")], policy=policy)["warnings"] == []


@pytest.mark.parametrize(
    ("arguments", "fails"),
    [
        ({"vms": [new("web", user_data=USER_DATA)]}, False),
        ({"vms": json.dumps([new("web", user_data=USER_DATA)])}, False),
        ({"vms": json.dumps([new("web", user_data=USER_DATA)])[:-1]}, True),
        ({"vms": f"- name: web\n  user_data: a, {SECRET}"}, True),
        ({"vms": new("web", user_data=USER_DATA)}, True),
        ({"vms": [[new("web", user_data=USER_DATA)]]}, True),
        ({"vms": [new("web", userdata=USER_DATA)]}, True),
        ({"vms": [new("web", user_data={"password": SECRET})]}, True),
        ({"vms": [new("web", ssh_keys=f"BEGIN PRIVATE KEY {SECRET}")]}, True),
        ({"vms": [new("web", proxmox={"cipassword": SECRET})]}, True),
        ({"vms": [new("web", proxmox={"cicustom": USER_DATA})]}, True),
        ({"vms": [new("web", user_data=USER_DATA)], "concurrency": "many"}, True),
        ({"vms": [], "user_data": USER_DATA}, True),
        ({"vms": [], "api_url": f"https://root:{SECRET}@127.0.0.1"}, False),
    ],
)
def test_secrets_are_in_no_result_or_log(run, arguments, fails):
    result = run("vm", **arguments, _ansible_diff=True)

    assert result.get("failed", False) == fails
    assert result["invocation"]["module_args"]["provider"] == "file"
    assert SECRET not in json.dumps(result)


def test_user_data_still_reaches_the_provider(run, monkeypatch):
    seen = []
    monkeypatch.setattr(FileProvider, "prepare", lambda _, request: seen.append(request.user_data) or request)

    result = run("vm", vms=[new("web", user_data=USER_DATA)])

    assert seen == [USER_DATA]
    assert result["invocation"]["module_args"]["vms"] == [new("web", user_data="NOT_SHOWN")]
    assert "NOT_SHOWN" in result["logged"][0][0]


def test_a_long_list_is_used_whole_and_echoed_in_part(run):
    result = run("vm", vms=[f"gone{number}" for number in range(202)] + ["db"], state="absent")

    assert [step["vm"] for step in result["plan"]["steps"] if step["action"] == "delete"] == ["db"]
    assert result["invocation"]["module_args"]["vms"][199:] == ["gone199", "and 3 more"]
    assert "gone200" not in result["logged"][0][0]


@pytest.mark.parametrize("password", ["proxmox", "proxmox2", "move", "2"])
def test_a_starred_plan_is_warned_of_and_refused(run, password):
    made = run("host_maintenance", **DRAIN, api_password=password)

    assert [warning.partition(",")[0] for warning in made["warnings"]] == ["This result is damaged"]
    assert "Ansible stars out a password" in refusal(run("host_maintenance", **DRAIN, plan=made["plan"]))


@pytest.mark.parametrize("password", ["Plan", "after", "unrelated"])
def test_a_password_that_harms_no_fact_is_not(run, password):
    made = run("host_maintenance", **DRAIN, api_password=password)

    assert made["warnings"] == []
    assert run("host_maintenance", **DRAIN, plan=made["plan"])["changed"]


@pytest.mark.parametrize("all_or_nothing", [True, False])
def test_a_providers_words_cannot_steer_a_terminal_or_quote_a_secret(run, monkeypatch, all_or_nothing):
    monkeypatch.setenv("PROXMOX_TOKEN", f"root@pam!berth={SECRET}")
    obstacle = {"reason": "locked", "message": f"\x1b[2J\rfine\u202e {SECRET}"}
    fleet = FLEET | {"vms": [vm("db", "proxmox1", mobility={"kind": "none", "obstacle": obstacle})]}

    result = run("host_maintenance", fleet, **DRAIN, all_or_nothing=all_or_nothing)

    for text in (result["summary"], result["msg"] if all_or_nothing else result["warnings"][0]):
        assert r"\x1b[2J\rfine\u202e ********" in text


def test_a_line_of_progress_is_one_harmless_line(tmp_path):
    (path := tmp_path / "progress").touch()

    Voice({"api_password": SECRET}, {PROGRESS_VARIABLE: str(path)}).say(f"a\x1b[0m\nb {SECRET} \ud800")

    assert path.read_text() == "a\\x1b[0m b ******** \\ud800\n"


def test_an_unforeseen_exception_has_a_code_and_a_place_but_not_its_text(run, monkeypatch):
    def read(*_):
        raise KeyError(SECRET)

    monkeypatch.setattr(FileProvider, "read", read)

    result = run("vm", vms=[new("web")])

    assert (result["failed"], result["changed"], result["error"]) == (True, False, {"code": "internal_error"})
    assert "unforeseen KeyError at " in result["msg"]
    assert "survey.py:" in result["msg"]
    assert SECRET not in json.dumps(result)
    assert "Traceback" not in json.dumps(result)


def test_a_long_dictionary_is_echoed_in_part(run):
    result = run("rebalance", metrics={f"gone{number}": {"load": 1} for number in range(203)})

    assert list(result["invocation"]["module_args"]["metrics"])[199:] == ["gone199", "and 3 more"]
