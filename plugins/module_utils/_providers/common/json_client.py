"""One request to an API that answers in JSON. What a reply means, and what is sent again, is each provider's to say."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from ..._engine.errors import BerthError
from . import clock

with suppress(ImportError):  # each provider names the libraries that it misses
    import requests
    import urllib3

# What `Reply.json` gives for a body that is something else. None would be JSON's own null.
NOT_JSON: Any = object()


class NoAnswer(Exception):
    """A request that got no reply. Its text may quote the URL, so that is to be matched and never shown."""

    def __init__(self, error: Exception) -> None:
        super().__init__(str(error))
        self.kind = type(error).__name__
        self.certificate_fault = certificate_fault(error)
        self.wrong_pin = "Fingerprints did not match" in str(error)
        cause = getattr(error.args[0], "reason", None) if error.args else None
        # This class also stands for a refused connection and an unknown name.
        never_sent = isinstance(cause, urllib3.exceptions.ConnectTimeoutError)
        self.cannot_connect = str(cause).rpartition(": ")[2] if never_sent else None


class Refusal(BerthError):
    """The platform answered, and the answer was no."""

    def __init__(self, status: int, message: str, text: str, code: str | None = None) -> None:
        super().__init__(code or {401: "login_failed", 403: "missing_privileges"}.get(status, "api_error"), message)
        self.status = status
        self.text = text


@dataclass(frozen=True)
class Reply:
    response: requests.Response

    @property
    def status(self) -> int:
        return self.response.status_code

    @property
    def reason(self) -> str:
        return self.response.reason

    @property
    def text(self) -> str:
        return self.response.text

    @property
    def location(self) -> str:
        return self.response.headers.get("Location", "")

    @property
    def etag(self) -> str | None:
        return self.response.headers.get("ETag")

    @property
    def is_html(self) -> bool:
        return "html" in self.response.headers.get("Content-Type", "")

    @property
    def retry_after(self) -> float | None:
        return retry_after(self.response.headers)

    def json(self, object_hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
        try:
            return self.response.json(object_hook=object_hook)
        except (ValueError, RecursionError):
            return NOT_JSON


class JsonClient:
    """It follows no redirect, and a request's `timeout` also ends a reply that trickles."""

    def __init__(
        self,
        verify: bool | str,
        sign: Callable[[Any], Any] = lambda request: request,
        certificate: tuple[str, str] | None = None,
        pin: str | None = None,
        socket: str | None = None,
    ) -> None:
        """`pin` is the SHA-256 of the server's certificate, and takes the place of `verify`."""
        from .http_session import Session  # needs requests

        if verify is False:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        self._verify = False if pin else verify
        self._session = Session(pin, socket)
        self._session.cert = certificate
        # With an `auth` of its own, requests leaves our headers alone whatever ~/.netrc says.
        self._session.auth = sign

    def send(
        self,
        method: str,
        url: str,
        timeout: float,
        query: Mapping[str, Any] | None = None,
        form: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        body: Any = None,
    ) -> Reply:
        """`body` is sent as JSON. A value of None is left out, and so is an empty form, which some servers refuse."""
        data = {key: value for key, value in (form or {}).items() if value is not None} or None
        try:
            return Reply(
                self._session.request(
                    method,
                    url,
                    params=query,
                    data=data,
                    json=body,
                    headers=headers,
                    timeout=timeout,
                    verify=self._verify,
                )
            )
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise NoAnswer(error) from None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks to be left alone. It may give a number, or a date by its own clock."""
    text = headers.get("Retry-After", "").strip()
    if text.isdecimal():
        return float(text)
    then, now = parsedate_tz(text), parsedate_tz(headers.get("Date", ""))
    with suppress(ValueError, OverflowError):
        return max(mktime_tz(then) - (mktime_tz(now) if now else clock.wall()), 0) if then else None
    return None


def certificate_fault(error: Exception) -> str | None:
    if "CERTIFICATE_VERIFY_FAILED" not in str(error):
        return None
    return "".join(re.split(r"verify failed: | \(_ssl", str(error))[1:2]) or "no reason given"
