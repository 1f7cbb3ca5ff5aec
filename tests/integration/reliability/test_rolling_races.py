"""Two rolling runs of different owners on one site, each making the calls that the role makes."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from support.arenas import ARENAS
from support.soak import SOAK
from support.workers import PATIENCE

pytestmark = pytest.mark.soak


def keeping_a_majority(arena):
    """Of the control plane, and of hosts that vote, since one that is drained may reboot at any moment."""
    hosts_vote = arena.connection["provider"] in ("proxmox", "lxd")

    def check(guests):
        up = [one for one in guests if one.running]
        drained = {cordon["host"] for cordon in arena.records("cordon").values() if cordon["drained"]}
        return ["quorum lost"] * (len(up) < 2 or (hosts_vote and len(drained) > 1))

    return check


def cordon_owners(arena, host):
    hosts = arena.run("fleet_info", {"inspect": False})["fleet"]["hosts"]
    return {cordon["owner"] for one in hosts if one["name"] == host for cordon in one.get("cordons", ())}


def wave(arena, owner, host, together):
    """Whether the host was maintained. Both runs try their drains at once, and then restore one after the other."""
    options = {"hosts": [host], "owner": owner}
    together.wait()
    drain = arena.attempt("host_maintenance", {**options, "state": "drained", **arena.emptying})
    together.wait()
    if owner == "second":
        together.wait()
    if drain.get("failed"):
        assert {blocker["reason"] for blocker in drain["plan"]["blockers"]} == {"quorum"}, drain["msg"]
    else:
        assert owner in cordon_owners(arena, host)
        arena.run("host_maintenance", {**options, "state": "in_service"})
    if owner == "first":
        together.wait()
    return not drain.get("failed")


def roll(arena, owner, step, together):
    try:
        waves = arena.run("maintenance_waves", {"owner": owner, **arena.emptying})["waves"]
        return [wave(arena, owner, host, together) for [host] in sorted(waves)[::step][: 3 if SOAK else 2]]
    except BaseException:
        together.abort()
        raise


@pytest.mark.parametrize("provider", ARENAS if SOAK else ["proxmox"])
def test_two_rolling_runs_keep_the_quorum_and_each_others_cordons(provider):
    """They come from opposite ends, so they want different hosts at first, and the same one in the middle."""
    with ARENAS[provider]() as arena, ThreadPoolExecutor(2) as threads:
        members = [f"cp-{number}" for number in (1, 2, 3)]
        for name, host in zip(members, arena.hosts, strict=True):
            arena.add(name, host)
        arena.run("cp_tag", {"cluster": "prod", "vms": members})
        before = arena.settled()
        arena.checks.append(keeping_a_majority(arena))
        together = Barrier(2, timeout=PATIENCE)

        runs = [threads.submit(roll, arena, *run, together) for run in (("first", 1), ("second", -1))]

        assert sorted(repr(run.exception()) for run in runs) == ["None"] * 2
        drained = [sum(pair) for pair in zip(*(run.result() for run in runs), strict=True)]
        # On AWS the members leave a drained host, so two hosts can be spared at once.
        assert drained == ([2, 2, 2] if provider == "aws" else [1, 2, 1])[: len(drained)]
        assert (arena.settled(), arena.faults) == (before, [])
        assert not any(cordon_owners(arena, host) for host in arena.hosts)
