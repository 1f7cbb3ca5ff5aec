"""The action of docs/extending.md, from its plan to a simulated cluster."""

import json
from dataclasses import fields, replace

import pytest
from extending.shut_down_action import ShutDown, ShutDownVm, check, handle

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from ansible_collections.berth.placement.plugins.module_utils._engine.plan.draft import Draft
from ansible_collections.berth.placement.plugins.module_utils._engine.steps import ACTIONS, ByAction, HostStep
from ansible_collections.berth.placement.plugins.module_utils._engine.verifier import faults
from ansible_collections.berth.placement.plugins.module_utils._engine.verifier.actions import CHECKS
from ansible_collections.berth.placement.plugins.module_utils._execution.handlers import HANDLERS, require_handler
from ansible_collections.berth.placement.plugins.module_utils._frontend.changing import change
from lab.proxmox import Server
from lab.proxmox.sites import empty_site
from support import modules
from support.fleets import blocked, governed, named, run, site, vm

TABLES = {"actions": (ACTIONS, ShutDownVm), "checks": (vars(CHECKS), check), "handlers": (vars(HANDLERS), handle)}
CONSENT = frozenset({"shutdown"})


def job(call):
    requests = call.requests(sized=False)
    change(call, ShutDown(requests, call.allow), "shut down", requests)


@pytest.fixture
def register(monkeypatch):
    """Enters the action in each table but the one named, as an edit of the table's file would."""

    def enter(but=None):
        for name, (table, entry) in TABLES.items():
            if name != but:
                monkeypatch.setitem(table, ShutDownVm.action, entry)

    return enter


@pytest.fixture
def cluster():
    cluster = empty_site(9)
    for vmid, name in enumerate(("db", "web", "other"), start=100):
        cluster.add_vm(vmid, name, "pve1")
    return cluster


@pytest.fixture
def shut_down(cluster, monkeypatch):
    """Runs the goal with the options of the module `vm`."""
    monkeypatch.setitem(modules.JOBS, "vm", job)
    with Server(cluster) as server:
        lab = modules.Site({"provider": "proxmox", "api_url": server.url, "api_token": cluster.token})
        yield lambda *names, allow=CONSENT, **more: lab.call(
            "vm", vms=[{"name": name} for name in names], allow=list(allow), **more
        )


def stopped(cluster):
    return sorted(guest.name for guest in map(cluster.guests.get, (100, 101, 102)) if not guest.running)


def test_every_table_has_an_entry_for_each_action_and_no_other():
    assert {one.name for one in fields(ByAction)} == ACTIONS.keys()


def test_it_is_planned_saved_run_in_parts_and_then_done(register, shut_down, cluster):
    register()
    preview = shut_down("db", "web", check=True)
    assert preview["summary"] == "Plan: 2 shut_downs\n  1  db: shut_down on pve1\n  2  web: shut_down on pve1"
    assert [one["running"] for one in preview["diff"]["after"]["vms"].values()] == [False, False]
    assert cluster.writes == []

    plan = json.dumps(preview["plan"])
    shut_down("db", "web", plan=plan, only_steps=[1])
    assert stopped(cluster) == ["db"]
    assert [step["state"] for step in shut_down("db", "web", plan=plan)["steps"]] == ["skipped", "done"]
    assert stopped(cluster) == ["db", "web"]
    assert not shut_down("db", "web")["changed"]


def test_a_saved_plan_does_no_more_than_the_task_allows(register, shut_down, cluster):
    register()
    plan = shut_down("db", "web", check=True)["plan"]

    shut_down("db", plan=plan, fails="stale_plan")
    shut_down("db", "web", plan=plan, allow=(), fails="stale_plan")
    plan["steps"][0]["to"] = "pve2"
    assert "a shut_down step has no such key" in shut_down("db", "web", plan=plan, fails="invalid_input")["msg"]
    assert stopped(cluster) == []


def test_the_verifier_holds_it_to_its_consent_and_to_a_majority(register):
    register()
    members = [vm(name, on, control_plane="k") for name, on in zip("xyz", "abc", strict=True)]
    decision = run(site("abc", members), ShutDown(named({"name": "x"}, {"name": "y"}), CONSENT))
    draft = decision.draft
    assert ([step.vm for step in draft.steps], list(blocked(decision))) == (["x"], ["y"])

    assert faults(replace(draft, allow=frozenset()), draft.steps) == [
        "step 1 (x: shut_down on a): it needs `allow: [shutdown]`"
    ]
    second = replace(ShutDownVm.on(draft.fleet.vms["y"]), id=2, after=(1,))
    reason = decision.plan.blockers[0].message.removeprefix("y: ")
    assert faults(draft, [*draft.steps, second]) == [f"step 2 (y: shut_down on b): {reason}"]


@pytest.mark.parametrize(
    ("table", "code", "words"),
    [
        ("checks", "unsafe_plan", "the verifier has no check for the action `shut_down`"),
        ("handlers", "internal_error", "The executor has no handler for the action `shut_down`"),
    ],
)
def test_nothing_is_done_if_a_table_lacks_it(register, shut_down, cluster, table, code, words):
    register(but=table)

    assert words in shut_down("db", fails=code)["msg"]
    assert stopped(cluster) == []


def test_a_plan_with_an_action_that_is_not_listed_cannot_be_read(register, shut_down):
    register(but="actions")
    plan = shut_down("db", check=True)["plan"]

    assert "plan.steps[0].action" in shut_down("db", plan=plan, fails="invalid_input")["msg"]


def test_an_unknown_action_on_a_host_is_refused_too():
    class RebootHost(HostStep):
        action = "reboot_host"

    step = RebootHost(id=1, host="a")
    assert faults(Draft(*governed(site("a"))), [step]) == [
        "step 1 (a: reboot_host): the verifier has no check for the action `reboot_host`"
    ]
    with pytest.raises(BerthError, match="no handler for the action `reboot_host`"):
        require_handler(step)
