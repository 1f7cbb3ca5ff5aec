"""Records, kept as the comments of Berth's own tags.

Creating a tag is atomic, and one cheap request lists every tag with its comment.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..common import records
from ..interface import Json
from .marks import Stored, stored_in, vm_record
from .tags import PREFIX, Tags, decoded, read_tags, tag_path


def site_records(tags: Mapping[str, Json]) -> dict[str, Json]:
    kinds = tuple(PREFIX + kind for kind in records.SITE_KINDS)
    return {name.removeprefix(PREFIX): decoded(tag) for name, tag in tags.items() if name.startswith(kinds)}


class TagRecords(Tags):
    def list(self) -> dict[str, Json]:
        self._latest.tags = read_tags(self._api)
        return site_records(self._latest.tags)

    def create(self, name: str, content: Mapping[str, Any]) -> bool:
        return self._create(PREFIX + name, records.encode(content))

    def update(self, name: str, content: Mapping[str, Any]) -> None:
        tag, comment = PREFIX + name, records.encode(content)
        self._api.write(
            "PUT", tag_path(tag), self._guard, took_effect=lambda: self._says(tag, comment), comment=comment
        )

    def delete(self, name: str) -> None:
        self._api.delete(tag_path(PREFIX + name), self._guard)

    def put(self, name: str, content: Mapping[str, Any]) -> None:
        """For a record that only the holder of the lease writes, so that the last listing is right about it."""
        if PREFIX + name in self._latest.tags or not self.create(name, content):
            self.update(name, content)

    def stored(self, system_id: str) -> Stored:
        tag = self._api.find(tag_path(PREFIX + vm_record(system_id)))
        return stored_in(tag) if tag else Stored()
