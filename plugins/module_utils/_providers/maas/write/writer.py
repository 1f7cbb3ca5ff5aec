"""The changes that Berth makes to a MAAS."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from ...._engine.errors import BerthError
from ...._engine.model import NO_NAMES, Cordon, Fleet, Marks, Names, Vm
from ...._engine.model.request import Request
from ...common.failures import NoEffect
from ...common.records import cordon_name, cordon_record
from ...interface import Booted, Claim, Guard, Json
from .. import capi, tags
from ..client import Api
from ..marks import Stored, macs_of, vm_record
from ..read import hypervisors, machines, specs
from ..read.hosts import cordons_by_host, of_deleted_hosts, online, why_down
from ..read.listing import Listing, node_id
from ..record_store import TagRecords
from . import boot
from .create import Composer, unrecorded
from .power import Power


def hostname_for(vm: Vm) -> str:
    """Hostnames are unique, so a replacement cannot have the one that it takes over from."""
    if not vm.marks.replaces:
        return vm.name
    suffix = "-r" + hashlib.sha256(vm.marks.replaces.encode()).hexdigest()[:4]
    return vm.name[: specs.LONGEST_HOSTNAME - len(suffix)] + suffix


class MaasWriter:
    def __init__(
        self,
        api: Api,
        listing: Listing,
        latest: tags.Latest,
        guard: Guard,
        timeout: float,
        grace: float,
        warnings: list[str],
    ) -> None:
        self._api = api
        self._listing = listing
        self._guard = guard
        self._timeout = timeout
        self._warnings = warnings
        self._tags = TagRecords(api, latest, guard)
        self._composer = Composer(api, guard, listing, timeout)
        self._power = Power(api, guard, listing, timeout, grace, warnings)
        # Composes collide in MAAS's database, even on different hosts: each makes the tags that its VM inherits.
        # MAAS then repeats the request, the hypervisor refuses a second VM, and the first is left without a record.
        self._composing = threading.Lock()

    def set_cordon(self, host: str, cordon: Cordon) -> None:
        """The record comes first, and names the tags: no tag of Berth's may ever pass for somebody else's."""
        host_id, node, present = self._host(host)
        adding = capi.tags_for_a_cordon(present) if node else NO_NAMES
        ours = cordons_by_host(self._tags.list())[host_id].tags | adding
        self._store_cordon(host_id, host, cordon, ours)
        if node:
            self._tags.attach(adding, node)
            _confirm(self._node(node), adding, NO_NAMES)

    def _store_cordon(self, host_id: str, name: str, cordon: Cordon, added: Names) -> None:
        content = {**cordon_record(host_id, cordon), "name": name, "tags": sorted(added)}
        self._tags.put(cordon_name(host_id, cordon.owner), content)

    def lift_cordon(self, host: str, owner: str) -> None:
        if host not in self._listing.hosts_by_name:
            self._tags.delete(cordon_name(of_deleted_hosts(self._listing)[host][0], owner))
            return
        host_id, node, present = self._host(host)
        ours = cordons_by_host(self._tags.list())[host_id]
        others = {name: cordon for name, cordon in ours.by_owner.items() if name != owner}
        for cordon in others.values():  # they inherit the tags
            self._store_cordon(host_id, host, cordon, ours.tags)
        # Where that project has begun a drain of its own, the tags are now its to remove.
        if node and not others and not (capi.in_operation(present) and present >= capi.CORDON_TAGS):
            self._tags.detach(ours.tags & present, node)
            _confirm(self._node(node), NO_NAMES, ours.tags)
        self._tags.delete(cordon_name(host_id, owner))

    def write_marks(self, vm: Vm, marks: Marks) -> None:
        stored = self._tags.stored(vm.id)
        kept = _without_plane(marks) if _plane_is_anothers(stored.marks, vm.marks, marks) else marks
        self._mark(vm.id, _tags_for(vm.marks), _tags_for(marks), Stored(kept, stored.composed))

    def claim_id(self, vm: Vm, avoid: Collection[str]) -> str:
        return hostname_for(vm)

    def create(self, claim: Claim, request: Request, vm: Vm, host: str, fleet: Fleet) -> str:
        with self._composing:  # over the marks too, which may make one of those tags
            system_id = self._composer.left_earlier(claim) or self._composer.compose(claim, request, vm, fleet)
            earlier = _tags_for(self._tags.stored(system_id).marks)
            self._mark(system_id, earlier, vm.tags | _tags_for(vm.marks), Stored(vm.marks, composed=True))
        return system_id

    def boot(self, requests: Mapping[str, Request]) -> Iterator[Booted]:
        return boot.boot(self._api, requests, self._listing, self._timeout, self._warnings)

    def discard(self, claim: Claim) -> None:
        try:
            system_id = self._composer.find(claim)
        except NoEffect:  # somebody else has the name
            return
        if system_id:
            self._delete(system_id)
        else:
            self._warnings.append(unrecorded(claim))

    def delete(self, vm: Vm) -> None:
        if is_down := self._is_down(vm.host):
            self._warnings.append(
                f"{vm.host} is down, so only MAAS's record of the old {vm.name} is deleted. "
                "If the host is ever started again, delete that VM there before it joins the network"
            )
        self._delete(vm.id, ask=not is_down)

    def _is_down(self, host: str) -> bool:
        """It was when the plan was made, and still is. Its hypervisor cannot be asked then."""
        node = None if host in online(self._listing) else node_id(self._listing.hosts_by_name[host])
        return bool(node and why_down(self._node(node)))

    def move(self, vm: Vm, target: str, mode: str) -> None:
        raise NoEffect("internal_error", "MAAS cannot move a VM")

    def stop(self, vm: Vm) -> None:
        self._power.stop(vm)

    def start(self, vm: Vm) -> None:
        self._power.start(vm)

    def _host(self, name: str) -> tuple[str, str | None, Names]:
        """A VM host's id, and the id and present tags of the node that it runs on."""
        host = self._listing.hosts_by_name[name]
        node = node_id(host)
        return str(host["id"]), node, machines.tags_of(self._node(node)) if node else NO_NAMES

    def _node(self, system_id: str) -> Json:
        return self._listing.same(system_id, self._api.find(f"nodes/{system_id}/"))

    def _mark(self, system_id: str, old: Names, wanted: Names, new: Stored) -> None:
        """Tags go before the record forgets them, and come after it names them, so that a rerun sees what is left."""
        machine, record = self._listing.reread(system_id), vm_record(system_id)
        present = machines.tags_of(machine)
        unwanted = (old - wanted) & present
        self._tags.detach(unwanted, system_id)
        if new == Stored():
            self._tags.delete(record)
        else:
            self._tags.put(record, replace(new, mac=min(macs_of(machine), default=None)).content)
            wanted |= {tags.PREFIX + record}  # or it would look unused, and be tidied away
        self._tags.attach(wanted - present, system_id)
        if unwanted or wanted - present:
            _confirm(self._listing.reread(system_id), wanted, unwanted)

    def _delete(self, system_id: str, ask: bool = True) -> None:
        """A release would keep the VM, and its room."""
        path = f"machines/{system_id}/"
        if ask and self._api.find(path):
            # MAAS drops its record and reports success even if it could not reach the hypervisor.
            consequence = (
                "it was not deleted, or it would run on unseen. If its host is gone for good, delete it in MAAS, "
                "or mark the host's machine broken there and drain the host with `allow: [replace]`"
            )
            hypervisors.await_answer(self._api, system_id, self._timeout, consequence)
        if machine := self._api.find(path):
            self._listing.same(system_id, machine)
            self._api.delete(path, self._guard)
        self._tags.delete(vm_record(system_id))


def _confirm(node: Json, wanted: Names, unwanted: Names) -> None:
    """MAAS answers 200 to a change of tags whether or not it made it."""
    present = machines.tags_of(node)
    if wrong := (wanted - present) | (unwanted & present):
        raise BerthError(
            "task_failed", f"MAAS did not change the tags {', '.join(sorted(wrong))} of {node['hostname']}"
        )


def _tags_for(marks: Marks) -> Names:
    return marks.tags | capi.member_tags(marks.rules.control_plane)


def _plane_is_anothers(stored: Marks, old: Marks, new: Marks) -> bool:
    """A membership that only another tool's tags tell of. Stored, it would outlast them, under a guessed spelling."""
    return not new.name and not stored.rules.control_plane and new.rules.control_plane == old.rules.control_plane


def _without_plane(marks: Marks) -> Marks:
    return replace(marks, rules=replace(marks.rules, control_plane=None))
