"""Inputs on which a planner could take far too long, each against a plain drain of the same large cluster."""

import json
import tempfile
from pathlib import Path

from ..clusters import cluster
from ..processes import module, write
from ..table import ratio_row

DRAIN = {"hosts": ["h0"], "state": "drained"}


def cases(fleet):
    """For each row: the module, its arguments, and the code that it must fail with, if any."""
    hosts = len(fleet["hosts"])
    overrides = [{"name": vm["name"], "move": "auto"} for vm in fleet["vms"][: round(2.9 * hosts)]]
    apart = {"name": "apart", "count": 2 * hosts, "cpu": 1, "memory": "1GiB", "anti_affinity": ["apart"]}
    # Each takes most of a host, so that few can be placed with another host left to fail over to.
    large = {"name": "large", "count": hosts, "cpu": 16, "memory": "256GiB"}
    return {
        f"A drain with one override for each of {len(overrides):,} VMs": (
            "host_maintenance",
            DRAIN | {"policy": {"vm_overrides": overrides}},
            None,
        ),
        "Refusing an anti-affinity group of twice the hosts": ("vm_host_select", {"vms": [apart]}, "no_fit"),
        f"`keep_failover` with {hosts:,} VMs that do not all fit": (
            "vm_host_select",
            {"vms": [large], "policy": {"keep_failover": True}},
            "no_fit",
        ),
        "A rebalance with the goal `pack`": (
            "rebalance",
            {"goal": "pack", "policy": {"vm_overrides": [{"name": "*", "move": "auto"}]}},
            None,
        ),
    }


def rows(bench):
    fleet = cluster(20 if bench.quick else 1000, vms_a_host=15)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write(folder / "fleet.json", fleet)
        plain = min(_cpu_seconds(folder, "host_maintenance", DRAIN, None) for _ in range(3))
        return [
            ratio_row(
                f"{work}, against a plain drain at {len(fleet['hosts']):,} hosts", 3, _cpu_seconds(folder, *case), plain
            )
            for work, case in cases(fleet).items()
        ]


def _cpu_seconds(folder, name, arguments, code):
    common = {"provider": "file", "fleet_file": "fleet.json", "_ansible_check_mode": True}
    finished = module(folder, name, fails=bool(code), **common, **arguments)()
    result = json.loads(finished.output)
    if result.get("error", {}).get("code") != code:
        raise RuntimeError(result["summary"])
    return finished.cpu_seconds
