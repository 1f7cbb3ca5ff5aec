from integration.maas.helpers import HOST_1, add_made

from support.modules import blockers


def test_a_rebalance_reports_what_is_wrong_and_says_what_to_do_instead(maas, site):
    for name in ("web-1", "web-2"):
        add_made(maas, name, HOST_1, {"rules": {"anti_affinity": ["web"], "move": "auto"}})

    result = site.call("rebalance", goal="rules")

    assert (result["changed"], result["before"]["hosts"][HOST_1]["vms"]) == (False, 2)
    assert "`allow: [replace]`" in result["warnings"][0]
    assert [one["rule"] for one in result["violations"] if "cannot move a VM" in one["why"]] == ["anti_affinity"]
    assert blockers(site.call("rebalance", must_move="web-1", fails="blocked")) == {"web-1": "needs_rebuild"}
    assert maas.writes == []
