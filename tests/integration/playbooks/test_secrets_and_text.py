"""What the roles show, and what they make of text that looks like something else."""

import base64
import json

import pytest

from support.fleets import host, new, site, vm
from support.soak import SOAK

pytestmark = pytest.mark.playbook

TEMPLATE = "x{{ 1234 * 1001 }}"
EVALUATED = "1235234"


def test_no_key_or_user_data_is_shown(maas_project, maas):
    data = "#cloud-config\npassword: join-token-5f1c9a\n"
    vms = [{"name": "web", "cpu": 1, "memory": "1GiB", "image": "ubuntu/noble", "user_data": data}]
    maas_project.write("inventory/group_vars/all/vms.yml", {"berth_vms": json.dumps(vms)})

    run = maas_project.run("provision", "-vvvv", "--diff")

    assert [one.hostname for one in maas.vms] == ["web"]
    assert '"user_data": "NOT_SHOWN"' in run.output
    secrets = ["join-token", base64.b64encode(data.encode()).decode()[:40], *maas.api_key.split(":")]
    assert [secret for secret in secrets if secret in run.output] == []


def test_no_aws_key_or_user_data_is_shown(aws_project):
    data = "#cloud-config\npassword: join-token-5f1c9a\n"
    login = aws_project.connection | {"session_token": "dummy-session-7d02be"}
    vms = [{"name": "web", "instance_type": "m5.large", "image": "debian-12", "user_data": data, "own_host": True}]
    aws_project.write("inventory/group_vars/all/site.yml", {"berth_connection": login, "berth_vms": vms})
    roles = [f"berth.placement.{name}" for name in ("check_site", "provision", "deprovision")]
    plays = [{"hosts": "localhost", "gather_facts": False, "roles": roles}]

    run = aws_project.run(plays, "-vvvv", "--diff", berth_delete="web")

    assert run.changed == 2
    assert '"user_data": "NOT_SHOWN"' in run.output
    secrets = ["join-token", base64.b64encode(data.encode()).decode()[:40], login["secret_key"], login["session_token"]]
    assert [secret for secret in secrets if secret in run.output] == []


def test_a_starred_name_stops_a_role_before_any_hook(project, site):
    site.access.password = "pve3"
    login = {**project.connection, "api_token": None, "api_user": site.user, "api_password": "pve3"}

    run = project.run("drain", fails=True, berth_connection=login, berth_hosts="pve3", **project.hooks())

    assert "This result is damaged" in run.output
    assert "comes from a damaged result. Ansible stars out a password" in run.output.rpartition("TASK [")[2]
    assert project.hook_calls(run) == []
    assert site.guest("db-1").node == "pve3"


@pytest.mark.soak
@pytest.mark.skipif(not SOAK, reason="three runs of a role take too long for `make test`")
def test_names_stay_text_and_strings_are_read_as_meant(project):
    """The answers are strings, as a survey gives them. `t` is true for Ansible's validation, and not for its filter."""
    odd_host, stuck = f"h{TEMPLATE}", vm("stuck", "b", mobility="none")
    hosts = [host(odd_host, cordons=[{"owner": TEMPLATE, "reason": TEMPLATE}]), host("b"), host("c")]
    project.write("fleet.yml", site(hosts, [vm(TEMPLATE, odd_host, tags=[TEMPLATE]), stuck]))
    (project.folder / "inventory/group_vars/all/odd.yml").write_text(
        f"berth_vms: [{json.dumps(new('N')).replace(json.dumps('N'), f'!unsafe {TEMPLATE!r}')}]\n"
        f"odd_host: !unsafe '{odd_host}'\nberth_reason: !unsafe '{TEMPLATE}'\n"
    )
    tell = {"debug": {"msg": "<hook {{ inventory_hostname }} {{ berth_vm_host }}>"}}
    roles = [
        {"role": "berth.placement.provision", "berth_control_planes": "{}"},
        {"role": "berth.placement.drain", "berth_hosts": "{{ odd_host }}"},
    ]
    last = {"role": "berth.placement.drain", "berth_hosts": '["b"]', "berth_all_or_nothing": "t"}
    plays = [
        {"hosts": "localhost", "gather_facts": False, "roles": roles},
        {"hosts": "berth_provisioned", "gather_facts": False, "tasks": [tell]},
        {"hosts": "localhost", "gather_facts": False, "roles": [last]},
    ]
    connection = {"provider": "file", "fleet_file": "fleet.yml"}

    run = project.run(plays, "--check", "--diff", fails=True, berth_connection=connection)

    assert project.hook_calls(run) == [f"{TEMPLATE} {odd_host}"]
    assert run.artifacts["berth_plan"]["steps"][-1]["vm"] == TEMPLATE
    assert EVALUATED not in run.output
    assert '"code": "blocked"' in run.output.rpartition("fatal:")[2]
