"""The jobs that the sweeps disturb, and the one check of what they must leave behind."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import count

from integration.maas.helpers import (
    CORDON_TAGS,
    HOST_1,
    HOST_2,
    PROD,
    add_made,
    add_member,
    entry,
    litter,
    quick_site,
    records,
    site_at,
)

from lab.maas import Server
from support.modules import call

METHODS = ("GET", "POST", "PUT", "DELETE")


@dataclass(frozen=True)
class Guest:
    host: str
    power: str = "on"
    tags: frozenset = frozenset()
    marks: dict = field(default_factory=dict)
    status: str = "Deployed"


@dataclass(frozen=True)
class Job:
    prepare: Callable
    module: str
    options: dict
    leaves: dict  # a Guest for each name
    cordon: str | None = None  # "cordoned" or "drained", if it leaves the first host so

    def run(self, site, **options):
        return call(self.module, **site.connection, concurrency=1, **self.options, **options)


def _nothing(maas, site):
    pass


def _two_of_ours(maas, site):
    add_member(maas, "db", HOST_1)
    add_made(maas, "web", HOST_2, hostname="web-r1a2b")


def _strangers(maas, site):
    for tag in CORDON_TAGS:  # making them is part of the cordon's sweep
        maas.add_tag(tag)
    maas.add_vm("on", HOST_1)
    maas.add_vm("off", HOST_1, power="off")


def _shut_down(maas, site):
    _strangers(maas, site)
    site.drain(HOST_1, allow="shutdown")


def _a_member(maas, site):
    for tag in CORDON_TAGS:
        maas.add_tag(tag)
    add_member(maas, "db", HOST_1)


def _maintenance(state, **options):
    return "host_maintenance", {"hosts": HOST_1, "state": state, **options}


DB = entry("db", control_plane="prod")
_MEMBER = {"name": "db", "image": "noble", "rules": {"control_plane": "prod"}}
_STRANGERS = {"on": Guest(HOST_1), "off": Guest(HOST_1, "off")}
JOBS = {
    "provision": Job(_nothing, "vm", {"vms": [DB]}, {"db": Guest(HOST_1, tags=PROD, marks=_MEMBER)}),
    "adopt": Job(
        _strangers,
        "vm",
        {"vms": [{"name": "on", "tags": "web"}], "state": "adopted"},
        _STRANGERS | {"on": Guest(HOST_1, tags={"web"}, marks={"name": "on", "tags": ["web"]})},
    ),
    "deprovision": Job(_two_of_ours, "vm", {"vms": ["db", "web"], "state": "absent"}, {}),
    "cordon": Job(_nothing, *_maintenance("cordoned"), {}, "cordoned"),
    "shutdown": Job(
        _strangers,
        *_maintenance("drained", allow="shutdown"),
        _STRANGERS | {"on": Guest(HOST_1, "off", marks={"stopped_for": HOST_1})},
        "drained",
    ),
    "replace": Job(
        _a_member,
        *_maintenance("drained", allow="replace", vms=[DB]),
        {"db": Guest(HOST_2, tags=PROD, marks=_MEMBER)},
        "drained",
    ),
    "restore": Job(_shut_down, *_maintenance("in_service"), _STRANGERS),
}
# What a user who has thought better of a job runs in place of a rerun.
UNDOING = {
    "provision": Job(_nothing, "vm", {"vms": ["db"], "state": "absent"}, {}),
    "cordon": Job(_nothing, *_maintenance("in_service"), {}),
    "shutdown": JOBS["restore"],
}


def before_each_request(maas, hook):
    """Calls the hook with each request's number and method. Stages end first, so a job always sends the same."""
    numbers = count()

    def before(method):
        maas.settle()
        hook(next(numbers), method)

    for method in METHODS:
        maas.faults.call(method, "", lambda method=method: before(method), times=None)


@cache
def requests_of(name):
    """What the job sends when nothing disturbs it."""
    maas, job = quick_site(), JOBS[name]
    with Server(maas) as server:
        site = site_at(server.url, maas)
        job.prepare(maas, site)
        maas.requests.clear()
        before_each_request(maas, lambda *_: None)
        assert "failed" not in job.run(site)
    assert_settled(maas, job)
    return maas.requests


def leases(maas):
    return {name: json.loads(tag.comment) for name, tag in maas.tags.items() if name.startswith("berth-lease-")}


def bury(maas):
    """Ends all trouble, and spares the next run the minute that it would watch a dead run's lease for."""
    maas.faults.clear()
    maas.settle()
    for name, lease in leases(maas).items():
        maas.tags[name].comment = json.dumps({**lease, "lifetime": 0})


def finish(maas, site, job):
    """One further run must leave what the job asks for, and one after that must find nothing to do."""
    bury(maas)
    result = job.run(site)
    assert "failed" not in result, result["msg"]
    assert_settled(maas, job)
    written = len(maas.writes)
    assert (job.run(site)["changed"], len(maas.writes)) == (False, written)


def assert_settled(maas, job):
    guests = [_guest(maas, vm) for vm in maas.vms]
    assert (dict(guests), len(guests)) == (job.leaves, len(job.leaves))
    assert (maas.orphans, litter(maas)) == ([], [])
    cordons = [json.loads(maas.tags[name].comment) for name in records(maas, "cordon-")]
    assert ["drained" if one["drained"] else "cordoned" for one in cordons] == ([job.cordon] if job.cordon else [])
    assert [host.node.tags for host in maas.hosts.values()] == [CORDON_TAGS if job.cordon else set(), set(), set()]
    # A run with nothing to do takes no lease, so a dead run's may be left, but only one that has run out.
    assert all(lease["released"] or lease["lifetime"] == 0 for lease in leases(maas).values())


def _guest(maas, vm):
    record = f"berth-vm-{vm.system_id}"
    marks = json.loads(maas.tags[record].comment)["marks"] if record in maas.tags else {}
    assert (record in vm.tags) == (record in maas.tags) == bool(marks)
    # A replacement always names the VM that it took over from.
    assert marks.pop("replaces", None) not in maas.machines
    return marks.get("name", vm.hostname), Guest(
        vm.host, vm.power, vm.tags - {record, *maas.hosts[vm.host].tags}, marks, vm.status
    )
