"""The role rebalance, beyond its molecule scenario."""

import json

import pytest

from support.modules import Site

pytestmark = pytest.mark.playbook

AUTO = {"vm_overrides": [{"name": "*", "move": "auto"}]}


def test_a_surveys_answers_make_a_plan_that_a_later_job_applies(project, site):
    answers = {"berth_goal": "rules", "berth_must_move": "app-1, db-1", "berth_max_moves": "2", "berth_watermark": ""}

    plan = project.run("rebalance", "--check", berth_policy=AUTO, **answers).artifacts["berth_plan"]
    assert ([step["vm"] for step in plan["steps"]], site.writes) == (["app-1", "db-1"], [])

    run = project.run("rebalance", berth_policy=AUTO, berth_plan=json.dumps(plan), **answers)
    assert [site.guest(step["vm"]).node for step in plan["steps"]] == [step["to"] for step in plan["steps"]]
    assert run.artifacts == {"berth_plan": {}}


def test_a_pack_releases_the_host_that_it_empties_and_no_other(aws_project, aws):
    site, kind = Site(aws_project.connection), {"instance_type": "m5.12xlarge"}
    site.call("dedicated_host", name="base", zone="us-east-1a", count=3, **kind)
    apps = {"name": "app", "count": 2, "image": "debian-12", "move": "auto", **kind}
    (spare,) = aws.hosts.keys() - site.provision(apps, policy={"strategy": "spread"})["placements"].values()
    options = {"berth_goal": "pack", "berth_allow": "restart", "berth_release_hosts": "true"}

    run = aws_project.run("rebalance", **options, **aws_project.hooks("after_move"))

    ((_, left, _),) = map(str.split, aws_project.hook_calls(run))
    assert f"{left} is released" in run.output
    assert {host.id for host in aws.billed} == {spare, aws.instance("app-1").host, aws.instance("app-2").host}
    assert len(aws.billed) == 2
