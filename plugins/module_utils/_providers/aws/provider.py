"""The AWS provider: ties the listing, its translation, the writer and the market together."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from ..._engine.errors import InputError
from ..._engine.inputs import fields
from ..._engine.inputs.fleet import fingerprint
from ..._engine.model import Fleet, Host, Image, Sizing, Vm
from ..._engine.plan import Draft, Step
from ..._engine.request import Request
from ..._engine.scope import Scope
from ..base import Claim, Json, Market, Records, Traits
from ..checkup import Finding
from ..waiting import ticks, timed_out
from . import checkup, hosts, instances, launching, origins, tags
from .api import Api
from .listing import (
    GONE,
    RELEASED,
    SECONDS_TO_APPEAR,
    InstanceTypes,
    Listing,
    host_of,
    read_hosts,
    read_instances,
    root_sizes,
    state_of,
)
from .login import Login
from .market import AwsMarket
from .memory import Memory
from .parameters import ParameterRecords
from .sizing import sizing_of
from .specs import Specs
from .writer import AwsWriter

_PARALLEL_READS = 8


class AwsProvider:
    traits = Traits(elastic=True, lag=10.0)

    def __init__(self, login: Login, warnings: list[str]) -> None:
        self._warnings = warnings
        self._api = Api(login)
        self._identity = self._api.sts.read("get_caller_identity")
        self._account = self._identity["Account"]
        self.site = fingerprint("aws", self._account, self._api.region)
        self._types = InstanceTypes(self._api)
        self._specs = Specs(self._api, self._types)
        self._memory = Memory()
        self._gentle = False
        self._listing: Listing
        self._fleet: Fleet

    def prepare(self, request: Request) -> Request:
        return self._specs.prepare(request)

    def read(self, scope: Scope, claims: Sequence[Claim]) -> Fleet:
        listing = self._listing = self._caught_up()
        self._gentle = scope.gentle
        live = {id: host for id, host in listing.hosts.items() if host["State"] not in RELEASED}
        on_host: dict[str | None, list[Json]] = defaultdict(list)
        for instance in listing.instances.values():
            on_host[host_of(instance)].append(instance)
        vms = self._vms(live)
        bare = [hosts.to_host(host, on_host[id]) for id, host in live.items()]
        for host in bare if scope.resizing else ():  # AWS may leave out the row of a size that is not free
            if host.hardware and not host.hardware.instance_type:
                self._types.sizes_in(host.hardware.kind)
        slots = hosts.Slots(listing, bare, self._types.known.keys(), scope.policy.count_stopped)
        found = {vm.host: hosts.vanished(vm.host, min(vm.zones)) for vm in vms if vm.zones and vm.host not in live}
        self._fleet = Fleet(
            site=self.site,
            hosts=found | {host.name: slots.filled_in(host, on_host[host.name]) for host in bare},
            vms={vm.id: vm for vm in vms},
            released=frozenset(listing.hosts.keys() - live.keys() | found.keys()),
            elastic=True,
        )
        self._warnings += scope.policy.unmet(self._fleet)
        return self._fleet

    def inspect(self, vms: Sequence[Vm]) -> list[Vm]:
        listed = self._listing.instances
        sizes = root_sizes(self._api, (listed[vm.id] for vm in vms if vm.id in listed))

        def one(vm: Vm) -> Vm:
            vm = replace(vm, boot_disk=sizes.get(vm.id))
            if self._gentle or vm.mobility.kind != "unknown":  # the rest costs two calls an instance
                return vm
            kind, host = self._types.known.get(vm.instance_type or "", {}), self._listing.hosts.get(vm.host, {})
            return instances.inspected(self._api, vm, listed[vm.id], kind, host)

        with ThreadPoolExecutor(_PARALLEL_READS) as pool:
            return list(pool.map(one, vms))

    def sizings(self, vms: Sequence[Vm]) -> dict[str, Sizing]:
        listed = self._listing.instances
        return {vm.id: sizing_of(vm, listed[vm.id], self._types) for vm in vms if vm.id in listed}

    def images(self, requests: Sequence[Request] | None, creating: bool = False) -> tuple[Image, ...]:
        """An AMI serves the whole region, so it has no bearing on placement."""
        return ()

    def locate(self, claim: Claim) -> str | None:
        for id, instance in self._listing.instances.items():
            if instance.get("ClientToken") == claim.token:
                return id if id in self._fleet.vms else None
        # It may only be late. Launching again with the same token finds out, and cannot make a second.
        host = self._fleet.hosts[claim.host]
        return None if host.cordons or host.closed else claim.stand_in

    def litter(self) -> list[str]:
        return origins.spent(ParameterRecords(self._api, self._memory).last_seen())

    def id_in(self, url: str) -> str:
        if found := re.search(r"\bi-[0-9a-f]{8,17}\b", url):
            return found[0]
        raise fields.refuse(url, "url", "the address of an instance's page in the AWS console, or its ARN")

    def authorize(self, draft: Draft, steps: Sequence[Step], requests: Mapping[str, Request]) -> None:
        faults = fields.Faults()
        for step in steps:
            with faults.gather():
                if step.action == "create":
                    self._specs.check(requests[step.vm or ""])
                    launching.check_tags(draft.new_vms[step.vm or ""], requests[step.vm or ""].path)
                elif step.action in ("add_host", "update_host"):
                    _check_tags(draft.new_hosts.get(step.host or "") or draft.fleet.hosts[step.host or ""], draft.fleet)
        faults.report()

    def records(self, guard: Callable[[], None] | None = None) -> Records:
        return ParameterRecords(self._api, self._memory, guard)

    def writer(self, guard: Callable[[], None], timeout: float) -> AwsWriter:
        return AwsWriter(self._api, self._specs, self._memory, self._fleet, guard, timeout, self._warnings)

    def resizer(self, guard: Callable[[], None], timeout: float) -> AwsWriter:
        return self.writer(guard, timeout)

    def market(self, guard: Callable[[], None], timeout: float) -> Market:
        return AwsMarket(self._api, self._memory, guard, timeout)

    def examine(self) -> Iterator[Finding]:
        return checkup.findings(self._api, self._identity)

    def _caught_up(self) -> Listing:
        for spent in ticks(SECONDS_TO_APPEAR):
            listing = Listing(self._account, read_hosts(self._api), read_instances(self._api))
            missing = self._memory.missing_from(listing)
            if not missing and (spent >= self.traits.lag or not self._memory.is_ahead_of(listing)):
                self._memory.accept(listing)
                return listing
        raise timed_out(SECONDS_TO_APPEAR, f"AWS to list {', '.join(sorted(missing))}")

    def _vms(self, live: Mapping[str, Json]) -> list[Vm]:
        """Every instance on a Dedicated Host, and Berth's own wherever they are, so that none is made twice."""
        listed = self._listing.instances
        alive = [one for one in listed.values() if state_of(one) not in GONE]
        ours = [one for one in alive if host_of(one) or instances.marks_of(one)[0].name]
        self._types.learn(one["InstanceType"] for one in ours)
        self._warnings += filter(None, (instances.marks_of(one)[1] for one in ours))
        return [instances.to_vm(one, self._types.known) for one in ours] + [
            instances.unseen_guest(guest, id, self._account)
            for id, host in live.items()
            for guest in host.get("Instances") or ()
            if guest["InstanceId"] not in listed
        ]


def _check_tags(host: Host, fleet: Fleet) -> None:
    had = frozenset() if host.planned else fleet.hosts[host.name].tags
    if found := [f"tags of {host.label or host.name}: {fault}" for fault in tags.faults(host.tags - had)]:
        raise InputError(*found)
