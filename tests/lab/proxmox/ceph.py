"""Ceph's daemons, pools and health, as they follow the nodes."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from lab import timing
from lab.proxmox.crush import Bucket, Pool
from lab.proxmox.model import Json

if TYPE_CHECKING:
    from lab.proxmox.state import State

GROUPS = 128
OSDS_A_NODE = 2
MONITORS = 3
FLAGS = "pause noup nodown noout noin nobackfill norebalance norecover noscrub nodeep-scrub notieragent"


class Ceph:
    """At first, one pool keeps three copies on different nodes and needs two. Only a test marks an OSD out."""

    def __init__(self, cluster: State, nodes: list[str], recovery_seconds: float) -> None:
        self._cluster = cluster
        self.nodes = nodes  # those that have its packages
        self.recovery_seconds = recovery_seconds
        self.osds = dict(enumerate(node for node in nodes for _ in range(OSDS_A_NODE)))
        self.monitors = nodes[:MONITORS]
        # Standbys are of use only where the monitors outlive a node.
        self.managers = nodes[: MONITORS if len(nodes) >= MONITORS else 1]
        self.metadata_servers: list[str] = []
        self.ranks = 1  # how many of those CephFS needs, if there are any
        self.racks: dict[str, list[str]] = {}
        self.device_classes: dict[int, str] = {}  # any other OSD is an ssd
        self.bucket_names: dict[str, str] = {}  # of the nodes whose host bucket is not named after them
        self.pools: dict[str, Pool] = {}
        self.add_pool("vms", size=min(3, len(nodes)), min_size=min(2, len(nodes)))
        # Rows of the configuration database: `section`, `name`, `value` and perhaps `mask`.
        self.settings: list[Json] = []
        self.flags: set[str] = set()
        # What a test may order: daemons that stay down, OSDs whose data has gone to others, further checks with
        # their messages, those of them that are errors, and fixed counts.
        self.stopped: set[str] = set()
        self.out: set[str] = set()
        self.warnings: dict[str, str] = {}
        self.errors: set[str] = set()
        self.muted: set[str] = set()
        self.groups: dict[str, int] | None = None
        self._caught_up_at: dict[str, float] = {}
        self._was_down: set[str] = set()
        self._placed: tuple[str, dict[str, set[frozenset[str]]]] = ("", {})

    def add_pool(
        self,
        name: str,
        size: int = 3,
        min_size: int = 2,
        domain: str = "host",
        device_class: str = "",
        erasure: bool = False,
        steps: Collection[str] = (),
    ) -> None:
        """An erasure pool's size is k + m. `steps` make a rule of one's own. A pool of the same name is replaced."""
        take = f"take default class {device_class}" if device_class else "take default"
        choose = f"{'choose' if domain == 'osd' else 'chooseleaf'} {'indep' if erasure else 'firstn'} 0 type {domain}"
        self.pools[name] = Pool(name, size, min_size, tuple(steps or (take, choose, "emit")), erasure)

    # What is up

    def advance(self) -> None:
        down = self._osds_down() - self.out
        self._caught_up_at |= dict.fromkeys(self._was_down - down, timing.now() + self.recovery_seconds)
        self._was_down = down

    @property
    def clean(self) -> bool:
        return not self._behind()

    @property
    def quorum(self) -> list[str]:
        return self._running("mon", self.monitors)

    @property
    def has_quorum(self) -> bool:
        return len(self.quorum) * 2 > len(self.monitors)

    def failures(self) -> Iterator[str]:
        """What does not serve at this moment. A copy that is still recovering does not count."""
        if not self.has_quorum:
            yield "the monitors' quorum"
        if self.managers and not self._running("mgr", self.managers):
            yield "the managers"
        if self.metadata_servers and len(self._running("mds", self.metadata_servers)) < self.ranks:
            yield "I/O of CephFS"
        yield from (f"I/O of pool {name}" for name in self._pools_stopped_without(self._behind()))

    def objection_to_stopping(self, kind: str, name: str) -> str | None:
        left = [node for node in self.quorum if node != name]
        if kind == "mon" and len(left) * 2 <= len(self.monitors):
            return f"not enough monitors would be available ({','.join(left)}) after stopping mons [{name}]"
        if kind == "mds" and len(set(self._running("mds", self.metadata_servers)) - {name}) < self.ranks:
            return "insufficient standby MDS daemons to stop active gids"
        if kind == "osd" and self._pools_stopped_without(self._behind() | {f"osd.{int(name)}"}, f"osd.{name}"):
            return f"unsafe to stop osd(s) at this time ({GROUPS // 2} PGs are or would become offline)"
        return None

    def _runs(self, daemon: str, node: str) -> bool:
        return self._cluster.nodes[node].online and daemon not in self.stopped

    def _running(self, kind: str, nodes: list[str]) -> list[str]:
        return [node for node in nodes if self._runs(f"{kind}.{node}", node)]

    def _osds_down(self) -> set[str]:
        return {f"osd.{id}" for id, node in self.osds.items() if not self._runs(f"osd.{id}", node)}

    def _behind(self) -> set[str]:
        """The OSDs whose copies are missing or out of date."""
        recovering = {osd for osd, moment in self._caught_up_at.items() if timing.now() < moment}
        return (self._osds_down() | self._was_down | recovering) - self.out

    def _pools_stopped_without(self, osds: set[str], holding: str | None = None) -> list[str]:
        if not osds:
            return []
        layout = repr((self.osds, self.racks, self.device_classes, self.bucket_names, self.pools, sorted(self.out)))
        if layout != self._placed[0]:
            root = self._root()
            self._placed = layout, {name: pool.placements(root, self.out) for name, pool in self.pools.items()}
        return [
            name
            for name, groups in self._placed[1].items()
            if any(len(one - osds) < self.pools[name].min_size for one in groups if holding is None or holding in one)
        ]

    def _root(self) -> Bucket:
        hosts = {node: Bucket(self.bucket_names.get(node, node), "host") for node in self.nodes}
        for id, node in self.osds.items():
            hosts[node].children.append(Bucket(f"osd.{id}", "osd", device_class=self.device_classes.get(id, "ssd")))
        racks = [Bucket(name, "rack", [hosts.pop(node) for node in nodes]) for name, nodes in self.racks.items()]
        return Bucket("default", "root", [*racks, *hosts.values()])

    # What the API shows

    def status(self) -> Json:
        groups, checks = self._groups(), self._checks()
        osds, raised = len(self.osds), checks.keys() - self.muted
        return {
            "health": {
                "status": "HEALTH_ERR" if raised & self.errors else "HEALTH_WARN" if raised else "HEALTH_OK",
                "checks": {name: self._check(name, message) for name, message in checks.items()},
            },
            "quorum_names": self.quorum,
            "monmap": {"mons": [{"rank": rank, "name": name} for rank, name in enumerate(self.monitors)]},
            "osdmap": {
                "num_osds": osds,
                "num_up_osds": osds - len(self._osds_down()),
                "num_in_osds": osds - len(self.out),
            },
            "pgmap": {
                "num_pgs": GROUPS,
                "pgs_by_state": [{"state_name": name, "count": count} for name, count in groups.items()],
            },
        }

    def daemons(self, kind: str) -> list[Json]:
        """One that is down is listed all the same. The first that run are the active ones."""
        nodes = self.managers if kind == "mgr" else self.metadata_servers
        rows: Json = {node: {"name": node, "host": node, "state": "stopped"} for node in nodes}
        for rank, node in enumerate(self._running(kind, nodes)):
            if kind == "mgr":
                rows[node]["state"] = "standby" if rank else "active"
            elif rank < self.ranks:
                rows[node] |= {"state": "up:active", "rank": rank, "fs_name": "cephfs", "standby_replay": False}
            else:
                rows[node] |= {"state": "up:standby", "rank": -1, "standby_replay": False}
        return list(rows.values())

    def metadata(self) -> Json:
        texts = "back_addr front_addr ceph_release ceph_version ceph_version_short osd_data osd_objectstore"
        filler = {"mem_swap_kb": 0, "mem_total_kb": 0, **dict.fromkeys(texts.split(), "")}
        services = {"mon": self.monitors, "mgr": self.managers, "mds": self.metadata_servers}
        return {
            "node": {},
            "osd": [{**filler, "id": id, "hostname": node} for id, node in self.osds.items()],
            **{
                kind: {f"{node}@{node}": {**filler, "name": node, "hostname": node} for node in nodes}
                for kind, nodes in services.items()
            },
        }

    def tree(self) -> Json:
        down, root = self._osds_down(), self._root()
        ids = {one.name: -number for number, one in enumerate(root.walk(), 1)}

        def shown(one: Bucket, parent: Bucket) -> Json:
            row: Json = {"id": str(ids[one.name]), "name": one.name, "type": one.type}
            if one.type != "osd":
                return row | ({"children": [shown(child, one) for child in one.children]} if one.children else {})
            return row | {
                "id": one.name.removeprefix("osd."),
                "host": parent.name,
                "status": "down" if one.name in down else "up",
                "in": int(one.name not in self.out),
                "crush_weight": 1,
                "device_class": one.device_class,
            }

        return {"root": {"leaf": 0, "children": [shown(root, root)]}}

    def pool_rows(self) -> list[Json]:
        return [
            {
                "pool": number + 1,
                "pool_name": pool.name,
                "size": pool.size,
                "min_size": pool.min_size,
                "pg_num": GROUPS // len(self.pools),
                "crush_rule": number,
                "crush_rule_name": f"{pool.name}_rule",
                "type": "erasure" if pool.erasure else "replicated",
            }
            for number, pool in enumerate(self.pools.values())
        ]

    def crush_text(self) -> str:
        """Of the buckets it has only the root, since `tree` shows them all."""
        root = "root default {\n\tid -1\t\t# do not change unnecessarily\n\talg straw2\n\thash 0\t# rjenkins1\n}\n"
        rules = "".join(pool.rule_text(number) for number, pool in enumerate(self.pools.values()))
        return f"# begin crush map\n\n# buckets\n{root}\n# rules\n{rules}\n# end crush map\n"

    def _groups(self) -> dict[str, int]:
        if self.groups is not None:
            return self.groups
        if self.clean:
            return {"active+clean": GROUPS - 1, "active+clean+scrubbing+deep": 1}
        down = self._osds_down() - self.out
        state = "active+undersized+degraded" if down else "active+recovering+degraded"
        if self._pools_stopped_without(down):
            state = "undersized+degraded+peered"
        return {"active+clean": GROUPS // 2, state: GROUPS // 2}

    def _checks(self) -> dict[str, str]:
        down, absent = self._osds_down() - self.out, len(self.monitors) - len(self.quorum)
        hosts = [node for node in self.nodes if not self._cluster.nodes[node].online]
        servers = len(self._running("mds", self.metadata_servers))
        checks = {
            "MON_DOWN": absent and f"{absent}/{len(self.monitors)} mons down, quorum {','.join(self.quorum)}",
            "MGR_DOWN": self.managers and not self._running("mgr", self.managers) and "no active mgr",
            "MDS_INSUFFICIENT_STANDBY": servers <= self.ranks < len(self.metadata_servers)
            and "insufficient standby MDS daemons available",
            "OSDMAP_FLAGS": self.flags and f"{','.join(sorted(self.flags))} flag(s) set",
            "OSD_DOWN": down and f"{len(down)} osds down",
            "OSD_HOST_DOWN": down and hosts and f"{len(hosts)} host ({len(hosts) * OSDS_A_NODE} osds) down",
            "PG_DEGRADED": not self.clean and f"Degraded data redundancy: {GROUPS // 2} pgs degraded",
        }
        return {name: str(message) for name, message in checks.items() if message} | self.warnings

    def _check(self, name: str, message: str) -> Json:
        summary = {"message": message, "count": 1}
        severity = "HEALTH_ERR" if name in self.errors else "HEALTH_WARN"
        return {"severity": severity, "summary": summary, "detail": [], "muted": name in self.muted}
