"""The HTTP client: signing, retries, and MAAS's ways of saying no."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from ..._engine.errors import BerthError
from ..failures import Unclear, Unreachable
from ..transport import cannot_connect, certificate_fault
from .login import Login

try:
    import requests
    import urllib3
    from requests_oauthlib import OAuth1

    HAS_LIBRARIES = True
except ImportError:
    HAS_LIBRARIES = False

Json = dict[str, Any]
Guard = Callable[[], None] | None

_RETRY_PAUSES = (0.2, 0.6, 2.0)
_LONGEST_RETRY_AFTER = 10
_LONGEST_TEXT = 500
_ADVICE = {
    401: "check the key, and that this machine's clock is within five minutes of MAAS's",
    403: "the machine may be locked, or the key may not be an administrator's",
}


class Refused(BerthError):
    """MAAS answered, and the answer was no."""

    def __init__(self, status: int, request: str, text: str, retry_after: int | None = None) -> None:
        code = {401: "login_failed", 403: "missing_privileges"}.get(status, "api_error")
        super().__init__(code, "; ".join(filter(None, [f"{request}: {status} {text}", _ADVICE.get(status)])))
        self.status = status
        self.text = text
        self.retry_after = retry_after

    @property
    def passing(self) -> bool:
        """MAAS did nothing, and may well agree next time. Two writes to one row can collide in its database."""
        return self.retry_after is not None or self.status == 429 or "could not serialize" in self.text


class Api:
    def __init__(self, login: Login) -> None:
        if not HAS_LIBRARIES:
            raise BerthError(
                "missing_library", "provider `maas` needs two Python libraries: pip install requests requests-oauthlib"
            )
        if login.verify is False:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        self._login = login
        self._session = requests.Session()
        consumer, token, secret = login.key
        # It signs each request as it is sent, so a retry has a nonce of its own.
        self._session.auth = OAuth1(consumer, "", token, secret, signature_method="PLAINTEXT")

    @cached_property
    def version(self) -> tuple[int, ...]:
        """Empty for a MAAS that runs from source."""
        return tuple(int(part) for part in re.findall(r"\d+", str(self.get("version/").get("version", "")))[:2])

    @property
    def allocates_safely(self) -> bool:
        """Asked for a machine that is no longer free, 3.2 composes another. There, deploy does the allocating."""
        return self.version != (3, 2)

    @cached_property
    def user(self) -> Json:
        found: Json = self.get("users/", op="whoami")
        return found

    def get(self, path: str, /, **params: object) -> Any:
        return self._patiently(lambda: self._send("GET", path, params, {}), Unreachable)

    def find(self, path: str) -> Json | None:
        try:
            found: Json = self.get(path)
        except Refused as error:
            if error.status != 404:
                raise
            return None
        return found

    def write(
        self, method: str, path: str, guard: Guard, op: str | None = None, /, repeatable: bool = False, **form: object
    ) -> Any:
        """After an unclear reply, only a write that does no harm twice is sent again."""

        def attempt() -> Any:
            if guard:
                guard()
            return self._send(method, path, {"op": op}, form)

        return self._patiently(attempt, *((Unreachable, Unclear) if repeatable else (Unreachable,)))

    def _patiently(self, attempt: Callable[[], Any], *harmless: type[BerthError]) -> Any:
        for pause in _RETRY_PAUSES:
            try:
                return attempt()
            except harmless:
                time.sleep(pause)
            except Refused as error:
                if not error.passing:
                    raise
                time.sleep(min(error.retry_after or pause, _LONGEST_RETRY_AFTER))
        return attempt()

    def _send(self, method: str, path: str, query: Mapping[str, Any], form: Mapping[str, Any]) -> Any:
        request = f"{method} {path}" + (f"?op={query['op']}" if query.get("op") else "")
        try:
            response = self._session.request(
                method,
                self._login.url + path,
                params=query,
                # Some versions refuse an empty body.
                data={key: value for key, value in form.items() if value is not None} or None,
                timeout=self._login.timeout,
                verify=self._login.verify,
                allow_redirects=False,
            )
        except requests.RequestException as error:
            raise self._no_answer(request, error) from None
        return _content(response, request, self._login.key)

    def _no_answer(self, request: str, error: Exception) -> BerthError:
        server = self._login.url.removesuffix("/api/2.0/")
        if reason := certificate_fault(error):
            advice = "Set `ca_path` to the certificate of its CA, or set `validate_certs: false`"
            return BerthError("tls_error", f"the certificate of {server} cannot be verified ({reason}). {advice}")
        if reason := cannot_connect(error):
            return Unreachable(f"{request}: cannot connect to {server} ({reason})")
        return _lost(request, f"no answer from {server} ({type(error).__name__})")


def _lost(request: str, problem: str) -> BerthError:
    return (Unreachable if request.startswith("GET") else Unclear)(f"{request}: {problem}")


def _content(response: requests.Response, request: str, key: Sequence[str]) -> Any:
    status, retry_after = response.status_code, response.headers.get("Retry-After", "")
    if status == 204:
        return None
    if status == 200:
        try:
            return response.json()
        except ValueError:
            raise _lost(request, "the answer is not from MAAS's API") from None
    text = _without_secrets(_text(response), key)[:_LONGEST_TEXT]
    if status == 410:
        raise BerthError(
            "unsupported_version",
            f"this MAAS has removed VM hosts, so there is nothing for Berth to place VMs on (410: {text}). "
            "Berth works with MAAS 3.2 to 3.8",
        )
    if 300 <= status < 400:
        text = f"redirects to {response.headers.get('Location')}, where the key is not sent; correct `api_url`"
    if retry_after.isdigit() and status in (409, 429):
        raise Refused(status, request, text, int(retry_after))
    # MAAS rolls its database back after a 5xx, and cannot roll back what a hypervisor has done.
    if status >= 500:
        raise _lost(request, f"{status} {text}")
    raise Refused(status, request, text)


def _text(response: requests.Response) -> str:
    """MAAS's errors are plain text, a JSON list, or JSON lists by field."""
    try:
        body = response.json()
    except ValueError:
        body = "" if "html" in response.headers.get("Content-Type", "") and "<" in response.text else response.text
    if isinstance(body, dict):
        body = [f"{key}: {' '.join(map(str, said)) if isinstance(said, list) else said}" for key, said in body.items()]
    text = " ".join(map(str, body)) if isinstance(body, list) else str(body)
    return " ".join(text.split()) or response.reason


def _without_secrets(text: str, key: Sequence[str]) -> str:
    """A 401 quotes the token, or the signature that was expected, which is the secret itself."""
    text = re.sub(r" ?Expected signature base string: [^\s'\"]*", "", text)
    return re.sub(rf"(?<![A-Za-z])({'|'.join(map(re.escape, key))})\b", "********", text)
