"""Whole results for seeded fleets, from fleet files."""

import json
from pathlib import Path

import pytest

from support.modules import call
from support.random_fleets import growth_case, random_case, rebuild_case, tight_case, tight_growth_case
from support.resizing import resize_case

SEEDS = 48


def placing(case, seed):
    return case, "vm_host_select", {"vms": case.requests, "host_offers": case.offers, "explain": seed % 3 == 0}


def draining(case, **options):
    drain = {"hosts": case.hosts, "state": "drained", "allow": case.allow, "host_offers": case.offers}
    return case, "host_maintenance", drain | options


def place(seed):
    return placing(random_case(seed), seed)


def drain(seed):
    return draining(random_case(seed), all_or_nothing=seed % 2 == 0)


def make_room(seed):
    return draining(tight_case(seed))


def rebuild(seed):
    case = rebuild_case(seed)
    return draining(case, vms=case.specs, checks_readiness=case.checked)


def scale_up(seed):
    return placing(growth_case(seed), seed)


def scale_up_to_drain(seed):
    return draining((growth_case, tight_growth_case)[seed % 3 == 0](seed))


def restore(seed):
    case = (random_case, growth_case)[seed % 3 == 0](seed)
    for host in case.fleet["hosts"]:
        host |= {"cordons": [{"owner": "manual", "drained": True}]} if host["name"] in case.hosts else {}
    for vm in case.fleet["vms"][::2]:
        if vm["host"] not in case.hosts:
            vm["marks"] = vm.get("marks", {}) | {"home": case.hosts[0], "home_allow": case.allow}
        elif not vm.get("running", True):
            vm["marks"] = {"stopped_for": vm["host"]}
    return case, "host_maintenance", {"hosts": case.hosts, "state": "in_service"}


def remove(seed):
    case = (random_case, growth_case, rebuild_case)[seed % 3](seed)
    chosen = case.fleet["vms"][:3]
    for vm in chosen if seed % 5 else ():
        vm.setdefault("marks", {"name": vm["name"]})
    names = sorted({vm["name"] for vm in chosen}) or ["gone"]
    return case, "vm", {"vms": names, "state": "absent", "allow": ["lose_quorum"] * (seed % 2)}


def resize(seed):
    case, metrics = resize_case(seed)
    given = {name: {key: value for key, value in one.items() if value} for name, one in metrics.items()}
    allow = [one for one in case.allow if one != "shutdown"]
    options = {"metrics": {name: one for name, one in given.items() if one}, "host_offers": case.offers}
    return case, "vm_autoscale", options | {"allow": allow}


def rebalance(seed):
    case = random_case(seed)
    for vm in case.fleet["vms"]:
        vm.setdefault("move", "auto")
    allow = [one for one in case.allow if one == "restart"]
    return case, "rebalance", {"goal": ("balance", "balance", "pack", "rules")[seed % 4], "allow": allow}


def waves(seed):
    case = (random_case, tight_case)[seed % 2](seed)
    allow = ["restart", "colocate", "shutdown", "lose_quorum"] if seed % 3 else case.allow
    return case, "maintenance_waves", {"max_hosts": 1 + seed % 3, "allow": allow}


def failover(seed):
    case = (random_case, tight_case)[seed % 2](seed)
    one_more = {key: one for key, one in case.requests[0].items() if key not in ("name", "count")}
    return case, "fleet_info", {"headroom_for": one_more}


def report(seed):
    case = (random_case, tight_case, growth_case)[seed % 3](seed)
    drawn = {"hosts": case.hosts, "allow": case.allow, "host_offers": case.offers} if seed % 4 else {}
    return case, "site_report", {"dest": "report.html", **drawn}


KINDS = [place, drain, make_room, rebuild, scale_up, scale_up_to_drain, restore, remove, resize, rebalance]
KINDS += [waves, failover, report]


def answer(case, module, options):
    Path("fleet.json").write_text(json.dumps(case.fleet))
    draws = module == "site_report"
    result = call(module, check=not draws, provider="file", fleet_file="fleet.json", policy=case.policy, **options)
    if (page := Path("report.html")).exists():
        result["page"] = page.read_text().replace("><", ">\n<").splitlines()
        page.unlink()
    return json.loads(json.dumps(result).replace(str(Path.cwd()), "<folder>"))


@pytest.mark.parametrize("kind", KINDS)
def test_seeded(kind, hold, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    cases = {str(seed): answer(*kind(seed)) for seed in range(SEEDS)}

    refused = [one["msg"] for one in cases.values() if one.get("error", {}).get("code") == "invalid_input"]
    assert len(refused) < SEEDS / 3, "too few cases reach the planner"
    hold(f"seeded-{kind.__name__}", cases)
