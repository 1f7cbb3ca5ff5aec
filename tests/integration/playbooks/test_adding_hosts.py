"""The deepest nesting of stages: a wave whose drain adds a host. tests/integration/roles has the other cases."""

import pytest

from support.modules import Site

pytestmark = pytest.mark.playbook

KIND = {"instance_type": "m5.12xlarge"}
OFFERS = [{"name": "extra", "instance_family": "m5", "zones": ["us-east-1a"], "max": 3}]


def test_hooks_see_the_host_that_the_drain_adds_and_the_restore_releases_it(aws_project, aws):
    site = Site(aws_project.connection)
    site.call("dedicated_host", name="base", zone="us-east-1a", count=1, **KIND)
    home = site.provision({"name": "app", "image": "debian-12", **KIND})["placements"]["app"]
    aws.host_pending_seconds = 0.2
    # Named like one of the roles' own task files, which it must not stand in for.
    hook = aws_project.write("step.yml", [{"debug": {"msg": "<hook {{ berth_vm.name }} to {{ berth_vm.to }}>"}}])
    hooks = {"berth_before_move": hook, "berth_maintenance_tasks": aws_project.write("nothing.yml", [])}
    plays = [{"hosts": "localhost", "gather_facts": False, "roles": ["berth.placement.rolling_maintenance"]}]

    run = aws_project.run(plays, berth_allow="restart", berth_host_offers=OFFERS, berth_stable_for=0, **hooks)

    (added,) = aws.hosts.keys() - {home}
    assert aws_project.hook_calls(run) == [f"app to {added}", f"app to {home}"]
    assert (f"Release {added}]" in run.output, "loop variable" in run.output) == (True, False)
    assert [host.id for host in aws.billed] == [home]
