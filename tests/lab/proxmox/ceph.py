"""Ceph's health, as it follows the nodes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lab import timing
from lab.proxmox.model import Json

if TYPE_CHECKING:
    from lab.proxmox.state import State

GROUPS = 128
OSDS_A_NODE = 2
MONITORS = 3
FLAGS = "pause noup nodown noout noin nobackfill norebalance norecover noscrub nodeep-scrub notieragent"


class Ceph:
    """Pools keep three copies on different nodes and need two. An OSD is never marked out."""

    def __init__(self, cluster: State, nodes: list[str], recovery_seconds: float) -> None:
        self._cluster = cluster
        self.nodes = nodes  # those that have its packages
        self.recovery_seconds = recovery_seconds
        self.osds = dict(enumerate(node for node in nodes for _ in range(OSDS_A_NODE)))
        self.managers = nodes[:1]
        self.metadata_servers: list[str] = []
        # Rows of the configuration database: `section`, `name`, `value` and perhaps `mask`.
        self.settings: list[Json] = []
        self.flags: set[str] = set()
        # What a test may order: daemons that stay down, further checks with their messages, and fixed counts.
        self.stopped: set[str] = set()
        self.warnings: dict[str, str] = {}
        self.muted: set[str] = set()
        self.groups: dict[str, int] | None = None
        self._clean_at = 0.0

    def advance(self) -> None:
        if self._osds_down():
            self._clean_at = timing.now() + self.recovery_seconds

    @property
    def clean(self) -> bool:
        return not self._osds_down() and timing.now() >= self._clean_at

    @property
    def monitors(self) -> list[str]:
        return self.nodes[:MONITORS]

    @property
    def quorum(self) -> list[str]:
        return [node for node in self.monitors if self._runs(f"mon.{node}", node)]

    def status(self) -> Json:
        groups, checks = self._groups(), self._checks()
        osds = len(self.osds)
        return {
            "health": {
                "status": "HEALTH_WARN" if checks.keys() - self.muted else "HEALTH_OK",
                "checks": {name: self._check(name, message) for name, message in checks.items()},
            },
            "quorum_names": self.quorum,
            "monmap": {"mons": [{"rank": rank, "name": name} for rank, name in enumerate(self.monitors)]},
            "osdmap": {"num_osds": osds, "num_up_osds": osds - len(self._osds_down()), "num_in_osds": osds},
            "pgmap": {
                "num_pgs": GROUPS,
                "pgs_by_state": [{"state_name": name, "count": count} for name, count in groups.items()],
            },
        }

    def daemons(self, kind: str) -> list[Json]:
        """One that is down is listed all the same."""
        nodes = self.managers if kind == "mgr" else self.metadata_servers
        states = {node: "standby" if self._runs(f"{kind}.{node}", node) else "stopped" for node in nodes}
        return [{"name": node, "host": node, "state": state} for node, state in states.items()]

    def objection_to_stopping(self, kind: str, name: str) -> str | None:
        left = [node for node in self.quorum if node != name]
        if kind == "mon" and len(left) * 2 <= len(self.monitors):
            return f"not enough monitors would be available ({','.join(left)}) after stopping mons [{name}]"
        if kind == "osd" and len({self.osds[id] for id in (*self._osds_down(), int(name))}) > 1:
            return f"unsafe to stop osd(s) at this time ({GROUPS // 2} PGs are or would become offline)"
        return None

    def tree(self) -> Json:
        down = self._osds_down()

        def host(node: str) -> Json:
            osds = [
                {
                    "id": str(id),
                    "name": f"osd.{id}",
                    "type": "osd",
                    "host": node,
                    "status": "down" if id in down else "up",
                }
                for id, where in self.osds.items()
                if where == node
            ]
            return {"id": str(-2 - self.nodes.index(node)), "name": node, "type": "host", "children": osds}

        default = {"id": "-1", "name": "default", "type": "root", "children": [host(node) for node in self.nodes]}
        return {"root": {"leaf": 0, "children": [default]}}

    def _runs(self, daemon: str, node: str) -> bool:
        return self._cluster.nodes[node].online and daemon not in self.stopped

    def _osds_down(self) -> list[int]:
        return [id for id, node in self.osds.items() if not self._runs(f"osd.{id}", node)]

    def _groups(self) -> dict[str, int]:
        if self.groups is not None:
            return self.groups
        if self.clean:
            return {"active+clean": GROUPS - 1, "active+clean+scrubbing+deep": 1}
        hosts_hit = len({self.osds[id] for id in self._osds_down()})
        states = ("active+recovering+degraded", "active+undersized+degraded", "undersized+degraded+peered")
        return {"active+clean": GROUPS // 2, states[min(hosts_hit, 2)]: GROUPS // 2}

    def _checks(self) -> dict[str, str]:
        down, absent = self._osds_down(), len(self.monitors) - len(self.quorum)
        hosts = [node for node in self.nodes if not self._cluster.nodes[node].online]
        checks = {
            "MON_DOWN": absent and f"{absent}/{len(self.monitors)} mons down, quorum {','.join(self.quorum)}",
            "OSDMAP_FLAGS": self.flags and f"{','.join(sorted(self.flags))} flag(s) set",
            "OSD_DOWN": down and f"{len(down)} osds down",
            "OSD_HOST_DOWN": hosts and f"{len(hosts)} host ({len(hosts) * OSDS_A_NODE} osds) down",
            "PG_DEGRADED": not self.clean and f"Degraded data redundancy: {GROUPS // 2} pgs degraded",
        }
        return {name: str(message) for name, message in checks.items() if message} | self.warnings

    def _check(self, name: str, message: str) -> Json:
        summary = {"message": message, "count": 1}
        return {"severity": "HEALTH_WARN", "summary": summary, "detail": [], "muted": name in self.muted}
