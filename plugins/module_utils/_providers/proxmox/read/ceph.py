"""The Ceph cluster that Proxmox manages on its own nodes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from ...._engine.errors import BerthError
from ...._engine.model import Names
from ...._engine.model.storage_cluster import Daemon, StorageCluster
from ...._engine.model.units import GIB, parse_mib
from ...interface import CephState, Json
from ..client import Api, in_parallel, path
from ..config import MIB, is_on
from ..privileges import Privileges
from ..replies import Refused
from .ceph_layout import NAME, CephLayout
from .crush import osds_in
from .listing import Listing

_NOT_INSTALLED = "binary not installed"
_NOT_SET_UP = "pveceph configuration not initialized"
_CONFIGURATION = "/etc/pve/ceph.conf"
_UNREADABLE = ("api_error", "unreachable", "unclear_reply", "missing_privileges")
# For each kind of daemon, the setting that bounds its memory and Ceph's default for that. A manager has none.
_MEMORY = {
    "osd": ("osd_memory_target", 4 * GIB),
    "mon": ("mon_memory_target", 2 * GIB),
    "mds": ("mds_cache_memory_limit", 4 * GIB),
    "mgr": (None, GIB),
}


def find_ceph(api: Api, privileges: Privileges, listing: Listing | None = None) -> ProxmoxCeph | None:
    """A node without Ceph's packages speaks only for itself, so the others are asked as well."""
    rows = listing.members if listing else api.get("/cluster/status")
    nodes = {str(row["name"]): row for row in rows if row["type"] == "node"}
    for node in sorted(nodes.values(), key=lambda row: (not is_on(row.get("local")), str(row["name"]))):
        if not is_on(node.get("online")) or (listing and not listing.nodes[node["name"]].online):
            continue
        try:
            status = api.get_if_offered(path("nodes", node["name"], "ceph", "status"))
        except Refused as error:
            if _never_set_up(error.text):
                return None
            if _NOT_INSTALLED not in error.text:
                raise
        else:
            return None if status is None else ProxmoxCeph(api, privileges, node, status, nodes)
    return None


def read_layout(api: Api, privileges: Privileges) -> StorageCluster | None:
    """A Ceph that cannot be asked is there all the same."""
    try:
        ceph = find_ceph(api, privileges)
    except BerthError as error:
        return _unknown(error)
    return ceph.layout() if ceph else None


def _unknown(error: BerthError) -> StorageCluster:
    if error.code not in _UNREADABLE:
        raise error
    return StorageCluster(NAME, unknown=str(error))


@contextmanager
def _in_a_known_form() -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        raise BerthError("api_error", f"Ceph's status is not in a form that Berth knows ({error!r})") from None


def _never_set_up(text: str) -> bool:
    """All nodes share the configuration. The same words can also name a missing folder, where Ceph does run."""
    return _NOT_SET_UP in text and (_CONFIGURATION in text or "missing" not in text)


class ProxmoxCeph:
    def __init__(self, api: Api, privileges: Privileges, node: Json, status: Json, nodes: Collection[str]) -> None:
        self._api = api
        self._privileges = privileges
        self._node = node
        self._status = status
        self._where = path("nodes", node["name"], "ceph")
        self._layout = CephLayout(api, self._where, nodes, status)

    def state(self) -> CephState:
        with _in_a_known_form():
            checks = {name: one for name, one in self._status["health"]["checks"].items() if not one.get("muted")}
            return CephState(
                self._placement_groups(),
                self._osds_down(),
                tuple(monitor for monitor in self._layout.monitors if not monitor.up),
                {name: check["summary"]["message"] for name, check in checks.items()},
                frozenset(name for name, check in checks.items() if check.get("severity") == "HEALTH_ERR"),
            )

    def layout(self) -> StorageCluster:
        try:
            with _in_a_known_form():
                return self._layout.whole
        except BerthError as error:
            return _unknown(error)

    def objections(self, hosts: Names) -> list[str]:
        """Ceph judges one daemon at a time, and no manager. Proxmox passes any error of Ceph's on as a no."""

        def ask(daemon: Daemon) -> str | None:
            service, _, id = daemon.name.partition(".")
            for _ in range(2):
                reply = self._api.get(f"{self._where}/cmd-safety", service=service, id=id, action="stop")
                if is_on(reply["safe"]):
                    return None
            return f"{daemon.name}: {reply.get('status', 'not safe')}"

        with _in_a_known_form():
            daemons = (*self._layout.monitors, *self._layout.metadata_servers, *self._layout.osds)
        return list(filter(None, in_parallel(ask, (one for one in daemons if one.up and one.host in hosts))))

    def memory_by_node(self) -> Counter[str]:
        """The MiB that each node's daemons are set up to take, whether or not they run."""
        tree, managers, servers, settings = in_parallel(
            self._api.get_if_offered, (f"{self._where}/{part}" for part in ("osd", "mgr", "mds", "cfg/db"))
        )
        # An OSD that is in several CRUSH trees is listed in each.
        osds = {osd["name"].removeprefix("osd."): osd.get("host") for osd in osds_in((tree or {}).get("root", {}))}
        daemons = [("osd", name, node) for name, node in osds.items()]
        daemons += [("mon", row["name"], row["name"]) for row in self._status.get("monmap", {}).get("mons", ())]
        for kind, rows in (("mgr", managers), ("mds", servers)):
            daemons += [(kind, row.get("name"), row.get("host")) for row in rows or ()]
        memory: Counter[str] = Counter()
        for kind, name, node in daemons:
            if node:
                memory[node] += _memory_of(kind, name, node, settings or [])
        return memory

    def authorize_noout(self) -> None:
        self._privileges.require_ceph_flags()
        if not is_on(self._node.get("local")):  # the calls for flags are not forwarded
            raise BerthError(
                "invalid_input",
                "api_url: the node that answers has no Ceph installed, so it cannot switch noout. "
                f"List only nodes that have, such as {self._node['name']}",
            )

    def noout(self) -> bool:
        return any(row["name"] == "noout" and is_on(row["value"]) for row in self._api.get("/cluster/ceph/flags"))

    def set_noout(self, on: bool, guard: Callable[[], None]) -> None:
        # The call for one flag has taken effect when it returns. The one for several starts a task.
        self._api.write("PUT", "/cluster/ceph/flags/noout", {"value": on}, guard)

    def _placement_groups(self) -> dict[str, int]:
        groups = self._status["pgmap"]
        counts = {row["state_name"]: row["count"] for row in groups.get("pgs_by_state", ())}
        if (unlisted := groups["num_pgs"] - sum(counts.values())) > 0:
            counts["unknown"] = counts.get("unknown", 0) + unlisted
        return counts

    def _osds_down(self) -> tuple[Daemon, ...]:
        osds = self._status["osdmap"].get("osdmap", self._status["osdmap"])
        count = osds["num_osds"] - osds["num_up_osds"]
        if not count:
            return ()
        down = [osd for osd in self._layout.osds if not osd.up]
        # The tree lacks an OSD that is in no bucket, and one that has come up since the status was read.
        return (*down, *[Daemon("an OSD", up=False)] * (count - len(down)))


def _memory_of(kind: str, name: str, node: str, settings: list[Json]) -> int:
    """An OSD outgrows its target during recovery, which is just when a node is out, so it gets a quarter more."""
    setting, default = _MEMORY[kind]
    rows = (row for row in settings if setting and row.get("name") == setting)
    values = {(row.get("section"), row.get("mask", "")): str(row.get("value")) for row in rows}
    places = ((f"{kind}.{name}", ""), (kind, f"host:{node}"), (kind, ""), ("global", ""))
    written = next((values[place] for place in places if place in values), "")
    target = (int(written) // MIB if written.isdigit() else parse_mib(written, "m")) or default
    return target * 5 // 4 if kind == "osd" else target
