"""Naming the hooks that come with Berth."""

import pytest

DRAIN, UNCORDON = "berth.placement.kubectl_drain", "berth.placement.kubectl_uncordon"


def test_they_are_found_by_name(player):
    run = player.run("drain", berth_hosts="pve3", berth_before_move=DRAIN, berth_after_move=UNCORDON)

    assert run.hook_calls == ["kubectl_drain pve3 db-1", "kubectl_uncordon pve3 db-1"]


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        ({"berth_before_move": DRAIN}, "the nodes would stay cordoned"),
        ({"berth_before_move": UNCORDON, "berth_after_move": DRAIN}, f"It has {DRAIN} for berth_before_move"),
        ({"berth_after_move": "berth.placement.kubectl_uncordn"}, "Berth ships no such hook"),
    ],
)
def test_a_wrong_use_is_refused(player, site, given, fault):
    run = player.run("drain", fails="invalid_input", berth_hosts="pve3", **given)

    assert (fault in run.text, site.writes) == (True, [])
