"""Reads what a job needs of a site, and no more: MAAS spends about 55 ms on each machine that it lists.

VM hosts, tags and the hypervisors' own list of VMs are cheap, and are read whole. Machines are asked for by filter,
in a number of requests that does not grow with the site.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from ...._engine.errors import BerthError
from ...._engine.goals.scope import Scope, Ties
from ...._engine.model import Names
from ...._engine.model.policy import Match
from ...._engine.model.rule_tags import read_tag, rules_in
from ...interface import Claim, Json
from .. import capi
from ..client import Api
from ..marks import Stored, macs_of, stored_by_id
from ..replies import Refused

# The web server in front of MAAS refuses a request line of more than 8 kB.
_LONGEST_QUERY = 7000
_HOSTNAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]{0,254}")
# The long form is that of machines that were enlisted before MAAS 2.0.
SYSTEM_ID = re.compile(r"node-[0-9a-f-]{36}|[a-z0-9]{6}")


def machines_by(api: Api, key: str, values: Iterable[str], path: str = "machines/") -> dict[str, Json]:
    """No values give no machines. Sent as they are, they would list every one."""
    return {one["system_id"]: one for part in _parts(key, sorted(set(values))) for one in api.get(path, **{key: part})}


def _parts(key: str, values: Sequence[str]) -> Iterator[list[str]]:
    part: list[str] = []
    length = 0
    for value in values:
        length += len(key) + len(value) + 2
        part.append(value)
        if length > _LONGEST_QUERY:
            yield part
            part, length = [], 0
    if part:
        yield part


class Listing:
    def __init__(self, api: Api, listed_tags: dict[str, Json], claims: Sequence[Claim]) -> None:
        self._api = api
        self.claims = claims  # those of other runs
        self._sought: set[str] = set()
        self._whole = False
        self._macs: dict[str, Names] = {}
        self.hosts: dict[int, Json] = {host["id"]: host for host in api.get("vm-hosts/")}
        self.tags = listed_tags
        self.stored = stored_by_id(self.tags)
        # Undocumented, but in every version. It alone has the sizes that MAAS counts, and the VMs of other projects.
        self.guests: dict[int, Json] = {}
        self._guests_by_host: dict[int, list[Json]] = {}
        self._read_guests()
        self._hosts_by_node: dict[str | None, list[Json]] = {}
        for host in self.hosts.values():
            self._hosts_by_node.setdefault(node_id(host), []).append(host)
        self.hidden: set[str] = set()  # the ids of the VMs that were asked for and exist, but that the key cannot see
        self.machines: dict[str, Json] = {}
        self.nodes: dict[str, Json] = {}  # what the VM hosts run on

    @cached_property
    def hosts_by_name(self) -> dict[str, Json]:
        return {host["name"]: host for host in self.hosts.values()}

    @property
    def vms(self) -> list[Json]:
        return [one for one in self.machines.values() if (one.get("pod") or {}).get("id") in self.hosts]

    @property
    def gone(self) -> list[str]:
        """The marked VMs that were asked for, and no longer exist."""
        missing = (id for id in self.stored if id not in self.machines or not self.record_of(self.machines[id]))
        return sorted({id for id in missing if self._whole or id in self._sought or id in self.machines} - self.hidden)

    @cached_property
    def clusters(self) -> list[Json]:
        try:
            found: list[Json] = self._api.get("vm-clusters/")
        except Refused as error:
            if error.status != 404:
                raise
            return []
        return found

    def twins_of(self, host: Json) -> list[Json]:
        """The other VM hosts on its machine. Each LXD project there can be one."""
        return [one for one in self._hosts_by_node[node] if one is not host] if (node := node_id(host)) else []

    def guests_on(self, host: Json) -> list[Json]:
        return self._guests_by_host.get(host["id"], [])

    def guest_of(self, machine: Json) -> Json | None:
        """A refresh that follows a VM to another host leaves nothing but the name to tie the two together."""
        if id := machine.get("virtualmachine_id"):
            return self.guests.get(id)
        there = self._guests_by_host.get((machine.get("pod") or {}).get("id", -1), [])
        namesakes = (guest for guest in there if guest["identifier"] == machine["hostname"])
        return max(namesakes, key=lambda guest: guest["machine_id"] is not None, default=None)

    def unmatched_guests(self) -> dict[int, list[Json]]:
        """By host, the VMs that no machine of this listing stands for."""
        seen = {guest["id"] for machine in self.machines.values() if (guest := self.guest_of(machine))}
        return {id: [one for one in self.guests_on(host) if one["id"] not in seen] for id, host in self.hosts.items()}

    def record_of(self, machine: Json) -> Stored | None:
        stored = self.stored.get(machine["system_id"])
        return stored if stored and stored.is_about(machine) else None

    def same(self, system_id: str, machine: Json | None) -> Json:
        """A machine that was just read again, if it is the one that this run first saw under the id."""
        if machine is None:
            raise BerthError("vm_changed", f"machine {system_id} was deleted during the run")
        before = self._macs.setdefault(system_id, macs_of(self.machines.get(system_id, machine)))
        if before and before.isdisjoint(macs_of(machine)):
            raise BerthError("vm_changed", f"the id {system_id} is another machine's by now, which was left alone")
        return machine

    def reread(self, system_id: str) -> Json:
        return self.same(system_id, self._api.find(f"machines/{system_id}/"))

    def with_hostname(self, hostname: str) -> Json | None:
        return next((one for one in self.machines.values() if one["hostname"] == hostname), None)

    def add_own(self, scope: Scope) -> None:
        """The job's own VMs."""
        if scope.everything:
            self._add_all()
        named = [self.hosts_by_name[name] for name in scope.hosts & self.hosts_by_name.keys()]
        for name in sorted({one["name"] for host in named for one in (host, *self.twins_of(host))}):
            self._add(pod=name)  # one at a time, as 3.2 takes it
        if self._lacks_machines(self.hosts.values() if scope.everything else named):
            self._count_again()
        marked = [id for id, stored in self.stored.items() if scope.holds(id, stored.marks)]
        hostnames = {claim.vm_id for claim in self.claims}
        self._add_named(scope.names_and_ids | hostnames, [*marked, *(self._in_replacement() if scope.hosts else ())])

    def add_tied(self, ties: Ties, overrides: Sequence[Match]) -> None:
        """The VMs that a rule ties to those."""
        for plane in sorted(ties.planes):
            if capi.member_tags(plane) <= self.tags.keys():  # to filter by a tag that does not exist is an error
                self._add(tags=sorted(capi.member_tags(plane)))
        for tag in sorted(self.tags):
            # One that is mistyped may be meant to tie its VM, and has to be reported.
            if (found := read_tag(tag)) and (found.fault or ties.bind(rules_in(frozenset({tag})))):
                self._add(tags=tag)
        names = set(ties.partners)
        for match in overrides:
            if match.tag:
                for tag in (tag for tag in sorted(self.tags) if tag.lower() == match.tag.lower()):
                    self._add(tags=tag)
            elif _HOSTNAME.fullmatch(match.name or ""):
                names.add(match.name or "")
            else:  # MAAS has no filter for a pattern, and that for a pool fails if there is none
                self._add_all()
        marked = [id for id, one in self.stored.items() if ties.reach(one.marks) or one.marks.name in names]
        self._add_named(frozenset(names), marked)

    def look_for_hidden(self, ids: Iterable[str]) -> None:
        """Tells which of these and of the marked VMs are missing only because the key may not see them."""
        asked_for = self.stored.keys() if self._whole else self.stored.keys() & self._sought
        for id in sorted({*asked_for, *filter(SYSTEM_ID.fullmatch, ids)} - self.machines.keys()):
            if self._is_withheld(id) or self._still_has_a_guest(id):
                self.hidden.add(id)
        for id, machine in self.machines.items():
            if self.record_of(machine) and machine["pod"] and machine["pod"]["id"] not in self.hosts:
                self.hidden.add(id)

    def add_nodes(self, hosts: Names) -> None:
        wanted = {id for name in hosts if (id := node_id(self.hosts_by_name.get(name, {})))}
        self.nodes = {id: self.machines[id] for id in wanted if id in self.machines}
        self.nodes |= machines_by(self._api, "id", wanted - self.nodes.keys())
        self.nodes |= machines_by(self._api, "id", wanted - self.nodes.keys(), "nodes/")  # controllers

    def _read_guests(self) -> None:
        self.guests = {guest["id"]: guest for guest in self._api.get("virtual-machines/")}
        self._guests_by_host = {}
        for guest in self.guests.values():
            self._guests_by_host.setdefault(guest["bmc_id"], []).append(guest)

    def _lacks_machines(self, hosts: Iterable[Json]) -> bool:
        unmatched = self.unmatched_guests()
        return any(guest["machine_id"] is not None for host in hosts for guest in unmatched[host["id"]])

    def _count_again(self) -> None:
        """A VM that was deleted between two listings must not pass for a hidden one."""
        for host in self._api.get("vm-hosts/"):
            self.hosts.get(host["id"], {}).update(used=host["used"])
        self._read_guests()

    def _is_withheld(self, system_id: str) -> bool:
        """A listing leaves a hidden machine out without a word, but a read of it is forbidden."""
        try:
            machine = self._api.find(f"machines/{system_id}/")
        except Refused as error:
            if error.status != 403:
                raise
            return True
        if machine:
            self.machines[system_id] = machine
        return False

    def _still_has_a_guest(self, system_id: str) -> bool:
        """Whether a hypervisor has a VM of this record's name, with a machine that cannot be listed."""
        name = self.stored.get(system_id, Stored()).marks.name
        if not name or system_id in self.machines:
            return False
        namesake = re.compile(rf"{re.escape(name)}(-r[0-9a-f]{{4}})?")
        for id, guests in self.unmatched_guests().items():
            if ours := [one for one in guests if one["machine_id"] and namesake.fullmatch(one["identifier"])]:
                listed = self._api.get("machines/", pod=self.hosts[id]["name"])
                if any(guest not in map(self.guest_of, listed) for guest in ours):
                    return True
        return False

    def _in_replacement(self) -> Iterator[str]:
        """The VMs that a replacement has not seen off. If one is gone, no other filter would find its record."""
        for id, stored in self.stored.items():
            if stored.marks.replaces and stored.marks.replaces in self.stored:
                yield from (id, stored.marks.replaces)

    def _add_all(self) -> None:
        self._add()
        self._whole = True

    def _add(self, **filters: object) -> None:
        if not self._whole:
            self.machines |= {one["system_id"]: one for one in self._api.get("machines/", **filters)}

    def _add_named(self, references: Names, ids: Iterable[str]) -> None:
        if self._whole:
            return
        known = {one["hostname"] for one in self.machines.values()}
        self.machines |= machines_by(self._api, "hostname", filter(_HOSTNAME.fullmatch, references - known))
        wanted = {*ids, *filter(SYSTEM_ID.fullmatch, references)} - self.machines.keys() - self._sought
        self.machines |= machines_by(self._api, "id", wanted)
        self._sought |= wanted


def node_id(host: Json) -> str | None:
    found: str | None = (host.get("host") or {}).get("system_id")
    return found
