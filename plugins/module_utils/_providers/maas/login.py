"""Turns connection options, and the environment variables behind them, into settings for the API client."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._engine.errors import InputError
from ..common import login

# As MAAS's Terraform provider and the collection maas.maas read them.
_URL_VARIABLES = ("MAAS_API_URL", "MAAS_HOST")
_KEY_VARIABLE = "MAAS_API_KEY"
_ENVIRONMENT = {"api_url": _URL_VARIABLES, "api_token": (_KEY_VARIABLE,)}
_KEY_PART_VARIABLES = ("MAAS_CUSTOMER_KEY", "MAAS_TOKEN_KEY", "MAAS_TOKEN_SECRET")

_NOT_FOR_MAAS = ("api_host", "api_port", "api_user", "api_password", "api_token_id", "api_token_secret")
_URL_FORM = "one URL, such as http://maas.example.com:5240/MAAS or https://maas.example.com:5443/MAAS"
_URL = re.compile(
    r"""(?:(?P<scheme>https?)://|(?!https?\b[:/]))
    (?P<server>(?:(?:\w[\w-]{0,62}\.)*\w[\w-]{0,62}\.?|\[[0-9a-f:.]+(?:%\w+)?\])(?::(?P<port>[0-9]{1,5}))?)
    (?P<path>(?:/[^\s,?\#]*)?)(?:[?\#]\S*)?""",
    re.IGNORECASE | re.VERBOSE,
)
# Where a proxy's prefix ends, and the path of the API or of a page of the web interface begins.
_OWN_PATH = re.compile(r"/MAAS/(?!MAAS/)|/api/")


@dataclass(frozen=True)
class Login:
    url: str  # of the API, with its final slash
    key: tuple[str, ...] = field(repr=False)  # consumer key, token key, token secret
    verify: bool | str = True
    timeout: int = 150  # MAAS gives up on a hypervisor after 120 s, and its answer says more than a timeout here would


def read_login(options: Mapping[str, Any], environment: Mapping[str, str], locate: Callable[[str], str] = str) -> Login:
    given = login.given(options)
    unusable = (key for key in _NOT_FOR_MAAS if key in given)
    login.refuse_unusable(unusable, "MAAS takes only `api_url`, and an API key in `api_token`")
    values = login.merged(given, login.from_environment(_ENVIRONMENT, environment))
    if "api_url" not in values:
        raise InputError(f"api_url: missing; give {_URL_FORM}, or set {_URL_VARIABLES[0]}")
    return Login(
        url=_api_url(values["api_url"]),
        key=_key(values.get("api_token"), environment),
        verify=login.trust(values, locate),
        timeout=login.timeout(values, Login.timeout),
    )


def _api_url(value: object) -> str:
    """Without a scheme it is https, since over http the key's secret travels in clear.

    A refusal never shows the value, which may hold a password or be the key.
    """
    written = ",".join(map(str, value if isinstance(value, list | tuple) else [value])).strip(", \t\r\n")
    if "@" in written:
        raise InputError("api_url: a URL may not hold credentials; give the API key in `api_token`")
    if (found := _URL.fullmatch(written)) is None or not 0 < int(found["port"] or 1) < 2**16:
        raise InputError(f"api_url: not accepted; expected {_URL_FORM}")
    prefix = _OWN_PATH.split(found["path"].rstrip("/") + "/")[0].rstrip("/")
    return f"{(found['scheme'] or 'https').lower()}://{found['server']}{prefix}/MAAS/api/2.0/"


def _key(token: str | None, environment: Mapping[str, str]) -> tuple[str, ...]:
    written = token or ":".join(environment.get(n, "") for n in _KEY_PART_VARIABLES)
    parts = tuple(written.strip().split(":"))
    if not any(parts):
        raise InputError(f"api_token: missing; give an administrator's API key, or set {_KEY_VARIABLE}")
    if len(parts) != 3 or not all(part.isascii() and part.isprintable() and part.split() == [part] for part in parts):
        raise InputError("api_token: expected a MAAS API key, which is three parts joined by colons")
    return parts
