"""The twin that a move makes in LXD 5.0.2: a copy with the same marks and uuid, which takes the name at the end."""

from __future__ import annotations

from collections.abc import Iterable

from ..config import Instance
from ..marks import transit_of


def twin_name(uid: str | None) -> str:
    return f"lxd-move-of-{uid}"


def without_twins(listed: Iterable[Instance]) -> tuple[dict[str, Instance], dict[str, Instance]]:
    """The instances and their twins, both by the instance's id. A twin that has outlived its original is in both."""
    instances = {one.id: one for one in listed}
    twins = {}
    for one in list(instances.values()):
        if one.name != twin_name(one.uid) and (twin := instances.pop(f"{one.project}/{twin_name(one.uid)}", None)):
            twins[one.id] = twin
    for one in [one for one in instances.values() if one.name == twin_name(one.uid)]:
        if transit := transit_of(one):
            vm_id = f"{one.project}/{transit.name}"
            if vm_id not in instances or instances[vm_id].is_stub:
                twins[vm_id] = instances.pop(one.id)
                instances.setdefault(vm_id, one)
    return instances, twins
