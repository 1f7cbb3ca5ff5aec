"""Marks as the comment of one tag for each VM (docs/marks.md). A tag outlives a release of its machine."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._engine.errors import BerthError
from ..._engine.formats import fields
from ..._engine.formats.marks import read_marks, write_marks
from ..._engine.model import Marks, Names
from ..common import records
from ..interface import Json
from .tags import PREFIX, decoded

_VM = "vm-"


@dataclass(frozen=True)
class Stored:
    """What the record of one VM says."""

    marks: Marks = field(default_factory=Marks)
    composed: bool = False  # by Berth, which may therefore deploy it
    mac: str | None = None  # one of the machine that it was written for
    problem: str | None = None

    @property
    def content(self) -> Json:
        return {"marks": write_marks(self.marks), "composed": self.composed, **({"mac": self.mac} if self.mac else {})}

    def is_about(self, machine: Json) -> bool:
        """A record outlives its machine, whose id MAAS may give out again. The new one has neither sign of it."""
        tagged = PREFIX + vm_record(machine["system_id"]) in machine["tag_names"]
        return tagged or self.mac is None or self.mac in macs_of(machine)


def macs_of(machine: Json) -> Names:
    return frozenset(filter(None, (one.get("mac_address") for one in machine.get("interface_set") or ())))


def vm_record(system_id: str) -> str:
    return _VM + system_id


def stored_by_id(tags: Mapping[str, Json]) -> dict[str, Stored]:
    return {
        name.removeprefix(PREFIX + _VM): stored_in(tag) for name, tag in tags.items() if name.startswith(PREFIX + _VM)
    }


def stored_in(tag: Json) -> Stored:
    try:
        keys: dict[str, fields.Reader[Any]] = {"marks": read_marks, "composed": fields.boolean, "mac": fields.name}
        return Stored(**fields.record(decoded(tag), tag["name"], keys))
    except BerthError as error:
        # The name is kept if it can be, so that the VM is not made a second time.
        return Stored(Marks(name=records.salvage(tag.get("comment") or "", "name")), problem=str(error))
