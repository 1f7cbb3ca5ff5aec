"""What site_report writes, keeps and refuses."""

import pytest

from support.fleets import host, site, vm

FLEET = site("abc", [vm("web", "a"), vm("db", "a", 40), vm("cache", "b", 30)])


@pytest.fixture
def report(describe, dest):
    return lambda fleet=FLEET, **options: describe(fleet).call("site_report", **{"dest": str(dest), **options})


def test_the_page_is_written_once_and_not_in_check_mode(report, dest):
    assert (report(check=True)["changed"], dest.exists()) == (True, False)
    assert [report()["changed"], report()["changed"], report(hosts="a")["changed"]] == [True, False, True]


def test_the_result_has_the_findings_before_and_after(report):
    result = report(hosts="a")

    assert (result["before"]["at_risk"], result["after"]["at_risk"]) == ([], ["b", "c"])
    assert result["summary"].splitlines()[:4] == [
        "Drain of a: 2 moves",
        "Data to copy: 44 GiB of memory",
        "Violations: 0 -> 0",
        "Hosts at risk (N+1): 0 -> 2",
    ]


def test_load_is_drawn_only_where_there_are_figures_and_says_what_it_leaves_out(report, dest):
    report(hosts="a")
    assert "Measured load" not in dest.read_text()

    report(hosts="a", metrics={"web": {"load": [0.2, 0.6, 1]}}, window="6h")
    for told in ("The last 6 hours", "CPU: mean 4%", "no figures for db,", "no figures for the hosts b."):
        assert told in dest.read_text()
    assert "did you mean 'web'" in report(metrics={"wbe": {"load": 1}}, fails="not_found")["msg"]


def test_a_file_that_is_no_report_is_kept(report, dest):
    dest.write_text("<html>somebody's page</html>")

    assert "is kept" in report(fails="invalid_input")["msg"]
    assert dest.read_text() == "<html>somebody's page</html>"


def test_a_page_keeps_its_permissions_and_leaves_no_draft(report, dest):
    report()
    dest.chmod(0o640)

    report(hosts="a")

    assert (dest.stat().st_mode & 0o777, list(dest.parent.glob(".berth*"))) == (0o640, [])


@pytest.mark.parametrize(("path", "said"), [("none/report.html", "there is no folder"), (".", "is not a file")])
def test_a_bad_destination_is_refused(report, tmp_path, path, said):
    assert said in report(dest=str(tmp_path / path), fails="invalid_input")["msg"]


@pytest.mark.parametrize("now", [FLEET | {"site": "another"}, FLEET | {"hosts": [host("a"), host("b"), host("c", 8)]}])
def test_a_plan_that_does_not_hold_is_not_drawn(report, describe, dest, now):
    plan = describe(FLEET).drain("a", check=True)["plan"]

    report(now, plan=plan, fails="stale_plan")

    assert not dest.exists()


def test_a_drain_of_a_host_that_does_not_exist_is_refused(report):
    assert "nowhere" in report(hosts="nowhere", fails="invalid_input")["msg"]


def test_a_rebalance_is_drawn_from_its_plan(report, describe):
    twins = site("ab", [vm(name, "a", anti_affinity=["db"], move="auto") for name in ("db-1", "db-2")])
    plan = describe(twins).call("rebalance", goal="rules", check=True)["plan"]

    assert report(twins, plan=plan)["summary"].splitlines()[:3:2] == ["Rebalancing: 1 move", "Violations: 1 -> 0"]


def test_a_resize_is_drawn_from_its_plan(report, describe, dest):
    bounds = {"min": {"cpu": 1, "memory": "4G"}, "max": {"cpu": 8, "memory": "16G"}}
    fleet = site("ab", [vm("web", "a", bounds=bounds, autoscale={})])
    plan = describe(fleet).call("vm_autoscale", metrics={"web": {"load": 3}}, check=True)["plan"]

    assert report(fleet, plan=plan)["summary"].startswith("Resizing: 1 resize")
    assert f"now {plan['steps'][0]['size']['cpu']}" in dest.read_text()
