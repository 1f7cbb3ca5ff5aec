"""One request to one node, logged in. Nothing here tries twice, except with a new ticket."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from ..._engine.errors import BerthError
from ..common import clock
from ..common.json_client import JsonClient, NoAnswer
from ..common.libraries import require
from ..common.redaction import Redactor
from . import replies
from .login import Login

_TICKET_RENEWAL = 3600  # a ticket lasts two hours
# While another node could be asked, a dead one must be given up before the lease runs out.
_PROMPT_SECONDS = 15
_PROMPT_PATHS = ("/pools", "/cluster/status", "/access/ticket")


class Wire:
    def __init__(self, login: Login) -> None:
        require("provider `proxmox`", "requests")
        self._login = login
        self._client = JsonClient(login.verify)
        self.redactor = Redactor()
        self.redactor.add(login.secret)
        self._ticket: dict[str, str] = {}
        self._ticket_time = 0.0
        self._ticket_lock = threading.Lock()

    def send(self, url: str, method: str, path: str, params: Mapping[str, object]) -> Any:
        if self._login.token:
            return self._send(url, method, path, params, {"Authorization": f"PVEAPIToken={self._login.token}"})
        headers = self._ticket_headers(url)
        try:
            return self._send(url, method, path, params, headers)
        except replies.Refused as error:
            if error.status != 401:
                raise
            return self._send(url, method, path, params, self._ticket_headers(url, expired=headers))

    def _ticket_headers(self, url: str, expired: dict[str, str] | None = None) -> dict[str, str]:
        with self._ticket_lock:
            if self._ticket in ({}, expired) or clock.now() - self._ticket_time > _TICKET_RENEWAL:
                credentials = {"username": self._login.user, "password": self._login.password}
                reply = self._send(url, "POST", "/access/ticket", credentials, {})
                if reply.get("NeedTFA") or "CSRFPreventionToken" not in reply:
                    raise BerthError("login_failed", f"{self._login.user} needs a second factor; use an API token")
                # A ticket starts with the user's name, which messages need.
                self.redactor.add(reply["ticket"].rpartition("::")[2], reply["CSRFPreventionToken"])
                cookie = f"PVEAuthCookie={quote(reply['ticket'], safe=':@=')}"
                self._ticket = {"Cookie": cookie, "CSRFPreventionToken": reply["CSRFPreventionToken"]}
                self._ticket_time = clock.now()
            return self._ticket

    def _send(self, url: str, method: str, path: str, params: Mapping[str, object], headers: Mapping[str, str]) -> Any:
        values = {key: str(int(v) if isinstance(v, bool) else v) for key, v in params.items() if v is not None}
        query, form = (None, values) if method in ("POST", "PUT") else (values, None)  # the others may have no body
        prompt = path in _PROMPT_PATHS and len(self._login.urls) > 1
        timeout = min(self._login.timeout, _PROMPT_SECONDS) if prompt else self._login.timeout
        try:
            reply = self._client.send(method, url + path, timeout, query, form, headers)
        except NoAnswer as error:
            raise replies.no_answer(url, f"{method} {path}", error) from None
        return replies.data(reply, f"{method} {path}", values, self.redactor.cleaned)
