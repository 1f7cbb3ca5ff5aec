"""Records and cordons, kept as the comments of empty pools under the pool `berth`.

Creating a pool is atomic across the cluster, and pools can be read and written while a node is down.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..._engine.model import Cordon
from .. import records
from ..failures import Unclear
from .api import Api, Json, Refused

PARENT = "berth"


def records_in(pools: Iterable[Json]) -> dict[str, dict[str, Any]]:
    found = {}
    for pool in pools:
        parent, _, name = pool["poolid"].partition("/")
        if parent == PARENT and name.startswith(records.SITE_KINDS):
            found[name] = records.decode(pool.get("comment", ""), f"pool {pool['poolid']}")
    return found


class PoolRecords:
    def __init__(self, api: Api, guard: Callable[[], None] | None = None) -> None:
        self._api = api
        self._guard = guard

    def list(self) -> dict[str, dict[str, Any]]:
        return records_in(self._api.get("/pools"))

    def create(self, name: str, content: Mapping[str, Any]) -> bool:
        try:
            return self._create(name, content)
        except Refused as error:
            if "does not exist" not in error.text:
                raise
        try:
            comment = "Berth keeps its lease, intents and cordons in the pools below this one."
            self._api.write("POST", "/pools", {"poolid": PARENT, "comment": comment}, self._guard)
        except Refused as error:
            if "already exists" not in error.text:
                raise
        return self._create(name, content)

    def update(self, name: str, content: Mapping[str, Any]) -> None:
        self._write("PUT", name, content)

    def delete(self, name: str) -> None:
        try:
            self._write("DELETE", name, None)
        except Refused as error:
            if "does not exist" not in error.text:
                raise

    def _create(self, name: str, content: Mapping[str, Any]) -> bool:
        try:
            self._write("POST", name, content)
        except Refused as error:
            if "already exists" not in error.text:
                raise
            return False
        return True

    def _write(self, method: str, name: str, content: Mapping[str, Any] | None) -> None:
        # Proxmox percent-decodes what it has stored, so a percent sign is kept out of its sight.
        comment = content and records.encode(content).replace("%", r"\u0025")
        try:
            self._api.write(method, "/pools", {"poolid": f"{PARENT}/{name}", "comment": comment}, self._guard)
        except Unclear:
            if self.list().get(name) != content:
                raise


def cordons_in(pools: Iterable[Json]) -> dict[str, list[Cordon]]:
    cordons = defaultdict(list)
    for name, content in sorted(records_in(pools).items()):
        if name.startswith("cordon-"):
            host, cordon = records.read_cordon(content, f"pool {PARENT}/{name}")
            cordons[host].append(cordon)
    return cordons
