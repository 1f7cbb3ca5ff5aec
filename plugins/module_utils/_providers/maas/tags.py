"""Tags on machines, and the records that Berth keeps in the comments of its own tags (docs/marks.md).

Creating a tag is atomic, a tag outlives a release, and one cheap request lists every tag with its comment.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..._engine.errors import BerthError
from ..._engine.formats import fields
from ..._engine.formats.marks import read_marks, write_marks
from ..._engine.model import Marks, Names
from ..common import records
from ..interface import Guard, Json
from .client import Api
from .replies import Refused

PREFIX = "berth-"
NAME = re.compile(r"[A-Za-z0-9_-]{1,256}")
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


def read_tags(api: Api) -> dict[str, Json]:
    return {tag["name"]: tag for tag in api.get("tags/")}


def site_records(tags: Mapping[str, Json]) -> dict[str, Json]:
    kinds = tuple(PREFIX + kind for kind in records.SITE_KINDS)
    return {name.removeprefix(PREFIX): _decoded(tag) for name, tag in tags.items() if name.startswith(kinds)}


def stored_by_id(tags: Mapping[str, Json]) -> dict[str, Stored]:
    return {
        name.removeprefix(PREFIX + _VM): _stored(tag) for name, tag in tags.items() if name.startswith(PREFIX + _VM)
    }


def _decoded(tag: Json) -> Json:
    return records.decode(tag.get("comment") or "", f"the comment of tag {tag['name']}")


def _stored(tag: Json) -> Stored:
    try:
        keys: dict[str, fields.Reader[Any]] = {"marks": read_marks, "composed": fields.boolean, "mac": fields.name}
        return Stored(**fields.record(_decoded(tag), tag["name"], keys))
    except BerthError as error:
        # The name is kept if it can be, so that the VM is not made a second time.
        return Stored(Marks(name=records.salvage(tag.get("comment") or "", "name")), problem=str(error))


@dataclass
class Latest:
    tags: dict[str, Json] = field(default_factory=dict)


class Tags:
    """Keeps records, and puts tags on machines. `latest` is the run's copy of the last listing of tags."""

    def __init__(self, api: Api, latest: Latest, guard: Guard = None) -> None:
        self._latest = latest
        self._api = api
        self._guard = guard

    def list(self) -> dict[str, Json]:
        self._latest.tags = read_tags(self._api)
        return site_records(self._latest.tags)

    def create(self, name: str, content: Mapping[str, Any]) -> bool:
        return self._create(PREFIX + name, records.encode(content))

    def update(self, name: str, content: Mapping[str, Any]) -> None:
        tag, comment = PREFIX + name, records.encode(content)
        self._api.write("PUT", _path(tag), self._guard, took_effect=lambda: self._says(tag, comment), comment=comment)

    def delete(self, name: str) -> None:
        self._api.delete(_path(PREFIX + name), self._guard)

    def put(self, name: str, content: Mapping[str, Any]) -> None:
        """For a record that only the holder of the lease writes, so that the last listing is right about it."""
        if PREFIX + name in self._latest.tags or not self.create(name, content):
            self.update(name, content)

    def stored(self, system_id: str) -> Stored:
        tag = self._api.find(_path(PREFIX + vm_record(system_id)))
        return _stored(tag) if tag else Stored()

    def attach(self, names: Collection[str], system_id: str) -> None:
        for name in sorted(names):
            exists = name in self._latest.tags or name.startswith(PREFIX)
            if not (exists and self._update_nodes(name, "add", system_id)):
                self._create(name, None)
                self._update_nodes(name, "add", system_id)

    def detach(self, names: Collection[str], system_id: str) -> None:
        for name in sorted(names):
            self._update_nodes(name, "remove", system_id)

    def _update_nodes(self, name: str, change: str, system_id: str) -> bool:
        """False if there is no such tag."""

        def took_effect() -> bool:
            node = self._api.find(f"nodes/{system_id}/")
            return (node is not None and name in node["tag_names"]) == (change == "add")

        try:
            self._api.write("POST", _path(name), self._guard, "update_nodes", took_effect, **{change: system_id})
        except Refused as error:
            if error.status != 404:
                raise
            return False
        return True

    def _create(self, name: str, comment: str | None) -> bool:
        """Whether the tag is this caller's. No two callers write the same comment."""
        took_effect = partial(self._says, name, comment or "")
        try:
            self._api.write("POST", "tags/", self._guard, took_effect=took_effect, name=name, comment=comment)
        except Refused as error:
            if "already exists" not in error.text:
                raise
            return comment is not None and took_effect()  # a first try may have been slow, and not lost
        return True

    def _says(self, name: str, comment: str) -> bool:
        tag = self._api.find(_path(name))
        return tag is not None and (tag["comment"] or "") == comment


def _path(name: str) -> str:
    """A name may come from a record that somebody has edited, and must not lead anywhere else."""
    if not NAME.fullmatch(name):
        raise records.unreadable(f"the record that names the tag {name!r}")
    return f"tags/{name}/"
