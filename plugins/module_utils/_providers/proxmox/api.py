"""The HTTP client: login, several nodes, retries, and Proxmox's ways of saying no."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from urllib.parse import quote

from ..._engine.errors import BerthError
from ..failures import Unclear, Unreachable
from ..transport import cannot_connect, certificate_fault
from .login import Login

try:
    import requests
    import urllib3

    HAS_REQUESTS = True
except ImportError:
    HAS_REQUESTS = False

T = TypeVar("T")
R = TypeVar("R")
Json = dict[str, Any]

_PARALLEL_READS = 8
_RETRY_PAUSES = (0.2, 0.6)
_TICKET_RENEWAL = 3600  # a ticket lasts two hours
_NODE_DOWN = 595
_NOT_HANDLED = (429, _NODE_DOWN)
_OUTCOME_UNKNOWN = (502, 503, 504, 596, 597, 598, 599)


class Refused(BerthError):
    """Proxmox answered, and the answer was no. Only the text tells most reasons apart."""

    def __init__(self, status: int, request: str, text: str) -> None:
        code = {401: "login_failed", 403: "missing_privileges"}.get(status, "api_error")
        super().__init__("no_quorum" if "no quorum" in text else code, f"{request}: {status} {text}")
        self.status = status
        self.text = text


def path(*parts: object) -> str:
    """A path in which every part stays one part, whatever characters it holds."""
    return "/" + "/".join(quote(str(part), safe=":@!") for part in parts)


def in_parallel(read: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(_PARALLEL_READS) as pool:
        return list(pool.map(read, items))


class Api:
    def __init__(self, login: Login) -> None:
        if not HAS_REQUESTS:
            raise BerthError(
                "missing_library", "provider `proxmox` needs the Python library requests: pip install requests"
            )
        if login.verify is False:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        self.login = login
        self._urls = list(login.urls)
        self._session = requests.Session()
        # With an `auth` of its own, requests leaves our headers alone whatever ~/.netrc says.
        self._session.auth = lambda request: request
        self._ticket: dict[str, str] = {}
        self._ticket_time = 0.0
        self._ticket_lock = threading.Lock()

    def get(self, path: str, /, **params: object) -> Any:
        for pause in (*_RETRY_PAUSES, None):
            try:
                return self._authorized("GET", path, params)
            except Unreachable:
                if pause is None:
                    raise
                time.sleep(pause)
        return None

    def write(self, method: str, path: str, params: Mapping[str, object], guard: Callable[[], None] | None) -> Any:
        """Sends a write again only when Proxmox has said that a passing lock kept it out."""
        for pause in (*_RETRY_PAUSES, None):
            if guard:
                guard()
            try:
                return self._authorized(method, path, params)
            except Refused as error:
                if pause is None or not ("can't lock file" in error.text or "got lock request timeout" in error.text):
                    raise
                time.sleep(pause)
        return None

    def _authorized(self, method: str, path: str, params: Mapping[str, object]) -> Any:
        if self.login.token:
            return self._send(method, path, params, {"Authorization": f"PVEAPIToken={self.login.token}"})
        headers = self._ticket_headers()
        try:
            return self._send(method, path, params, headers)
        except Refused as error:
            if error.status != 401:
                raise
            return self._send(method, path, params, self._ticket_headers(expired=headers))

    def _ticket_headers(self, expired: dict[str, str] | None = None) -> dict[str, str]:
        with self._ticket_lock:
            if self._ticket in ({}, expired) or time.monotonic() - self._ticket_time > _TICKET_RENEWAL:
                credentials = {"username": self.login.user, "password": self.login.password}
                reply = self._send("POST", "/access/ticket", credentials, {}, harmless=True)
                if not reply or reply.get("NeedTFA"):
                    raise BerthError("login_failed", f"{self.login.user} needs a second factor; use an API token")
                cookie = f"PVEAuthCookie={quote(reply['ticket'], safe=':@=')}"
                self._ticket = {"Cookie": cookie, "CSRFPreventionToken": reply["CSRFPreventionToken"]}
                self._ticket_time = time.monotonic()
            return self._ticket

    def _send(
        self, method: str, path: str, params: Mapping[str, object], headers: Mapping[str, str], harmless: bool = False
    ) -> Any:
        """Tries each node in turn. A write goes to the next only if it cannot have reached the last."""
        harmless = harmless or method == "GET"
        values = {key: str(int(v) if isinstance(v, bool) else v) for key, v in params.items() if v is not None}
        in_body = method in ("POST", "PUT")  # Proxmox refuses a body on the others
        failures = []
        for url in list(self._urls):
            try:
                response = self._session.request(
                    method,
                    url + path,
                    params=None if in_body else values,
                    data=values if in_body else None,
                    headers=headers,
                    timeout=self.login.timeout,
                    verify=self.login.verify,
                    allow_redirects=False,
                )
            except requests.RequestException as error:
                failures.append(_failure(url, error, f"{method} {path}", harmless))
                self._urls = [other for other in self._urls if other != url] + [url]
            else:
                return _data(response, f"{method} {path}", harmless)
        raise Unreachable(f"{method} {path}: " + "; ".join(failures))


def _failure(url: str, error: Exception, request: str, harmless: bool) -> str:
    """Says what went wrong with one node, or raises where trying another would be wrong."""
    node = url.removesuffix("/api2/json")
    if reason := certificate_fault(error):
        raise _tls_error(node, reason)
    if reason := cannot_connect(error):
        return f"cannot connect to {node} ({reason})"
    text = f"no answer from {node} ({type(error).__name__})"
    if not harmless:
        raise Unclear(f"{request}: {text}")
    return text


def _tls_error(node: str, reason: str) -> BerthError:
    advice = "Set `ca_path` to a copy of /etc/pve/pve-root-ca.pem and use a name that the certificate lists"
    if "key usage" in reason:
        advice = "Python 3.13 refuses the CA of a cluster made before Proxmox 9.1. Use certificates from another CA"
    return BerthError(
        "tls_error",
        f"the certificate of {node} cannot be verified ({reason}). {advice}, or set `validate_certs: false`",
    )


def _data(response: requests.Response, request: str, harmless: bool) -> Any:
    try:
        body = response.json()
    except ValueError:
        body = None
    body = body if isinstance(body, dict) else {}
    status = response.status_code
    if status == 200 and "data" in body:
        return body["data"]
    text = " ".join(str(body.get("message") or response.reason).split())
    text += "".join(f" {key}: {str(value).strip()}" for key, value in sorted((body.get("errors") or {}).items()))
    if status == 200 or status in _OUTCOME_UNKNOWN:
        problem = f"{request}: " + ("the answer is not from Proxmox's API" if status == 200 else f"{status} {text}")
        raise Unreachable(problem) if harmless else Unclear(problem)
    if status in _NOT_HANDLED:
        raise Unreachable(f"{request}: {status} {text}")
    if 300 <= status < 400:
        text = f"redirects to {response.headers.get('Location')}, where credentials are not sent; correct `api_url`"
    if status == 401:
        text += "; check the token, or the user, realm and password"
    raise Refused(status, request, text)
