"""Turns `berth_delete` into the VMs to delete, and refuses what was probably not meant."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from ...module_utils._engine.errors import InputError, suggest
from ...module_utils._engine.formats import fields
from ...module_utils._engine.formats.requests import read_requests
from ...module_utils._engine.model.request import Request
from ...module_utils._frontend.results import shortened
from ...module_utils._providers.registry import BLOCKS
from .._values import from_text, is_blank

Vm = Mapping[str, Any]

_ALL = "all"
_LONG_NAME = 10


def deletions(wanted: object, entries: object, on_site: Sequence[Vm] | None = None) -> dict[str, Any]:
    """`vms` for the module, the names that `entries` does not explain, and those of them that no VM has.

    `on_site` is the VMs of an export. Without it, the `unlisted` names are not yet in `vms`.
    """
    declared = read_requests(from_text(entries, "berth_vms", []), BLOCKS, "berth_vms", sized=False)
    if is_blank(wanted):
        raise InputError("\n".join(_listing(declared)))
    items = fields.items(_item)(from_text(wanted, "berth_delete", []), "berth_delete")
    chosen = [one for item in items if not isinstance(item, str) for one in item]
    unlisted = []
    for name in dict.fromkeys(item for item in items if isinstance(item, str)):
        found = _all(declared, len(items)) if name.lower() == _ALL else _declared_as(name, declared)
        chosen += found
        unlisted += [] if found else [name]
    absent: list[str] = []
    if on_site is not None:
        found, absent = _looked_up(unlisted, on_site)
        chosen += found
        _refuse_typos(absent, declared, on_site, deletes=_any_exists(chosen, on_site))
    return {"vms": _as_entries(chosen), "unlisted": unlisted, "absent": absent}


def _item(value: object, path: str) -> str | list[Request]:
    """A name is looked up. An entry is taken at its word, as the module takes it."""
    if isinstance(value, Mapping):
        try:
            return read_requests([value], BLOCKS, path, sized=False)
        except InputError as error:
            raise InputError(*(fault.replace(f"{path}[0]", path) for fault in error.faults)) from None
    return fields.name(value, path)


def _listing(declared: Sequence[Request]) -> Iterator[str]:
    if not declared:
        yield "berth_delete: missing. Name the VMs to delete. Nothing was deleted"
        return
    yield "berth_delete: missing. Name the entries or VMs to delete, or say `all` for these of berth_vms:"
    members: dict[str, list[str]] = {}
    for one in declared:
        members.setdefault(one.family or one.name or f"id {one.id}", []).extend([one.name] if one.family else [])
    yield from shortened([f"  {entry}: {', '.join(vms)}".removesuffix(": ") for entry, vms in members.items()])
    yield "Nothing was deleted"


def _all(declared: Sequence[Request], items: int) -> list[Request]:
    if items > 1 or any(_ALL in (one.name.lower(), (one.family or "").lower()) for one in declared):
        raise InputError(
            "berth_delete: `all` must stand alone, and no entry may have that name. "
            "For a VM that is named so, write {name: all}"
        )
    if not declared:
        raise InputError("berth_delete: `all` means every entry of berth_vms, and there is none. Name the VMs")
    return list(declared)


def _declared_as(name: str, declared: Sequence[Request]) -> list[Request]:
    members = [one for one in declared if name == one.family]
    return members + [replace(one, family=None) for one in declared if name in (one.name, one.id)]


def _looked_up(names: Iterable[str], on_site: Sequence[Vm]) -> tuple[list[Request], list[str]]:
    """The VMs that these names or ids mean, and the names that no VM has."""
    found, absent, faults = [], [], fields.Faults()
    for name in names:
        named = [vm for vm in on_site if vm["name"] == name]
        vms = named or [vm for vm in on_site if name in (vm["id"], vm.get("hostname"))]
        if own := [vm for vm in vms if _is_ours(vm)]:
            found.append(Request(own[0]["name"], id=None if named else own[0]["id"]))
        elif vms:
            faults.add(f"berth_delete: Berth did not make {name}. To delete it, write [{{id: '{vms[0]['id']}'}}]")
        else:
            absent.append(name)
    faults.report()
    return found, absent


def _is_ours(vm: Vm) -> bool:
    return "name" in vm["marks"]


def _any_exists(chosen: Sequence[Request], on_site: Sequence[Vm]) -> bool:
    names, ids = {one.name for one in chosen}, {one.id for one in chosen}
    return any(vm["id"] in ids or (_is_ours(vm) and vm["name"] in names) for vm in on_site)


def _refuse_typos(absent: Sequence[str], declared: Sequence[Request], on_site: Sequence[Vm], deletes: bool) -> None:
    """A site does not remember what was deleted. But a rerun has nothing left to delete, and a typo has a neighbour."""
    known = {name for one in declared for name in (one.name, one.family) if name} | {vm["name"] for vm in on_site}
    families, faults = {_series(one.name) for one in declared if one.family}, fields.Faults()
    for name in absent:
        is_member = _series(name) in families  # of an entry whose `count` has been lowered
        near = [] if is_member else [one for one in known if _is_slip(name, one)]
        if near or deletes:
            faults.add(
                f"berth_delete: no entry of berth_vms and no VM is named '{name}'; {suggest(name, near or known)}"
                f"\nIf it is deleted already, leave it out or write {{name: {name}}}. Nothing was deleted"
            )
    faults.report()


def _is_slip(typed: str, name: str) -> bool:
    """Whether a slip of the hand could turn one into the other. Members of a series, such as db-1 and db-2, are not."""
    if _series(typed) == _series(name):
        return False
    one, other = (re.sub(r"[\W_]", "", text.lower()) for text in (typed, name))
    changes = [part for part in SequenceMatcher(None, one, other).get_opcodes() if part[0] != "equal"]
    edits = sum(max(end - start, other_end - other_start) for _, start, end, other_start, other_end in changes)
    return edits <= (2 if len(other) >= _LONG_NAME or sorted(one) == sorted(other) else 1)


def _series(name: str) -> str:
    return re.sub(r"\d+|(?<=[-_.])[a-z]$", "#", name)


def _as_entries(chosen: Sequence[Request]) -> list[dict[str, Any]]:
    """Each VM once, and without the rest of its entry, which may hold secrets."""
    families = {one.name: one.family for one in chosen if one.family}
    others = dict.fromkeys((one.name, one.id) for one in chosen if one.name not in families)
    return [
        *({"name": family, "count": count} for family, count in Counter(families.values()).items()),
        *({key: value for key, value in (("name", name), ("id", id)) if value} for name, id in others),
    ]
