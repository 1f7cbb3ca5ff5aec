"""The storage that the hosts serve, as a fleet file states it."""

from dataclasses import replace

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import InputError
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import read_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.verifier import faults
from support.fleets import after, drain, run, site, waves_of


def fleet(down="", **keys):
    """Hosts a to d have a disk each, and a pool keeps three copies on different ones."""
    daemons = [{"name": f"disk-{name}", "host": name, "up": name not in down} for name in "abcd"]
    domains = [{"name": name, "daemons": f"disk-{name}"} for name in "abcd"]
    pools = [{"name": "vms", "copies": 3, "needs": 2, "domains": domains}]
    return site("abcd", storage_cluster={"name": "Ceph", "daemons": daemons, "pools": pools} | keys)


def test_only_a_drain_for_a_reboot_is_blocked():
    assert [one.reason for one in run(fleet(), drain("a", "b", for_reboot=True)).draft.blockers] == ["storage_cluster"]
    assert not run(fleet(), drain("a", "b")).draft.blockers


def test_the_verifier_refuses_such_a_drain_by_itself():
    draft = run(fleet(), drain("a", "b")).draft

    assert faults(replace(draft, for_reboot=True), draft.steps) == [
        "Ceph's pool vms would keep 1 of 3 copies and needs 2"
    ]


def test_the_daemons_of_a_host_that_the_owner_left_drained_count_as_back_for_later_waves():
    found = waves_of(after(run(fleet(down="c"), drain("c", owner="rolling"))), 2)

    assert (found.waves, found.blockers) == ([["c"], ["a"], ["b"], ["d"]], [])


def pool(domain):
    return {"pools": [{"name": "vms", "copies": 3, "needs": 2, "domains": [domain]}]}


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"daemons": [{"name": "x", "host": "e"}], "pools": []}, r"daemons\[0\].host: no host is named 'e'"),
        ({"daemons": [{"name": "x"}, {"name": "x"}], "pools": []}, "'x' is already used"),
        ({"services": [{"name": "monitors", "needs": 1, "daemons": "disk-e"}]}, "no daemon is named 'disk-e'"),
        ({"services": [{"name": "monitors", "daemons": "disk-a"}]}, "needs: missing"),
        (pool({"name": "a", "daemons": "disc-a"}), "no daemon is named 'disc-a'; did you mean"),
        (pool({"name": "a"}), "give either `daemons`, or `picks` and `domains`"),
        (pool({"name": "a", "domains": [{"name": "a", "daemons": "disk-a"}]}), "give either"),
    ],
)
def test_a_mistake_is_an_error(keys, fault):
    with pytest.raises(InputError, match=fault):
        read_fleet(fleet(**keys))
