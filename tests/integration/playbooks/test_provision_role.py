"""The provision and deprovision roles, where the molecule scenarios leave off."""

import pytest

pytestmark = pytest.mark.playbook

SIZE = {"cpu": 1, "memory": "1GiB", "image": "debian-12"}
VMS = [
    {"name": "kube-cp", "count": 2, "control_plane": "prod.eu", "addresses": "192.0.2.11/24,192.0.2.12/24", **SIZE},
    {"name": "bastion", **SIZE},
]


def test_the_next_play_sees_the_new_hosts(project, site):
    # `debug` runs on the controller, so nothing contacts the VMs.
    seen = "{{ inventory_hostname }} {{ group_names | join(',') }} {{ berth_vm_id }} {{ berth_vm_host }}"
    tell = {"debug": {"msg": f"<hook {seen} {{{{ hostvars[inventory_hostname].ansible_host | default('none') }}}}>"}}
    plays = [
        {"import_playbook": "berth.placement.provision"},
        {"hosts": "berth_provisioned", "gather_facts": False, "tasks": [tell]},
    ]

    run = project.run(plays, berth_vms=VMS)

    where = {guest.name: f"{guest.vmid} {guest.node}" for guest in site.guests.values()}
    assert sorted(project.hook_calls(run)) == [
        f"bastion berth_provisioned {where['bastion']} none",
        f"kube-cp-1 berth_provisioned,control_plane_prod_eu,kube_cp {where['kube-cp-1']} 192.0.2.11",
        f"kube-cp-2 berth_provisioned,control_plane_prod_eu,kube_cp {where['kube-cp-2']} 192.0.2.12",
    ]
    assert run.changed == 1


def test_the_token_appears_in_no_output(project, site):
    # A role's parameters go through argument validation, and the last role fails it.
    given = {"berth_connection": project.connection}
    roles = [{"role": f"berth.placement.{name}", **given} for name in ("provision", "drain", "deprovision")]
    roles.append({"role": "berth.placement.restore", **given, "berth_concurrency": "many"})
    plays = [{"hosts": "localhost", "gather_facts": False, "roles": roles}]

    run = project.run(plays, "-vvvv", "--diff", fails=True, berth_vms=VMS[1:], berth_hosts="pve3", berth_delete="all")

    assert "bastion: delete" in run.output
    assert "berth_concurrency" in run.output.rpartition("fatal:")[2]
    assert site.token.rpartition("=")[2] not in run.output
