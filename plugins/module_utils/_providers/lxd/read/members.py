"""The members of a cluster, with what each says of itself."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ...._engine.model import NO_NAMES, Names
from ...common.parallel import in_parallel
from ...interface import Json
from ..client import Api, path
from ..config import MIB
from ..replies import Refused
from ..server import Server

SCHEDULER = "scheduler.instance"
# What that key was before a cordon set it.
FORMER_SCHEDULER = "user.berth.scheduler"
UNSET = "unset"

_VOTERS = frozenset({"database", "database-voter", "database-leader"})
_DOWN = ("Offline", "Blocked")


@dataclass(frozen=True)
class Member:
    row: Json
    environment: Json = field(default_factory=dict)
    resources: Json | None = None  # None: it cannot be reached

    @property
    def name(self) -> str:
        return str(self.row["server_name"])

    @property
    def online(self) -> bool:
        return self.resources is not None

    @property
    def cpus(self) -> int:
        return int(self.resources["cpu"]["total"]) if self.resources else 0

    @property
    def memory(self) -> int:
        return int(self.resources["memory"]["total"]) // MIB if self.resources else 0

    @property
    def config(self) -> Mapping[str, str]:
        return self.row.get("config") or {}

    @property
    def roles(self) -> Names:
        return frozenset(self.row.get("roles") or ())

    @property
    def groups(self) -> Names:
        return frozenset(self.row.get("groups") or ())

    @property
    def votes(self) -> bool:
        return not self.roles.isdisjoint(_VOTERS)

    @property
    def architectures(self) -> Names:
        """Only the member itself lists those that it runs besides its own, such as i686."""
        return frozenset(self.environment.get("architectures") or ())

    @property
    def lacks_kvm(self) -> bool:
        return self.online and "qemu" not in self.environment.get("driver", "qemu")

    @property
    def address(self) -> str | None:
        return urlsplit(self.row.get("url") or "").hostname


def read_members(api: Api, server: Server) -> dict[str, Member]:
    """A dead member is listed as online for 20 s, and an evacuated one as evacuated for good. So each is asked."""

    def asked(row: Json) -> Member:
        target = server.target(row["server_name"])
        own = None if row["status"] in _DOWN else api.ask_member(target, "")
        return Member(row, own.get("environment") or {}, api.ask_member(target, "/resources")) if own else Member(row)

    if server.clustered:
        rows = api.rows("/cluster/members")
    else:
        rows = [{"server_name": server.environment["server_name"], "status": "Online", "url": api.login.urls[0]}]
    return {member.name: member for member in in_parallel(asked, rows)}


def free_space(api: Api, target: str | None, pool: str) -> int | None:
    """MiB, or None if the member cannot use the pool."""
    found = _if_there(api, target, path("storage-pools", pool, "resources"))
    return max(found["space"]["total"] - (found["space"].get("used") or 0), 0) // MIB if found else None


def interfaces(api: Api, target: str | None, wanted: Collection[str]) -> Names:
    """Those of these that the member has. A listing of networks shows only the interfaces of whoever is asked."""
    return NO_NAMES.union(name for name in wanted if _if_there(api, target, path("networks", name)))


def _if_there(api: Api, target: str | None, where: str) -> Json | None:
    try:
        found: Json | None = api.ask_member(target, where)
    except Refused as error:
        if error.code != "api_error":
            raise
        return None
    return found
