"""The roles where hosts are added and released, beyond the molecule scenario."""

from collections import Counter

import pytest

from support.modules import Site

pytestmark = pytest.mark.playbook

ZONE = "us-east-1a"
HALF = {"instance_type": "m5.12xlarge", "image": "debian-12"}  # a host takes two
POOL = {"name": "base", "zone": ZONE, "instance_type": "m5.12xlarge"}
OFFERS = [{"name": "extra", "instance_family": "m5", "zones": [ZONE], "max": 3}]


def plays(*roles):
    return [{"hosts": "localhost", "gather_facts": False, "tasks": [task for role in roles for task in role]}]


def role(name, show="changed", **variables):
    """The tasks that run a role, and say `show` of its result where `hook_calls` finds it."""
    included = {"import_role": {"name": f"berth.placement.{name}"}, "vars": variables}
    return [included, {"debug": {"msg": f"<hook {name} {{{{ berth_{name}_result.{show} }}}}>"}}]


def pool_with(project, *names, count=1):
    site = Site(project.connection)
    site.call("dedicated_host", **POOL, count=count)
    return site, site.provision(*({"name": name, **HALF} for name in names))["placements"]


def test_a_dry_run_plans_no_host_beside_a_pool_that_is_yet_to_grow(aws_project, aws):
    pool_with(aws_project, "app-1")
    writes = len(aws.writes)
    wanted = {"berth_vms": [{"name": "app", "count": 4, **HALF}], "berth_host_pools": [POOL | {"count": 2}]}
    wanted["berth_host_pools"].append(POOL | {"name": "sql", "tags": {"licence": "sql"}})
    wanted["berth_policy"] = {"host_overrides": [{"tag": "licence=sql"}]}  # for hosts that are not there yet

    run = aws_project.run(
        plays(role("provision", "vms | map(attribute='name') | join")), "--check", berth_host_offers=OFFERS, **wanted
    )

    assert "add_host  new:base-2  base in us-east-1a" in run.output
    assert "the VMs are planned after that" in run.output
    assert "new:extra" not in run.output
    assert run.artifacts == {"berth_plan": {}}
    assert aws_project.hook_calls(run) == ["provision app-1"]
    assert len(aws.writes) == writes


def test_advice_fails_the_role_before_a_member_is_marked(project, site):
    run = project.run(
        "provision",
        fails=True,
        berth_vms=[{"name": "huge", "cpu": 2, "memory": "900GiB", "image": "debian-12"}],
        berth_control_planes={"prod": ["db-1"]},
        berth_host_offers=[{"name": "big", "cpu": 64, "memory": "1TiB"}],
    )

    assert "add 1 host of shape big" in run.output
    assert site.writes == []


def test_a_drain_that_could_not_release_moves_nothing(project, site):
    run = project.run("drain", fails=True, berth_hosts="pve3", berth_release_hosts="true")

    assert "has no hosts to allocate or release" in run.output
    assert site.writes == []


@pytest.mark.parametrize("saved", [False, True], ids=["fresh plan", "saved plan"])
def test_hooks_see_the_host_that_the_drain_adds(aws_project, aws, saved):
    site, placements = pool_with(aws_project, "app")
    home, aws.host_pending_seconds = placements["app"], 0.2
    plan = site.drain(home, allow=["restart"], host_offers=OFFERS, check=True)["plan"] if saved else None
    # Named like one of the roles' own task files, which it must not stand in for.
    hook = aws_project.write("hook.yml", [{"debug": {"msg": "<hook {{ berth_vm.name }} to {{ berth_vm.to }}>"}}])
    drain = role("drain", berth_allow="restart", berth_host_offers=OFFERS, berth_plan=plan)

    run = aws_project.run(plays(drain, [] if saved else role("restore")), berth_hosts=home, berth_before_move=hook)

    (added,) = aws.hosts.keys() - {home}
    assert aws_project.hook_calls(run)[:2] == [f"app to {added}", "drain True"]
    if saved:
        assert aws.instance("app").host == added
    else:
        assert aws_project.hook_calls(run)[2:] == [f"app to {home}", "restore True"]
        assert f"Release {added}]" in run.output
        assert [host.id for host in aws.billed] == [home]


def test_a_drained_host_is_released_once_and_by_whichever_run_gets_there(aws_project, aws):
    site, placements = pool_with(aws_project, "app", count=2)
    home = placements["app"]
    site.drain(home, allow=["restart"])  # as a run would leave it that died before the release
    show = "changed ~ ' ' ~ berth_drain_result.hosts[0].state"

    run = aws_project.run(plays(*[role("drain", show)] * 2), berth_hosts=home, berth_release_hosts="true")

    assert aws_project.hook_calls(run) == ["drain True released", "drain False released"]
    assert [host.id for host in aws.billed] == [aws.instance("app").host]


def test_a_dry_run_names_the_hosts_that_would_be_released(aws_project, aws):
    _, placements = pool_with(aws_project, "a", "b", "c", count=3)
    shared, alone = (host for host, _ in Counter(placements.values()).most_common())
    leaving = next(vm for vm, host in placements.items() if host == alone)
    (empty,) = aws.hosts.keys() - {shared, alone}
    writes = len(aws.writes)
    roles = (
        role("drain", "hosts[0].state", berth_hosts=[shared], berth_allow=["restart"]),
        role("deprovision", "released_hosts | join(' ')", berth_delete=[leaving], berth_host_pools=[POOL]),
    )
    checked = [[{**task, "check_mode": True} for task in tasks] for tasks in roles]

    run = aws_project.run(plays(*checked), berth_release_hosts=True)

    assert aws_project.hook_calls(run) == ["drain released", f"deprovision {' '.join(sorted([alone, empty]))}"]
    assert f"{shared}: then release it" in run.output
    assert "still billed" not in run.output
    assert len(aws.writes) == writes
