"""Matches the entries of `vms` with the VMs that exist."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..errors import BerthError, InputError
from ..model import Fleet, Vm, only_one
from ..model.request import Request
from .scope import Scope


def existing(fleet: Fleet, request: Request) -> Vm | None:
    """The VM that a request means. Berth's own VM goes before a stranger or a clone that has the same name."""
    if request.id is None:
        named = [vm for vm in fleet.answering_to(request.name) if request.namespace in (None, vm.namespace)]
        return only_one([vm for vm in named if vm.owned] or named, f"{request.path}.name")
    vm = fleet.vms.get(request.id)
    if vm and request.name and vm.name != request.name and not vm.nameless:
        raise InputError(f"{request.path}: id {vm.id} belongs to '{vm.name}', not to '{request.name}'")
    return vm


@dataclass(frozen=True)
class NamedGoal:
    """The part that the goals with a `vms` option share."""

    requests: Sequence[Request]

    @property
    def scope(self) -> Scope:
        return Scope(requests=tuple(self.requests))

    @cached_property
    def _names_and_ids(self) -> tuple[set[str], set[str | None]]:
        return {one.name for one in self.requests if one.id is None}, {one.id for one in self.requests}

    def covers(self, vm: Vm) -> bool:
        names, ids = self._names_and_ids
        return vm.name in names or vm.id in ids

    def to_inspect(self, fleet: Fleet) -> list[Vm]:
        return [vm for vm in fleet.vms.values() if self.covers(vm)]

    def matches(self, fleet: Fleet) -> list[tuple[Request, Vm | None]]:
        """Each request with its VM, in an order that does not depend on how they were listed."""
        pairs = [(one, existing(fleet, one)) for one in sorted(self.requests, key=lambda one: (one.name, one.id or ""))]
        first: dict[str, Request] = {}
        for request, vm in pairs:
            if vm and first.setdefault(vm.id, request) is not request:
                raise InputError(f"{request.path}: means the same VM as {first[vm.id].path}; list each VM once")
        return pairs


def refuse_namesakes(fleet: Fleet, request: Request) -> None:
    """Plans, rules and the inventory go by name, so Berth has a name only once on a site."""
    if rival := next((vm for vm in fleet.named(request.name) if vm.owned or vm.unreadable), None):
        raise BerthError(
            "name_taken",
            f"{request.path}: '{request.name}' is asked for in {request.namespace}, and {rival.id} has that name. "
            "Berth's names must differ across the whole site",
        )


def unseen_warnings(fleet: Fleet) -> list[str]:
    """VMs without marks lose their names with their host, so a name that was not found may yet be taken."""
    hidden = fleet.nameless()
    hosts = ", ".join(sorted({vm.host for vm in hidden}))
    return [f"the names of {len(hidden)} unmarked VMs on {hosts} cannot be read while it is offline"] if hidden else []
