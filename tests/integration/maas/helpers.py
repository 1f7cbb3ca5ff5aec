"""What the MAAS tests share: sites, entries, and ways to look at what happened."""

import json
from contextlib import contextmanager

from lab.maas.sites import empty_site
from support.modules import Site

HOST_1, HOST_2, HOST_3 = (f"lxd-host-{number}" for number in (1, 2, 3))
MEMBER = "maas-lxd-wlc-cp"
PROD = {MEMBER, "maas-lxd-wlc-prod"}
MAINTENANCE, NO_SCHEDULE = "maas-lxd-host-maintenance", "maas-lxd-host-noschedule"
CORDON_TAGS = {MAINTENANCE, NO_SCHEDULE}


def quick_site(version="3.7"):
    return empty_site(version, stage_seconds=0.001)


def site_at(url, maas):
    """Its guests never shut down by themselves, so none is waited for."""
    return Site({"provider": "maas", "api_url": url, "api_token": maas.api_key, "policy": {"shutdown_grace": 0}})


def entry(name, **keys):
    whole = {"name": name, "cpu": 2, "memory": "4GiB", "image": "noble", **keys}
    return {key: value for key, value in whole.items() if value is not None}


def add_made(maas, name, host, marks=None, **fields):
    """A VM as Berth leaves it, without the time that provisioning takes."""
    machine = maas.add_vm(fields.pop("hostname", name), host, **fields)
    content = {"version": 1, "marks": {"name": name, "image": "noble", **(marks or {})}, "composed": True}
    machine.tags.add(maas.add_tag(f"berth-vm-{machine.system_id}", json.dumps(content)).name)
    return machine


def add_member(maas, name, host, **fields):
    return add_made(maas, name, host, {"rules": {"control_plane": "prod"}}, tags=PROD, **fields)


def marks(maas, machine):
    return json.loads(maas.tags[f"berth-vm-{machine.system_id}"].comment)["marks"]


def records(maas, kind=""):
    """Berth's tags, but for the lease, which always stays."""
    return sorted(name for name in maas.tags if name.startswith(f"berth-{kind}") and "lease" not in name)


def litter(maas):
    """The intents, and the records of VMs that are gone."""
    gone = [name for name in records(maas, "vm-") if name.removeprefix("berth-vm-") not in maas.machines]
    return [*records(maas, "intent-"), *gone]


def states(maas):
    return sorted((vm.hostname, vm.host, vm.status, vm.power) for vm in maas.vms)


def sent(maas, op):
    return [request for request in maas.requests if request.op == op]


def steps(result):
    return [(step["action"], step.get("vm") or step["host"]) for step in result["plan"]["steps"]]


@contextmanager
def counting(maas):
    """Yields a list that afterwards holds the number of requests, and of the machines in their replies."""
    cost, start = [], len(maas.requests)
    yield cost
    cost += [len(maas.requests) - start, sum(request.machines_listed for request in maas.requests[start:])]
