"""Asks nodes how they are. The cluster's own listings go on showing a node as it was before a reboot."""

from __future__ import annotations

from collections.abc import Iterator

from ...._engine.model import Names
from ...interface import Json, Pulse
from ..client import Api, in_parallel, is_quorate, path
from ..config import is_on


def read_pulses(api: Api, nodes: Names) -> dict[str, Pulse]:
    status, resources = in_parallel(api.get, ("/cluster/status", "/cluster/resources"))
    quorate = is_quorate(status)

    def pulse(node: str) -> tuple[str, Pulse]:
        uptime = int(api.get(path("nodes", node, "status"))["uptime"])
        lacks = [] if quorate else ["the cluster to have a quorum"]
        return node, Pulse(uptime, (*lacks, *_missing_storages(api, node, resources)))

    return dict(in_parallel(pulse, sorted(nodes)))


def _missing_storages(api: Api, node: str, resources: list[Json]) -> Iterator[str]:
    """A node answers before it has mounted its storages. One that no other node has is not worth waiting for."""
    rows = (row for row in resources if row["type"] == "storage" and row["node"] != node)
    working = {row["storage"] for row in rows if row.get("status") == "available"}
    for row in api.get(path("nodes", node, "storage")):
        holds_guests = not {"images", "rootdir"}.isdisjoint(str(row.get("content", "")).split(","))
        expected = holds_guests and is_on(row.get("shared")) and is_on(row.get("enabled", 1))
        if expected and row["storage"] in working and not is_on(row.get("active")):
            yield f"storage {row['storage']} to be active on {node}"
