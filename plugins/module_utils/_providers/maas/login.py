"""Turns connection options, and the environment variables behind them, into settings for the API client."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from ..._engine.errors import InputError
from ..._engine.inputs import fields
from ..transport import trust

# As MAAS's Terraform provider and the collection maas.maas read them.
_URL_VARIABLES = ("MAAS_API_URL", "MAAS_HOST")
_KEY_VARIABLE = "MAAS_API_KEY"
_KEY_PART_VARIABLES = ("MAAS_CUSTOMER_KEY", "MAAS_TOKEN_KEY", "MAAS_TOKEN_SECRET")

_NOT_FOR_MAAS = ("api_host", "api_port", "api_user", "api_password", "api_token_id", "api_token_secret")
_URL_FORM = "one URL, such as http://maas.example.com:5240/MAAS or https://maas.example.com:5443/MAAS"


@dataclass(frozen=True)
class Login:
    url: str  # of the API, with its final slash
    key: tuple[str, ...] = field(repr=False)  # consumer key, token key, token secret
    verify: bool | str = True
    timeout: int = 150  # MAAS gives up on a hypervisor after 120 s, and its answer says more than a timeout here would


def read_login(options: Mapping[str, Any], environment: Mapping[str, str], locate: Callable[[str], str] = str) -> Login:
    given = {key: value for key, value in options.items() if value not in (None, "", [])}
    if unusable := [key for key in _NOT_FOR_MAAS if key in given]:
        raise InputError(*(f"{key}: MAAS takes only `api_url`, and an API key in `api_token`" for key in unusable))
    url = given.get("api_url") or next(filter(None, map(environment.get, _URL_VARIABLES)), None)
    if not url:
        raise InputError(f"api_url: missing; give {_URL_FORM}, or set {_URL_VARIABLES[0]}")
    return Login(
        url=_api_url(url),
        key=_key(given.get("api_token"), environment),
        verify=trust(given, locate),
        timeout=fields.integer(1, 3600)(given.get("api_timeout", Login.timeout), "api_timeout"),
    )


def _api_url(value: object) -> str:
    """The scheme is never guessed, since over http the key's secret travels in clear."""
    if "@" in str(value):  # not echoed, since it may hold a password
        raise InputError("api_url: a URL may not hold credentials; give the API key in `api_token`")
    urls = fields.items(fields.name)(value, "api_url")
    try:
        parts = urlsplit(urls[0] if len(urls) == 1 else "")
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in urls[0]
    except ValueError:
        usable = False
    if not usable:
        raise fields.refuse(", ".join(urls), "api_url", _URL_FORM)
    prefix = (parts.path + "/").partition("/api/")[0].partition("/MAAS/r/")[0].rstrip("/").removesuffix("/MAAS")
    return f"{parts.scheme}://{parts.netloc}{prefix}/MAAS/api/2.0/"


def _key(token: str | None, environment: Mapping[str, str]) -> tuple[str, ...]:
    written = token or environment.get(_KEY_VARIABLE) or ":".join(environment.get(n, "") for n in _KEY_PART_VARIABLES)
    parts = tuple(written.strip().split(":"))
    if not any(parts):
        raise InputError(f"api_token: missing; give an administrator's API key, or set {_KEY_VARIABLE}")
    if len(parts) != 3 or not all(part.isascii() and part.isprintable() and part.split() == [part] for part in parts):
        raise InputError("api_token: expected a MAAS API key, which is three parts joined by colons")
    return parts
