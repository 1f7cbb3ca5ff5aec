"""Berth's drain beside `lxc cluster evacuate`, on one cluster of the real daemon with uneven members.

Both are judged by what LXD lists afterwards.
"""

import random
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from lab.lxd.real import RealCluster, why_not
from lab.lxd.site import Machine

from ..processes import playbook
from ..table import BASELINE, BERTH, Row

MEMBERS = (Machine("m1", 16, 16384), Machine("m2", 16, 16384), Machine("m3", 8, 8192), Machine("m4", 4, 4096))
DRAINED = "m1"
BRIDGE = "br0"
_LEAVING, _STAYING = 4, 4
_SIZES = (512, 1024, 2048, 4096)
# What every member keeps for itself, in MiB. Berth is told so; the judge does not count it.
_RESERVE = 512


class Guest(NamedTuple):
    name: str
    host: str
    memory: int
    group: str | None
    bridged: bool


def guests_of(seed):
    """They are dealt out over the other members, and then some are put on the drained one. So a sound drain exists."""
    chance = random.Random(seed)
    room = {member.name: member.memory - _RESERVE for member in MEMBERS if member.name != DRAINED}
    dealt = []
    while len(dealt) < _LEAVING + _STAYING:
        host, memory = chance.choice(sorted(room)), chance.choice(_SIZES)
        if memory <= room[host]:
            room[host] -= memory
            dealt.append((host, memory))
    # Two of those that leave have a partner that must not share their member. One is on a bridge of the host's.
    groups = {}
    for leaving in (0, 1):
        partners = [
            one for one in range(_LEAVING, len(dealt)) if one not in groups and dealt[one][0] != dealt[leaving][0]
        ]
        groups |= dict.fromkeys((leaving, chance.choice(partners)), f"pair-{leaving}") if partners else {}
    return [
        Guest(f"c{number}", DRAINED if number < _LEAVING else host, memory, groups.get(number), number == _LEAVING - 1)
        for number, (host, memory) in enumerate(dealt)
    ]


def harm(guests, where):
    """`where` has each instance's member and status."""
    used = Counter()
    for guest in guests:
        used[where[guest.name][0]] += guest.memory * (where[guest.name][1] == "Running")
    together = Counter((guest.group, where[guest.name][0]) for guest in guests if guest.group)
    return {
        "overbooked members": sum(used[member.name] > member.memory for member in MEMBERS),
        "broken rules": sum(count > 1 for count in together.values()),
        "left stopped": sum(status != "Running" for _, status in where.values()),
        "left running on the member": sum(place == (DRAINED, "Running") for place in where.values()),
    }


def rows(bench):
    cases = [guests_of(seed) for seed in range(1 if bench.quick else 8)]
    work = f"{len(cases)} drains of {_LEAVING} containers on a real LXD cluster with uneven members"
    work += "; the baseline is `lxc cluster evacuate`"
    target = "no overbooked member, broken rule or instance left"
    if reason := why_not():
        return [Row(work, target, None, {BERTH: f"skipped: {reason}"})]
    with RealCluster(MEMBERS) as cluster:
        cluster.add_bridge(BRIDGE)
        totals = {key: _total(cluster, cases, drain) for key, drain in ((BERTH, _berth), (BASELINE, _native))}
    cells = {
        key: ", ".join([*(f"{what}: {count}" for what, count in counts.items()), f"mean {seconds:.0f} s"])
        for key, (counts, seconds) in totals.items()
    }
    return [Row(work, target, totals[BERTH][0]["sound"] == len(cases), cells)]


def _total(cluster, cases, drain):
    counts, seconds = Counter(), 0
    for guests in cases:
        _build(cluster, guests)
        started = time.monotonic()
        succeeded = drain(cluster, guests)
        seconds += time.monotonic() - started
        found = harm(guests, cluster.where())
        counts.update({"reported success": int(succeeded), "sound": int(not any(found.values())), **found})
    return counts, seconds / len(cases)


def _build(cluster, guests):
    def add(guest):
        nic = {"eth0": {"type": "nic", "nictype": "bridged", "parent": BRIDGE}}
        cluster.add_vm(guest.name, guest.host, memory=guest.memory, devices=nic if guest.bridged else None)

    cluster.reset()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(add, guests))


def _native(cluster, _guests):
    return cluster.lxc("cluster", "evacuate", DRAINED, "--force").returncode == 0


def _berth(cluster, guests):
    rules = [{"name": guest.name, "anti_affinity": [guest.group]} for guest in guests if guest.group]
    variables = {
        "berth_connection": {"provider": "lxd", "api_url": cluster.url},
        "berth_policy": {"reserved_memory": f"{_RESERVE}MiB", "vm_overrides": rules},
        "berth_hosts": DRAINED,
        "berth_allow": "restart",
    }
    with tempfile.TemporaryDirectory() as folder:
        try:
            playbook(Path(folder), "berth.placement.drain", **variables)()
        except RuntimeError as failure:
            print(failure)
            return False
    return True
