"""Turns connection options, and the environment variables behind them, into settings for the API client."""

from __future__ import annotations

import hashlib
import re
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._engine.errors import InputError
from ..._engine.formats import fields
from ..common import login

UNIX = "unix:"

_FILES = ("client_cert", "client_key", "server_cert")
_ENVIRONMENT = {"api_url": ("LXD_URL",), **{key: (f"LXD_{key.upper()}",) for key in _FILES}}
_NOT_FOR_LXD = ("api_host", "api_port", "api_token", "api_user", "api_password", "api_token_id", "api_token_secret")
_FOR_TLS = (*_FILES, "ca_path", "validate_certs")
_URL_FORM = "members such as https://lxd1.example.com:8443, or a socket such as unix:/var/lib/incus/unix.socket"
_URL = re.compile(
    r"(?:https://)?(?P<host>\w[\w.-]{0,252}|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{1,5}))?(?:/(?:1\.0/?|ui(?:/\S*)?)?)?",
    re.IGNORECASE,
)
_PORT = 8443
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)


@dataclass(frozen=True)
class Login:
    urls: tuple[str, ...]  # of members, or one that starts with UNIX
    certificate: tuple[str, str] | None = None  # the files of the client's certificate and key
    pin: str | None = None  # the SHA-256 of the only certificate that the server may show
    verify: bool | str = True
    timeout: int = 120  # a listing with every instance's state takes seconds for each hundred

    @property
    def socket(self) -> str | None:
        return self.urls[0].removeprefix(UNIX) if self.urls[0].startswith(UNIX) else None


def read_login(options: Mapping[str, Any], environment: Mapping[str, str], locate: Callable[[str], str] = str) -> Login:
    given = login.given(options)
    unusable = (key for key in _NOT_FOR_LXD if key in given)
    login.refuse_unusable(unusable, "LXD takes `api_url` and, over https, `client_cert` and `client_key`")
    outvoted = ["server_cert"] if given.keys() & {"ca_path", "validate_certs"} else []
    values = login.merged(given, login.from_environment(_ENVIRONMENT, environment), outvoted)
    if "api_url" not in values:
        raise InputError(f"api_url: missing; give {_URL_FORM}, or set LXD_URL")
    urls, timeout = _urls(values["api_url"], locate), login.timeout(values, Login.timeout)
    if urls[0].startswith(UNIX):
        login.refuse_unusable((key for key in _FOR_TLS if key in given), "goes with https; a socket needs no login")
        return Login(urls, timeout=timeout)
    certificate, verify = _certificate(values, locate), login.trust(values, locate)
    if "server_cert" not in values:
        return Login(urls, certificate, verify=verify, timeout=timeout)
    if verify is not True:
        raise InputError("server_cert: says which certificate to trust, so leave out `ca_path` and `validate_certs`")
    return Login(urls, certificate, _pin(values, locate), timeout=timeout)


def _urls(value: object, locate: Callable[[str], str]) -> tuple[str, ...]:
    """A refusal never shows the value, which may hold a password."""
    joined = ",".join(map(str, value if isinstance(value, list | tuple) else [value]))
    written = [part.strip() for part in re.split(r"[,\n]", joined) if part.strip()]
    if len(written) == 1 and written[0].startswith(UNIX) and (path := re.sub(r"^unix:(//(?=/))?", "", written[0])):
        return (UNIX + locate(path),)
    found = [match for one in written if (match := _URL.fullmatch(one)) and 0 < int(match["port"] or 1) < 2**16]
    if not found or len(found) < len(written):
        raise InputError(f"api_url: not accepted; expected {_URL_FORM}")
    return tuple(dict.fromkeys(f"https://{one['host']}:{one['port'] or _PORT}" for one in found))


def _file(values: Mapping[str, Any], key: str, locate: Callable[[str], str]) -> tuple[str, str]:
    """Its path and its text. The value is not shown if it may be the key itself."""
    if "-----" in values[key]:
        raise InputError(f"{key}: expected the path of a file, and not its text")
    try:
        path = locate(values[key])
        return path, Path(path).read_text(encoding="ascii", errors="replace")
    except OSError as error:
        raise fields.refuse(values[key], key, f"the path of a PEM file ({error.strerror})") from None


def _certificate(values: Mapping[str, Any], locate: Callable[[str], str]) -> tuple[str, str]:
    if missing := [key for key in ("client_cert", "client_key") if key not in values]:
        raise InputError(
            *(f"{key}: missing; give a file that `lxc remote add` made, or set LXD_{key.upper()}" for key in missing)
        )
    files = _file(values, "client_cert", locate)[0], _file(values, "client_key", locate)[0]
    try:  # with a password of its own, OpenSSL does not ask the terminal for one
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(*files, password="")
    except ssl.SSLError:
        raise InputError("client_cert, client_key: expected a PEM certificate, and its key with no password") from None
    return files


def _pin(values: Mapping[str, Any], locate: Callable[[str], str]) -> str:
    """A cluster's certificate names only its first member, so it cannot be trusted as a CA."""
    found = _CERTIFICATE.search(_file(values, "server_cert", locate)[1])
    try:
        return hashlib.sha256(ssl.PEM_cert_to_DER_cert(found[0] if found else "")).hexdigest()
    except ValueError:
        raise fields.refuse(values["server_cert"], "server_cert", "a file with a PEM certificate") from None
