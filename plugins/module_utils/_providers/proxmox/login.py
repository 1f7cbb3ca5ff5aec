"""Turns connection options, and the environment variables behind them, into settings for the API client."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from ..._engine.errors import InputError
from ..._engine.formats import fields
from ..common import login

DEFAULT_PORT = 8006

# The variables that community.proxmox reads, and one for a whole token.
_ENVIRONMENT = {
    "api_url": ("PROXMOX_URL",),
    "api_host": ("PROXMOX_HOST",),
    "api_port": ("PROXMOX_PORT",),
    "api_user": ("PROXMOX_USER",),
    "api_password": ("PROXMOX_PASSWORD",),
    "api_token": ("PROXMOX_TOKEN",),
    "api_token_id": ("PROXMOX_TOKEN_ID",),
    "api_token_secret": ("PROXMOX_TOKEN_SECRET",),
    "validate_certs": ("PROXMOX_VALIDATE_CERTS",),
    "ca_path": ("PROXMOX_CA_PATH",),
    "api_timeout": ("PROXMOX_API_TIMEOUT",),
}
# Ways of saying one thing. When a task uses one of them, the environment's other ways must not outvote it.
_ALTERNATIVES = (
    (("api_url",), ("api_host",)),
    (("api_token",), ("api_token_id", "api_token_secret"), ("api_password",)),
)
_TOKEN = re.compile(r"(?P<user>[^\s:/]+?@[\w.-]+![\w.-]+)=[!-~]+", re.ASCII)
_HOST = re.compile(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|\[.+\]")


@dataclass(frozen=True)
class Login:
    urls: tuple[str, ...]
    user: str
    token: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    verify: bool | str = True
    timeout: int = 40  # a node gives up on another after 30 s, and its answer says more than a timeout here would

    @property
    def secret(self) -> str:
        return self.token.removeprefix(f"{self.user}=") if self.token else str(self.password)


def read_login(options: Mapping[str, Any], environment: Mapping[str, str], locate: Callable[[str], str] = str) -> Login:
    values = _with_fallbacks(login.given(options), environment)
    port = fields.integer(1, 65535)(values.get("api_port", DEFAULT_PORT), "api_port")
    source = "api_url" if "api_url" in values else "api_host"
    urls = _base_urls(values.get(source, []), port, source)
    if not urls:
        raise InputError("api_url: missing; give the address of a Proxmox node, or set PROXMOX_URL")
    token = _token(values)
    if not token and not ("api_user" in values and "api_password" in values):
        raise InputError("api_token: missing; give a token (user@realm!id=secret), or `api_user` and `api_password`")
    return Login(
        urls=urls,
        user=token["user"] if token else values["api_user"],
        token=token[0] if token else None,
        password=None if token else values["api_password"],
        verify=login.trust(values, locate),
        timeout=login.timeout(values, Login.timeout),
    )


def _with_fallbacks(given: Mapping[str, Any], environment: Mapping[str, str]) -> dict[str, Any]:
    outvoted: set[str] = set()
    for ways in _ALTERNATIVES:
        unused = [way for way in ways if given.keys().isdisjoint(way)]
        if len(unused) < len(ways):
            outvoted.update(key for way in unused for key in way)
    return login.merged(given, login.from_environment(_ENVIRONMENT, environment), outvoted)


def _base_urls(value: object, default_port: int, path: str) -> tuple[str, ...]:
    """Whatever might be a secret is refused or dropped first, since a message echoes the rest."""
    # Ansible has split the text at its commas, and a password may have had one.
    if "@" in str(value):
        raise InputError(f"{path}: a URL may not hold credentials; use `api_token`, or `api_user` and `api_password`")
    written = [re.sub(r"[?#][^,]*", "", one) if isinstance(one, str) else one for one in _as_list(value)]
    names = fields.items(fields.name)(written[0] if isinstance(value, str) else written, path)
    return tuple(dict.fromkeys(_base_url(name, default_port, path) for name in names))


def _as_list(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _base_url(written: str, default_port: int, path: str) -> str:
    try:
        parts = urlsplit(written if "://" in written else f"https://{_bracketed(written)}")
        port = parts.port or default_port
    except ValueError:
        parts = urlsplit("")
    host = _bracketed(parts.hostname or "")
    if parts.scheme not in ("http", "https") or not _HOST.fullmatch(host) or " " in written:
        raise fields.refuse(written, path, "a host name, or a URL such as https://pve1.example.com:8006")
    prefix = re.split(r"(?i)/api2", parts.path)[0].rstrip("/")
    return f"{parts.scheme}://{host}:{port}{prefix}/api2/json"


def _bracketed(host: str) -> str:
    try:
        return f"[{ipaddress.IPv6Address(host)}]"
    except ValueError:
        return host


def _token(values: Mapping[str, Any]) -> re.Match[str] | None:
    if "api_token" in values:
        token = str(values["api_token"]).strip().removeprefix("PVEAPIToken=")
    elif "api_token_id" in values or "api_token_secret" in values:
        name = str(values.get("api_token_id", ""))
        owner = "" if "!" in name else f"{values.get('api_user', '')}!"
        token = f"{owner}{name}={str(values.get('api_token_secret', '')).strip()}"
    else:
        return None
    if not (found := _TOKEN.fullmatch(token)):
        raise InputError(
            "api_token: expected user@realm!id=secret, whole or as `api_user`, `api_token_id` and `api_token_secret`"
        )
    return found
