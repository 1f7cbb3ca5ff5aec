"""The blockers of resizing and rebalancing offer only the consents and settings that would help."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.goals.rebalance.goal import Rebalance
from support.fleets import blocked, host, messages, run, site, vm
from support.resizing import needing, resize, scaling

BY_RESTART = {"live_memory": False}
GROWS = resize(x=needing(32))


def test_a_restart_is_offered_where_there_is_room_to_grow():
    (message,) = messages(run(site(["a"], [scaling("x", "a", sizing=BY_RESTART)]), GROWS))

    assert message.endswith("`allow: [restart]` permits")


def test_and_not_on_a_full_host():
    decision = run(site(["a"], [scaling("x", "a", sizing=BY_RESTART), vm("rest", "a", 60)]), GROWS)

    assert blocked(decision) == {"x": "no_room"}
    assert "allow" not in messages(decision)[0]


def test_a_restart_that_costs_a_majority_names_both_consents():
    fleet = site(["a"], [scaling("x", "a", sizing=BY_RESTART, control_plane="prod")])

    (message,) = messages(run(fleet, GROWS))

    assert "`allow: [restart]`" in message
    assert "`lose_quorum`" in message
    assert not blocked(run(fleet, resize(["restart", "lose_quorum"], x=needing(32))))


@pytest.mark.parametrize(
    ("keys", "neighbour", "setting", "cure"),
    [
        ({"own_memory": "8G"}, vm("rest", "a", 30), "policy.reserved_memory", {"reserved_memory": 0}),
        ({}, vm("rest", "a", 40, running=False), "policy.count_stopped: false", {"count_stopped": False}),
        ({"memory_used": "10G"}, vm("rest", "a", 40), "policy.memory_basis: used", {"memory_basis": "used"}),
    ],
)
def test_a_shortfall_names_the_setting_that_would_lift_it(keys, neighbour, setting, cure):
    fleet = site([host("a", **keys)], [scaling("x", "a"), neighbour])

    (message,) = messages(run(fleet, GROWS))

    assert (message.count("`policy."), setting in message) == (1, True)
    assert not blocked(run(fleet, GROWS, **cure))


def test_and_none_that_would_not():
    fleet = site([host("a", own_memory="2G")], [scaling("x", "a"), vm("rest", "a", 50)])

    assert "policy." not in messages(run(fleet, GROWS))[0]


@pytest.mark.parametrize(
    ("gib", "keys", "offered"),
    [(64, {}, ["restart"]), (2, {}, []), (64, {"control_plane": "prod"}, ["restart", "lose_quorum"])],
)
def test_a_drill_offers_the_consents_that_would_move_the_vm(gib, keys, offered):
    fleet = site(["a", host("b", gib)], [vm("x", "a", mobility="restart", move="auto", **keys)])

    (message,) = messages(run(fleet, Rebalance(must_move=frozenset("x"))))

    assert [consent for consent in ("restart", "lose_quorum") if consent in message] == offered
    assert bool(blocked(run(fleet, Rebalance(must_move=frozenset("x"), allow=frozenset(offered))))) == (not offered)
