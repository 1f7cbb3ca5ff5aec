"""What a server is and can do, and whether the login may see all of it."""

from __future__ import annotations

from dataclasses import dataclass

from ..._engine.errors import BerthError
from ..._engine.model import Names
from ..interface import Json
from . import replies
from .client import Api

# All are in LXD 5.0, and in every Incus.
_NEEDED = ("instance_all_projects", "clustering_config", "clustering_groups", "metrics")
_SEE_EVERY_PROJECT = ("admin", "viewer", "project_manager", "can_view_projects")


@dataclass(frozen=True)
class Server:
    environment: Json
    extensions: Names
    config: Json
    user: str
    entitlements: Names | None  # on the server as a whole, for a login that has only some

    @property
    def clustered(self) -> bool:
        return bool(self.environment.get("server_clustered"))

    @property
    def product(self) -> str:
        return "Incus" if self.environment.get("server") == "incus" else "LXD"

    @property
    def command(self) -> str:
        return "incus" if self.product == "Incus" else "lxc"

    @property
    def moves_by_copying(self) -> bool:
        """Up to LXD 5.0.2, a move makes a twin, deletes the instance and renames the twin. Nothing moves live."""
        return "migration_vm_live" not in self.extensions

    def target(self, host: str) -> str | None:
        """A server that stands alone refuses to be named as a target."""
        return host if self.clustered else None


def read_server(api: Api) -> Server:
    reply = api.get("")
    if reply["auth"] != "trusted":
        raise replies.untrusted(api.login.urls[0])
    extensions = frozenset(reply["api_extensions"])
    if missing := [name for name in _NEEDED if name not in extensions]:
        raise BerthError(
            "unsupported_version",
            f"the server lacks the API extensions {', '.join(missing)}; Berth needs LXD 5.0, Incus 6.0 or later",
        )
    by_socket = reply.get("auth_user_method", "unix" if api.login.socket else "tls") == "unix"
    server = Server(
        environment=reply.get("environment") or {},
        extensions=extensions,
        config=reply.get("config") or {},
        user="the unix socket" if by_socket else "a client certificate",
        entitlements=_entitlements(api) if "access_management" in extensions and not by_socket else None,
    )
    if not (by_socket or _sees_every_project(server)):
        raise BerthError(
            "missing_privileges",
            "the login cannot see every project, so a member full of instances could look empty. Use a certificate "
            "that is not restricted, or an identity with `admin` on the server (`viewer` is enough for previews)",
        )
    return server


def _entitlements(api: Api) -> Names | None:
    identity = api.get("/auth/identities/current")
    if not identity.get("fine_grained"):
        return None
    permissions = identity.get("effective_permissions") or ()
    return frozenset(one.get("entitlement") for one in permissions if one.get("entity_type") == "server")


def _sees_every_project(server: Server) -> bool:
    """Listings leave out silently what a login may not see. But a restricted one is not shown the server's settings."""
    if server.entitlements is not None:
        return not server.entitlements.isdisjoint(_SEE_EVERY_PROJECT)
    return any(key.startswith(("core.", "cluster.")) for key in server.config)
