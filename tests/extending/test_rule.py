"""Makes the two edits of `audited_rule.py` in a copy of the collection, and holds every planner to the new rule."""

import shutil
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pytest
from extending.audited_rule import EDITS

from support import fleets as shipped
from support.fleets import host, landed, new, site, vm

ROOT = Path(__file__).parents[2]
ENGINE = "ansible_collections.berth.placement.plugins.module_utils._engine"
COPY = "engine_with_the_rule"
PCI = {"tags": ["pci"]}


def audited(name, gib=16):
    return host(name, gib, tags=["audited"])


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    """The helpers of `support.fleets`, over the edited engine."""
    folder = tmp_path_factory.mktemp("rule")
    shutil.copytree(ROOT / "plugins" / "module_utils" / "_engine", folder / COPY)
    for name, before, text in EDITS:
        source = (folder / COPY / name).read_text()
        assert source.count(before) == 1
        (folder / COPY / name).write_text(source.replace(before, text + before))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        helpers = ModuleType("edited_fleets")
        exec(Path(shipped.__file__).read_text().replace(ENGINE, COPY), vars(helpers))
        yield helpers
    for name in [name for name in sys.modules if name.partition(".")[0] == COPY]:
        del sys.modules[name]


@pytest.fixture
def both(edited):
    """What a question gets without the rule, and with it. It is given the helpers, and a way to import."""

    def ask(question):
        return tuple(
            question(helpers, lambda name, package=package: import_module(f"{package}.{name}"))
            for helpers, package in ((shipped, ENGINE), (edited, COPY))
        )

    return ask


def test_placing_obeys_it(both):
    fleet = site(["roomy", audited("safe")])

    before, after = both(lambda on, _: landed(on.run(fleet, on.place(new("pay", **PCI), new("web")))))

    assert before == {"pay": "roomy", "web": "roomy"}
    assert after == {"pay": "safe", "web": "roomy"}


def test_a_blocker_has_its_code_and_its_words_and_is_not_shared_with_other_vms(edited):
    decision = edited.run(site("ab"), edited.place(new("pay", 100, **PCI), new("web", 100)))

    assert edited.blocked(decision) == {"pay": "not_audited", "web": "host_memory"}
    assert "0 of 2 hosts fit: 2 not audited" in edited.messages(decision)[0]


def test_a_drain_makes_room_on_the_one_host_that_will_do(both):
    vms = [vm("pay", "a", 12, **PCI), vm("web", "a", 12), vm("other", "safe", 12)]
    fleet = site([audited("a", 64), audited("safe"), "roomy"], vms)

    before, after = both(lambda on, _: landed(on.run(fleet, on.drain("a"))))

    assert before == {"pay": "roomy", "web": "roomy"}
    assert after == {"pay": "safe", "web": "roomy", "other": "roomy"}


def test_a_vm_that_outgrows_its_host_moves_to_one_that_will_do(both):
    bounds = {"min": {"cpu": 1, "memory": "1G"}, "max": {"cpu": 1, "memory": "32G"}}
    grower = vm("pay", "a", 8, move="auto", autoscale=True, bounds=bounds, **PCI)
    fleet = site([audited("a"), audited("safe", 32), "roomy"], [grower, vm("fixed", "a", 8)])

    def resized(on, load):
        metrics = load("formats.sizing").metrics({"pay": {"memory_used": "8G"}}, "metrics")
        return landed(on.run(fleet, load("goals.resize.goal").Resize(None, metrics)))

    assert both(resized) == ({"pay": "roomy"}, {"pay": "safe"})


def test_a_rebalance_keeps_to_it_and_mends_what_breaks_it(both):
    crowded = site([audited("a", 64), "b"], [vm(f"pay{n}", "a", 16, move="auto", **PCI) for n in range(2)])
    misplaced = site([audited("a", 64), "b"], [vm("pay", "b", move="auto", **PCI)])

    def rebalanced(fleet, goal):
        return both(lambda on, load: landed(on.run(fleet, load("goals.rebalance.goal").Rebalance(goal))))

    assert [list(found.values()) for found in rebalanced(crowded, "balance")] == [["b"], []]
    assert rebalanced(misplaced, "rules") == ({}, {"pay": "a"})


def test_n_plus_one_tells_vms_apart_by_it(both):
    fleet = site([audited("a"), "b"], [vm("app", "a"), vm("pay", "a", **PCI), vm("web", "a")])

    assert both(lambda on, _: on.at_risk(fleet)) == ({}, {"a": ["pay"]})


def test_the_audit_reports_it(both):
    fleet = site("a", [vm("pay", "a", **PCI), vm("web", "a")])

    before, after = both(lambda on, load: load("analysis.violations").violations(*on.governed(fleet)))

    assert before == []
    assert [(one.rule, one.message) for one in after] == [
        ("not_audited", "pay is on a, against its rules: not audited")
    ]


def test_the_verifier_refuses_a_plan_that_breaks_it(both):
    fleet = site([audited("a"), audited("safe", 64), host("small", 8)], [vm("pay", "a", **PCI)])

    def faults_of_a_detour(on, load):
        decision = on.run(fleet, on.drain("a"))
        steps = [replace(step, target="small") if step.action == "move" else step for step in decision.plan.steps]
        return load("verifier").faults(decision.draft, steps)

    before, after = both(faults_of_a_detour)

    assert before == []
    assert ["it breaks `audited`" in fault for fault in after] == [True]
