"""Seeded clusters, as fleet files."""

import random
from dataclasses import dataclass, field
from itertools import count, product

# The vCPUs and GiB of each VM size, and how common it is.
SIZES = {(1, 2): 12, (2, 4): 18, (2, 8): 12, (4, 8): 18, (8, 16): 16, (4, 32): 7, (16, 32): 9, (8, 64): 5, (16, 128): 3}
ODD_SIZES = {(1, 3): 12, (2, 5): 14, (3, 7): 14, (2, 11): 12, (6, 13): 12, (5, 24): 14, (12, 37): 9, (14, 90): 7}
# The vCPUs and GiB of each model of host.
USUAL = [(128, 384)]
CPU_TIGHT = [(60, 192)]
UNEQUAL = [(48, 160), (72, 250), (96, 384), (112, 500)]
GROUPED = 0.3


@dataclass
class _Host:
    name: str
    cpu: int
    gib: int
    vms: list = field(default_factory=list)
    cpu_used: int = 0
    gib_used: int = 0

    def fits(self, cpu, gib):
        return self.cpu_used + cpu <= self.cpu and self.gib_used + gib <= self.gib

    def add(self, name, cpu, gib):
        self.vms.append({"name": name, "host": self.name, "cpu": cpu, "memory": f"{gib}GiB"})
        self.cpu_used += cpu
        self.gib_used += gib


def cluster(hosts, vms_a_host=None, seed=1, zones=1, *, fill=None, even=False, sizes=SIZES, models=USUAL):
    """A cluster with so many VMs a host, or with that share of its memory in use.

    VMs land at random, or if `even` on the emptiest host. About 30% are in anti-affinity groups of three.
    """
    if (vms_a_host is None) == (fill is None):
        raise ValueError("give either vms_a_host or fill")
    dice = random.Random(seed)
    machines = [_Host(f"h{number}", *models[number % len(models)]) for number in range(hosts)]
    vms_left = float("inf") if vms_a_host is None else round(vms_a_host * hosts)
    gib_left = float("inf") if fill is None else fill * sum(host.gib for host in machines)
    names = (f"vm{number}" for number in count())
    misses = 0
    while vms_left and misses < 50:
        cpu, gib = dice.choices(list(sizes), list(sizes.values()))[0]
        host = _host_for(cpu, gib, machines, dice, even) if gib <= gib_left else None
        misses = 0 if host else misses + 1
        if host:
            host.add(next(names), cpu, gib)
            vms_left, gib_left = vms_left - 1, gib_left - gib
    vms = [vm for host in machines for vm in host.vms]
    _form_groups(vms, dice)
    return {
        "version": 1,
        "hosts": [
            {"name": host.name, "cpu": host.cpu, "memory": f"{host.gib}GiB", "zone": f"z{number % zones}"}
            for number, host in enumerate(machines)
        ],
        "vms": vms,
    }


def tight_drain(hosts, fill, seed, models=USUAL, **options):
    """A cluster, and its host whose drain leaves the memory of the others that full."""
    memory = [models[number % len(models)][1] for number in range(hosts)]
    drained = seed % hosts
    share = 1 - memory[drained] / sum(memory)
    return cluster(hosts, fill=fill * share, seed=seed, models=models, **options), f"h{drained}"


def tight_drains(seed=0):
    """120 cases, each a name, a fleet and the host to drain. Half start evenly spread, and half at random."""
    rows = [
        ("usual", (8, 24), (0.85, 0.90, 0.95), 10, {}),
        ("cpu-tight", (8,), (0.90, 0.95), 14, {"models": CPU_TIGHT}),
        ("odd", (7, 13), (0.92, 0.96), 4, {"sizes": ODD_SIZES}),
        ("unequal", (7, 13), (0.92, 0.96), 4, {"sizes": ODD_SIZES, "models": UNEQUAL}),
    ]
    seeds = count(1000 * seed)
    return [
        (f"{row}-{hosts}-{fill:.0%}-{number}", *tight_drain(hosts, fill, next(seeds), even=number % 2 == 0, **options))
        for row, host_counts, fills, cases, options in rows
        for hosts, fill, number in product(host_counts, fills, range(cases))
    ]


def _host_for(cpu, gib, machines, dice, even):
    # A sample keeps large clusters quick to make.
    for hosts in (dice.sample(machines, min(len(machines), 24)), machines):
        if fitting := [host for host in hosts if host.fits(cpu, gib)]:
            return min(fitting, key=lambda host: host.gib_used / host.gib) if even else dice.choice(fitting)
    return None


def _form_groups(vms, dice):
    ungrouped = dice.sample(vms, len(vms))
    for number in range(round(len(vms) * GROUPED / 3)):
        members = {}
        while ungrouped and len(members) < 3:
            vm = ungrouped.pop()
            members.setdefault(vm["host"], vm)
        for vm in members.values():
            vm["anti_affinity"] = [f"g{number}"]
