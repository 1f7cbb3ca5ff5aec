"""Logins and privileges."""

from __future__ import annotations

import secrets
import time
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from email.message import Message
from urllib.parse import unquote

from lab import timing
from lab.proxmox.errors import ApiError
from lab.proxmox.model import Json

TICKET_SECONDS = 7200

_PRIVILEGES = {
    "Datastore": "Allocate AllocateSpace AllocateTemplate Audit",
    "Group": "Allocate",
    "Mapping": "Audit Modify Use",
    "Permissions": "Modify",
    "Pool": "Allocate Audit",
    "Realm": "Allocate AllocateUser",
    "SDN": "Allocate Audit Use",
    "Sys": "AccessNetwork Audit Console Incoming Modify PowerMgmt Syslog",
    "User": "Modify",
    "VM": "Allocate Audit Backup Clone Console Migrate Monitor PowerMgmt Snapshot Snapshot.Rollback",
    "VM.GuestAgent": "Audit FileRead FileSystemMgmt FileWrite Unrestricted",
    "VM.Config": "CDROM CPU Cloudinit Disk HWType Memory Network Options",
}
ALL_PRIVILEGES = frozenset(f"{area}.{name}" for area, names in _PRIVILEGES.items() for name in names.split())


@dataclass
class Caller:
    name: str
    acl: dict[str, frozenset[str]]

    @property
    def is_token(self) -> bool:
        return "!" in self.name

    def granted(self, path: str) -> frozenset[str]:
        """The privileges of the deepest entry at or above `path`."""
        while path not in self.acl and path != "/":
            path = path.rpartition("/")[0] or "/"
        return self.acl.get(path, frozenset())


@dataclass
class _Ticket:
    csrf: str
    issued: float


def _unauthorised(text: str) -> ApiError:
    return ApiError(text, 401, bare=True)


class Access:
    def __init__(self) -> None:
        # Not root@pam, so that root-only options are refused whichever way a client logs in.
        self.user = Caller("admin@pve", {"/": ALL_PRIVILEGES})
        self.password = f"lab-{secrets.token_hex(16)}"
        self.tokens: dict[str, Caller] = {}
        self.tickets: dict[str, _Ticket] = {}

    def add_token(self, name: str, acl: Mapping[str, Iterable[str]]) -> str:
        caller = Caller(name, {path.rstrip("/") or "/": frozenset(granted) for path, granted in acl.items()})
        if unknown := frozenset().union(*caller.acl.values()) - ALL_PRIVILEGES:
            raise ValueError(f"no such privileges: {sorted(unknown)}")
        token = f"{name}={uuid.uuid4()}"
        self.tokens[token] = caller
        return token

    def forget_path(self, path: str) -> None:
        for caller in self.tokens.values():
            caller.acl.pop(path, None)

    def log_in(self, user: str, password: str) -> Json:
        # A ticket that is still valid serves as a password, which is how clients renew one.
        if user != self.user.name or not (password == self.password or self._valid(password)):
            raise ApiError("authentication failure", 401)
        stamp = f"{int(time.time()):08X}"
        ticket = f"PVE:{user}:{stamp}::{secrets.token_hex(24)}+/=="
        self.tickets[ticket] = _Ticket(f"{stamp}:{secrets.token_hex(16)}", timing.now())
        return {"username": user, "ticket": ticket, "CSRFPreventionToken": self.tickets[ticket].csrf, "cap": {}}

    def identify(self, method: str, headers: Message) -> Caller:
        scheme, _, token = headers.get("Authorization", "").partition("=")
        if scheme == "PVEAPIToken":
            if token not in self.tokens:
                raise _unauthorised("Authentication failed!")
            return self.tokens[token]
        cookies = dict(part.strip().partition("=")[::2] for part in headers.get("Cookie", "").split(";"))
        if "PVEAuthCookie" not in cookies:
            raise _unauthorised("No ticket")
        ticket = self._valid(unquote(cookies["PVEAuthCookie"]))
        if ticket is None:
            raise _unauthorised("Authentication failed!")
        if method != "GET" and headers.get("CSRFPreventionToken") != ticket.csrf:
            raise _unauthorised("Permission denied - invalid csrf token")
        return self.user

    def _valid(self, text: str) -> _Ticket | None:
        ticket = self.tickets.get(text)
        return ticket if ticket and timing.now() - ticket.issued < TICKET_SECONDS else None
