"""A plan as the terminal shows it."""

from ansible_collections.berth.placement.plugins.module_utils._engine.steps import POWER_OFF
from ansible_collections.berth.placement.plugins.plugin_utils._terminal.layout import outcome


def shown(*steps, **site):
    listed = [{"id": id, "state": "pending", **step} for id, step in enumerate(steps, 1)]
    return outcome({"plan": {"site": "5f1c", **site}, "steps": listed, "summary": "Plan"}, planned=True)


def test_a_plan_names_its_site_even_with_nothing_to_do():
    assert shown(site_name="Proxmox VE cluster b") == ["Site: Proxmox VE cluster b (5f1c)", "Plan"]
    assert shown({"action": "cordon", "host": "pve1"})[0] == "Site: 5f1c"


def test_a_cut_of_power_and_a_minimum_term_are_spelt_out():
    stop = {"action": "stop", "vm": "db", "host": "kvm1", "mode": POWER_OFF}
    buy = {"action": "add_host", "host": "new:mac", "offer": "mac", "minimum_hours": 24}

    assert [" ".join(line.split()) for line in shown(stop, buy)[3:]] == [
        "1 power off db kvm1",
        "2 add_host new:mac mac, billed for at least 24 hours",
    ]
