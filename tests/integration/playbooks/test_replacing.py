"""The drain role where VMs are rebuilt, beyond the molecule scenario."""

import pytest

from support.modules import Site

pytestmark = pytest.mark.playbook

SECRET = "join-token-5f1c9a"
SIZE = {"cpu": 1, "memory": "1GiB", "image": "ubuntu/noble", "user_data": f"#cloud-config\nruncmd: [{SECRET}]\n"}
NEW_VM = "{{ berth_vm.replacement.id }} {{ berth_vm.replacement.host }} {{ berth_vm.replacement.addresses[0] }}"


def provision(project, maas, *names):
    """Unrelated VMs, all on lxd-host-1, and their entries in the inventory."""
    vms = [{"name": name, **SIZE} for name in names]
    site, others = Site(project.connection), sorted(set(maas.hosts) - {"lxd-host-1"})
    site.cordon(*others)
    site.provision(*vms)
    site.restore(*others)
    project.write("inventory/group_vars/all/vms.yml", {"berth_vms": vms})


def readiness(project, unwell=None):
    tasks = [
        {"debug": {"msg": f"<hook ready {{{{ berth_vm.name }}}} {NEW_VM}>"}},
        {"fail": {"msg": "{{ berth_vm.replacement.hostname }} is unwell"}, "when": f"berth_vm.name == '{unwell}'"},
    ]
    return {"berth_after_move": project.write("hooks/ready.yml", tasks)}


def replacement(maas, name):
    (new,) = (vm for vm in maas.vms if vm.hostname.startswith(f"{name}-"))
    return new


def ready(maas, name):
    new = replacement(maas, name)
    return f"ready {name} {new.system_id} {new.host} {new.ip_addresses[0]}"


def left(maas):
    return {vm.hostname: vm.power for vm in maas.vms if vm.host == "lxd-host-1"}


def test_a_previewed_drain_keeps_each_old_vm_until_its_replacement_is_ready(maas_project, maas):
    """One story, since each run takes seconds and starts from what the last one left."""
    project = maas_project
    provision(project, maas, "db", "web")
    drain = {"berth_hosts": "lxd-host-1", "berth_allow": "restart, Replace", **project.hooks("before_move")}

    requests = len(maas.requests)
    preview = project.run("drain", "--check", "--diff", **drain, **readiness(project))

    assert {request.method for request in maas.requests[requests:]} == {"GET"}
    assert project.hook_calls(preview) == []

    # A fresh plan would not choose this host, so only the saved one can send the VM there.
    plan = preview.artifacts["berth_plan"]
    create = next(step for step in plan["steps"] if step["action"] == "create")
    create["host"] = {"lxd-host-2": "lxd-host-3", "lxd-host-3": "lxd-host-2"}[create["host"]]
    failed = project.run("drain", fails=True, **drain, **readiness(project, unwell="db"), berth_plan=plan)

    assert replacement(maas, "db").host == create["host"]
    first_check = ready(maas, "db")
    assert f"{replacement(maas, 'db').hostname} is unwell" in failed.output
    assert "Build a replacement for db]" in failed.output
    assert project.hook_calls(failed) == ["before_move lxd-host-1 db", first_check]
    assert left(maas) == {"db": "on", "web": "on"}

    writes = len(maas.writes)
    unchecked = project.run("drain", fails=True, **drain)

    assert "has not passed its readiness tasks" in unchecked.output
    assert len(maas.writes) == writes

    passed = project.run("drain", **drain, **readiness(project), berth_plan=plan)

    assert sorted(project.hook_calls(passed)) == [
        "before_move lxd-host-1 db",
        "before_move lxd-host-1 web",
        first_check,
        ready(maas, "web"),
    ]
    assert "Find the replacement for db]" in passed.output
    for name in ("db", "web"):
        assert passed.output.index(ready(maas, name)) < passed.output.index(f"Delete the old {name}]")
    assert left(maas) == {}
    assert SECRET not in preview.output + failed.output + unchecked.output + passed.output
