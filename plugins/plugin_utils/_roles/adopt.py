"""The role `adopt`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._engine.errors import InputError
from ...module_utils._engine.formats import fields
from ...module_utils._engine.formats.requests import read_requests
from ...module_utils._providers.registry import BLOCKS
from .one_call import call_and_publish
from .run import Run
from .stages import Stage

Entry = Mapping[str, Any]

_ALL = "all"


def start(run: Run) -> list[Stage]:
    declared = _declared(run.settings.structure("berth_vms", []))
    items = fields.items(_item)(run.settings.structure("berth_adopt", []), "berth_adopt")
    if not items:
        raise InputError("berth_adopt: missing. Name the entries of berth_vms, or the VMs, to adopt")
    names = list(dict.fromkeys(item for item in items if isinstance(item, str)))
    if _ALL in names and not any(_ALL in known_as for known_as, _ in declared):
        if not declared:
            raise InputError("berth_adopt: `all` means every entry of berth_vms, and there is none. Name the VMs")
        declared = [(known_as | {_ALL}, entry) for known_as, entry in declared]
    entries = [item for item in items if not isinstance(item, str)]
    entries += [entry for known_as, entry in declared if not known_as.isdisjoint(names)]
    entries += _looked_up(run, [name for name in names if not any(name in known_as for known_as, _ in declared)])
    return call_and_publish(run, "vm", {"vms": entries, "state": "adopted"}, "berth_adopt_result")


def _item(value: object, path: str) -> str | Entry:
    return value if isinstance(value, Mapping) else fields.name(value, path)


def _declared(entries: Any) -> list[tuple[set[str], Entry]]:
    """For each VM of berth_vms, the names that mean it, and an entry for it alone."""
    found: list[tuple[set[str], Entry]] = []
    requests = read_requests(entries, BLOCKS, "berth_vms", sized=False)
    written = fields.items(lambda entry, path: (path, entry))(entries, "berth_vms")
    by_path = {path: entry if isinstance(entry, Mapping) else {"name": entry} for path, entry in written}
    for one in requests:
        entry = dict(by_path[one.path])
        if one.family:
            del entry["count"]
            entry |= {"name": one.name, **({"addresses": [one.address]} if one.address else {})}
        found.append(({name for name in (one.name, one.family, one.id) if name}, entry))
    return found


def _looked_up(run: Run, names: Sequence[str]) -> Iterator[Entry]:
    """A bare name states no rules, so it must not wipe those of a VM that is Berth's already."""
    vms = run.call("fleet_info", {"inspect": False, "policy": {}})["fleet"]["vms"] if names else []
    for name in names:
        named = [vm for vm in vms if vm["name"] == name]
        found = named or [vm for vm in vms if vm["id"] == name]
        if any("name" in vm["marks"] for vm in found):
            run.show([f"{name} is Berth's already, and keeps its rules"])
        else:
            yield {"id" if found and not named else "name": name}
