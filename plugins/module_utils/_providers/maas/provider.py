"""The MAAS provider: ties the listing, its translation and the writer together."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from ..._engine.errors import BerthError, InputError, suggest
from ..._engine.model import Fleet, Image, Names, Vm
from ..._engine.plan import Draft, Step
from ..._engine.request import Request
from ..._engine.scope import Scope
from ..base import Claim, Records, Traits, Writer
from ..checkup import Finding
from . import capi, checkup, composing, hosts, machines, specs, tags
from .answers import Refused
from .api import Api
from .listing import SYSTEM_ID, Listing, node_id
from .login import Login
from .writer import MaasWriter, hostname_for

_OLDEST = (3, 2)


class MaasProvider:
    traits = Traits()

    def __init__(self, login: Login, warnings: list[str]) -> None:
        self._warnings = warnings
        self._api = Api(login)
        self._latest = tags.Latest()
        self._listing: Listing
        self._fleet: Fleet
        _require_version(self._api)
        _require_admin(self._api)

    def prepare(self, request: Request) -> Request:
        return specs.prepare(request)

    def read(self, scope: Scope, claims: Sequence[Claim]) -> Fleet:
        capi.refuse_collisions(scope.named_planes)
        listing = self._listing = Listing(self._api, self._latest.tags, claims)
        listing.add_own(scope)
        ties = scope.ties(self._vms(scope))
        listing.add_tied(ties, scope.overrides_that_tie(ties))
        fleet = hosts.to_fleet(listing, self._vms(scope))
        looked_at = scope.hosts_that_matter(fleet).union(claim.host for claim in claims)
        listing.add_nodes(looked_at)
        self._fleet = hosts.with_health(fleet, listing, looked_at)
        _refuse_other_spellings(scope.named_planes, fleet)
        self._warnings += scope.policy.unmet(fleet)
        return self._fleet

    def inspect(self, vms: Sequence[Vm]) -> list[Vm]:
        """A machine is listed whole or not at all."""
        return list(vms)

    def census(self, tag: str | None) -> Iterator[Vm]:
        """The names and tags of all VMs, cheapest first: only one that no list read so far has costs a listing."""
        listing = self._listing
        yield from (Vm(id, one.marks.name, tags=one.marks.tags) for id, one in listing.stored.items() if one.marks.name)
        yield from (Vm("", guest["identifier"]) for guest in listing.guests.values() if guest["machine_id"] is not None)
        spellings = [{"tags": name} for name in sorted(listing.tags) if tag and name.lower() == tag.lower()]
        for filters in (*spellings, {}):
            for one in self._api.get("machines/", **filters):
                if (one.get("pod") or {}).get("id") in listing.hosts:
                    name = (listing.record_of(one) or tags.Stored()).marks.name or one["hostname"]
                    yield Vm(one["system_id"], name, tags=machines.tags_of(one))

    def images(self, requests: Sequence[Request] | None, creating: bool = False) -> tuple[Image, ...]:
        """MAAS's images come over the network, so they have no bearing on placement."""
        return ()

    def locate(self, claim: Claim) -> str | None:
        if machine := self._listing.with_hostname(claim.vm_id):
            return machine["system_id"] if composing.proves(claim, machine, self._listing) else None
        # A compose can outlive its run by minutes, or leave a VM that only the hypervisor knows. Tried again on the
        # same host, it collides with that VM. On another host it would make a second one.
        host = self._fleet.hosts[claim.host]
        if not (host.cordons or host.closed):
            return claim.stand_in
        self._warnings.append(composing.unrecorded(claim))
        return None

    def litter(self) -> list[str]:
        return [tags.vm_record(system_id) for system_id in self._listing.gone]

    def id_in(self, url: str) -> str:
        if found := re.search(rf"/(?:machines?|nodes)/({SYSTEM_ID.pattern})(?:[/?#]|$)", url):
            return found[1]
        # Not shown, since it may hold a key.
        raise InputError("url: expected the address of a machine's page in the MAAS web interface, or its API path")

    def authorize(self, draft: Draft, steps: Sequence[Step], requests: Mapping[str, Request]) -> None:
        creating = [requests[step.vm or ""] for step in steps if step.action == "create"]
        for step in (step for step in steps if step.action == "create" and not step.vm_id):
            specs.check_hostname(requests[step.vm or ""])
            if machine := self._listing.with_hostname(hostname_for(draft.new_vms[step.vm or ""])):
                raise composing.name_taken(machine)
        for request in {request.path: request for request in creating}.values():
            composing.domain_id(self._api, request)
        self._check_images({request.image for request in creating if request.image})
        self._refuse_automatic_tags([requests[step.vm] for step in steps if step.vm in requests and step.vm])
        self._warn_of_other_projects(draft.draining)
        self._warn_of_shared_machines(draft.draining)

    def records(self, guard: Callable[[], None] | None = None) -> Records:
        return tags.Tags(self._api, self._latest, guard)

    def writer(self, guard: Callable[[], None], timeout: float) -> Writer:
        return MaasWriter(self._api, self._listing, self._latest, guard, timeout, self._warnings)

    def host_addresses(self) -> dict[str, tuple[str, ...]]:
        listing = self._listing
        nodes = {name: listing.nodes.get(node_id(host) or "", {}) for name, host in listing.hosts_by_name.items()}
        return {name: tuple(node.get("ip_addresses") or ()) for name, node in nodes.items()}

    def examine(self) -> Iterator[Finding]:
        return checkup.findings(self._api)

    def _vms(self, scope: Scope) -> list[Vm]:
        listing = self._listing
        stored = {one.marks.rules.control_plane or "" for one in listing.stored.values()} - {""}
        spellings = [*sorted(scope.named_planes), *sorted(stored)]
        for machine in listing.vms:
            if problem := (listing.record_of(machine) or tags.Stored()).problem:
                self._warnings.append(f"the marks of {machine['hostname']} cannot be read: {problem}")
        return [machines.to_vm(machine, listing, spellings) for machine in listing.vms]

    def _check_images(self, wanted: set[str]) -> None:
        """Only a warning: deploy also takes aliases that no listing shows."""
        try:
            known = {image["name"] for image in self._api.get("boot-resources/")} if wanted else set()
        except Refused:
            return
        known |= {name.rpartition("/")[2] for name in known}
        for image in sorted(image for image in wanted if known and image.removeprefix("custom/") not in known):
            self._warnings.append(f"MAAS lists no image '{image}', so its deployment may fail; {suggest(image, known)}")

    def _refuse_automatic_tags(self, requests: Sequence[Request]) -> None:
        for request in requests:
            for tag in sorted(tag for tag in request.tags if self._listing.tags.get(tag, {}).get("definition")):
                raise InputError(f"{request.path}.tags: '{tag}' has a definition, so MAAS decides who carries it")

    def _warn_of_other_projects(self, draining: Names) -> None:
        for guest in self._listing.guests.values():
            host = self._listing.hosts.get(guest["bmc_id"], {}).get("name")
            if host in draining and guest["machine_id"] is None:
                self._warnings.append(
                    f"{host} also has the VM {guest['identifier']} of LXD project '{guest['project']}', "
                    "which MAAS does not manage. Berth can neither see its state nor stop it"
                )

    def _warn_of_shared_machines(self, draining: Names) -> None:
        """Each LXD project on one machine can be a VM host of its own."""
        listed = self._listing.hosts_by_name
        drained = {node: name for name in sorted(draining) if (node := node_id(listed[name]))}
        for name, host in listed.items():
            if name not in draining and (twin := drained.get(node_id(host) or "")):
                self._warnings.append(f"{name} runs on the same machine as {twin}; drain it too before a reboot")


def _require_version(api: Api) -> None:
    if api.version and api.version < _OLDEST:
        written = ".".join(map(str, api.version))
        raise BerthError("unsupported_version", f"MAAS {written} is too old; Berth needs 3.2 or later")


def _require_admin(api: Api) -> None:
    if not api.user["is_superuser"]:
        raise BerthError(
            "missing_privileges",
            f"{api.user['username']} is not a MAAS administrator. MAAS hides other people's machines from such a "
            "key, so a host full of VMs could look empty. Use an administrator's key",
        )


def _refuse_other_spellings(named: Names, fleet: Fleet) -> None:
    """Members that were stored under another name would be taken for members of this one."""
    tags_named = {capi.cluster_tag(plane) for plane in named}
    stored = {vm.marks.rules.control_plane or "" for vm in fleet.vms.values()} - {""}
    capi.refuse_collisions(named.union(plane for plane in stored if capi.cluster_tag(plane) in tags_named))
