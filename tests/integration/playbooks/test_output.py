"""What a person sees of a role, and what a play that handles its failure gets."""

import json

import pytest

pytestmark = pytest.mark.playbook


def test_a_plain_drain_prints_at_most_30_lines_and_no_json_or_skipped_task(project):
    run = project.run("drain", berth_hosts="pve2", berth_allow="restart")

    play = run.output[run.output.index("\nPLAY [") :].partition("\nCUSTOM STATS")[0]
    assert ("{" in play, "skipping" in play, run.changed) == (False, False, 1)
    assert len(play.splitlines()) <= 30


def test_a_wave_prints_at_most_50_lines(project):
    tasks = {"berth_maintenance_tasks": project.write("nothing.yml", []), "berth_stable_for": 0}

    run = project.run("rolling_maintenance", berth_hosts="pve2", berth_allow="restart", **tasks)

    lining_up, _, wave = run.output.partition("Wait until the site can spare")
    lining_up, wave = lining_up.rpartition("Take the stages")[2], wave.partition("Show how each host fared")[0]
    before_any_wave = 2  # keeping the result, and showing the waves
    assert ("pve2 is in service" in wave, run.changed) == (True, 3)  # the drain, `noout` and the restore
    assert lining_up.count("\nincluded: ") - before_any_wave + wave.count("\n") <= 50


def test_a_blocked_drain_lists_its_reasons_and_fails_in_one_short_line(project):
    lines = project.run("drain", berth_hosts="pve1", fails=True).output.splitlines()

    assert [line.partition(":")[0] for line in lines if "`berth_allow: [" in line] == ["dns-1", "gpu-1"]
    [fatal] = [json.loads(line.partition(" => ")[2]) for line in lines if line.startswith("fatal:")]
    assert (sorted(fatal), fatal["error"]) == (["changed", "error", "msg"], {"code": "blocked"})


def test_a_rescue_gets_the_whole_failure(project):
    told = "<{{ ansible_failed_result.plan.blockers | length }} {{ 'hostpci0' in ansible_failed_result.msg }}>"
    block = {"block": [{"include_role": {"name": "berth.placement.drain"}}], "rescue": [{"debug": {"msg": told}}]}

    run = project.run([{"hosts": "localhost", "gather_facts": False, "tasks": [block]}], berth_hosts="pve1")

    assert "<2 True>" in run.output


def test_a_structure_may_be_yaml_text_and_bad_text_is_named_without_a_trace(project, site):
    project.run("provision", berth_vms="- {name: typed, cpu: 1, memory: 1GiB, image: debian-12}")
    refused = project.run("provision", berth_vms="- {name: typed", fails=True)

    assert site.guest("typed").running
    assert ("\nberth_vms is neither YAML nor JSON" in refused.output, "caused by" in refused.output) == (True, False)


def test_the_report_of_a_provisioning_plan_draws_the_new_vms(project, site):
    vms = [{"name": "fresh", "cpu": 2, "memory": "4GiB", "image": "debian-12"}]
    plan = project.run("provision", "--check", berth_vms=vms).artifacts["berth_plan"]

    project.run("report", "--check", berth_vms=vms, berth_plan=plan)

    assert ("fresh" in (project.folder / "berth-report.html").read_text(), site.writes) == (True, [])
