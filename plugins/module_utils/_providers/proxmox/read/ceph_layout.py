"""Ceph's daemons with their nodes, and what its monitors, managers, file systems and pools need of them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property

from ...._engine.errors import BerthError
from ...._engine.model.storage_cluster import Daemon, DataPool, Service, StorageCluster
from ...interface import Json
from ..client import Api, in_parallel
from ..config import is_on
from .crush import domains_of, osds_in, rules_in

NAME = "Ceph"


class CephLayout:
    """Each part is fetched when it is first needed. `where` is the path of a node's calls for Ceph."""

    def __init__(self, api: Api, where: str, nodes: Collection[str], status: Json) -> None:
        self._api, self._where, self._nodes, self._status = api, where, nodes, status

    @cached_property
    def whole(self) -> StorageCluster:
        rows, crush = in_parallel(self._api.get, (f"{self._where}/pool", f"{self._where}/crush"))
        needs = [
            ("monitors", len(self.monitors) // 2 + 1, self.monitors),
            ("managers", 1, self.managers),
            ("metadata servers", self._ranks, self.metadata_servers),
        ]
        return StorageCluster(
            NAME,
            (*self.monitors, *self.managers, *self.metadata_servers, *self.osds),
            tuple(Service(kind, least, frozenset(one.name for one in all_)) for kind, least, all_ in needs if all_),
            tuple(self._pools(rows, rules_in(crush))),
        )

    @cached_property
    def monitors(self) -> list[Daemon]:
        """Proxmox names a monitor after its node. Its first releases gave them numbers."""
        names = sorted(str(monitor["name"]) for monitor in self._status["monmap"]["mons"])
        quorum = set(map(str, self._status["quorum_names"]))
        return [Daemon(f"mon.{name}", self._node_of(f"mon.{name}", name), name in quorum) for name in names]

    @cached_property
    def managers(self) -> list[Daemon]:
        rows = self._api.get(f"{self._where}/mgr")
        return self._listed("mgr", rows, ("active", "standby"))

    @cached_property
    def metadata_servers(self) -> list[Daemon]:
        return self._listed("mds", self._servers, ("up:",))

    @cached_property
    def osds(self) -> list[Daemon]:
        """An OSD that is in several CRUSH trees is listed in each. A host's bucket may have any name."""
        rows = {osd["name"]: osd for osd in sorted(osds_in(self._tree), key=lambda osd: int(osd["id"]))}
        return [Daemon(name, self._node_of(name, osd.get("host")), osd["status"] == "up") for name, osd in rows.items()]

    def _listed(self, kind: str, rows: list[Json], running: tuple[str, ...]) -> list[Daemon]:
        named = ((f"{kind}.{row['name']}", row) for row in sorted(rows, key=lambda row: str(row["name"])))
        return [
            Daemon(name, self._node_of(name, row.get("host")), str(row.get("state")).startswith(running))
            for name, row in named
        ]

    @property
    def _ranks(self) -> int:
        """A standby that replays a rank's journal is listed with that rank."""
        return len({(row.get("fs_name"), int(row["rank"])) for row in self._servers if int(row.get("rank", -1)) >= 0})

    def _pools(self, rows: list[Json], rules: dict[int, list[str]]) -> Iterator[DataPool]:
        states = (row["state_name"].split("+") for row in self._status["pgmap"].get("pgs_by_state", ()))
        settled = all("clean" in words and "remapped" not in words for words in states)

        def holds_data(osd: Json) -> bool:
            """One that is out, or has no weight, is rid of its data only once nothing is on the move."""
            return not settled or (is_on(osd.get("in", 1)) and float(osd.get("crush_weight", 1)) > 0)

        for row in sorted(rows, key=lambda row: str(row["pool_name"])):
            name, size = str(row["pool_name"]), int(row["size"])
            if not (domains := domains_of(rules.get(int(row["crush_rule"]), ()), size, self._tree, holds_data)):
                raise BerthError("api_error", f"the CRUSH rule of pool {name} leads to no OSD")
            yield DataPool(name, size, int(row["min_size"]), domains)

    def _node_of(self, daemon: str, hint: object) -> str | None:
        """None for a daemon on a machine outside the cluster, and for one that has never run."""
        if str(hint) in self._nodes:
            return str(hint)
        hostname = self._hostnames.get(daemon, "").partition(".")[0]
        return hostname if hostname in self._nodes else None

    @cached_property
    def _hostnames(self) -> dict[str, str]:
        metadata = self._api.get("/cluster/ceph/metadata")
        found = {f"osd.{row['id']}": str(row.get("hostname")) for row in metadata["osd"]}
        for kind in ("mon", "mgr", "mds"):
            pairs = (key.partition("@") for key in metadata.get(kind, ()))
            found |= {f"{kind}.{name}": host for name, _, host in pairs}
        return found

    @cached_property
    def _servers(self) -> list[Json]:
        return list(self._api.get(f"{self._where}/mds"))

    @cached_property
    def _tree(self) -> Json:
        return dict(self._api.get(f"{self._where}/osd")["root"])
