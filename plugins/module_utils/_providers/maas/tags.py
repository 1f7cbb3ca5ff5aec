"""Tags, and which machines carry them."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial

from ..common import records
from ..interface import Guard, Json
from .client import Api
from .replies import Refused

PREFIX = "berth-"
NAME = re.compile(r"[A-Za-z0-9_-]{1,256}")


def read_tags(api: Api) -> dict[str, Json]:
    return {tag["name"]: tag for tag in api.get("tags/")}


def decoded(tag: Json) -> Json:
    """The record in the comment of one of Berth's own tags."""
    return records.decode(tag.get("comment") or "", f"the comment of tag {tag['name']}")


@dataclass
class Latest:
    tags: dict[str, Json] = field(default_factory=dict)


class Tags:
    """Makes tags, and puts them on machines. `latest` is the run's copy of the last listing of tags."""

    def __init__(self, api: Api, latest: Latest, guard: Guard = None) -> None:
        self._latest = latest
        self._api = api
        self._guard = guard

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
            self._api.write("POST", tag_path(name), self._guard, "update_nodes", took_effect, **{change: system_id})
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
        tag = self._api.find(tag_path(name))
        return tag is not None and (tag["comment"] or "") == comment


def tag_path(name: str) -> str:
    """A name may come from a record that somebody has edited, and must not lead anywhere else."""
    if not NAME.fullmatch(name):
        raise records.unreadable(f"the record that names the tag {name!r}")
    return f"tags/{name}/"
