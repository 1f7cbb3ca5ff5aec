"""A plain client of LXD's API, with which tests set up and look at the real daemon and the simulator alike."""

from __future__ import annotations

import http.client
import json
import socket
import ssl
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from typing import Any
from urllib.parse import urlencode, urlsplit

# Only a hang should reach this, however slow the machine.
PATIENCE = 300


class Refused(Exception):
    """LXD refused a request, or its operation failed."""


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Message
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)

    @property
    def metadata(self) -> Any:
        return self.json.get("metadata")

    @property
    def error(self) -> str:
        return self.json.get("error", "")


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: str) -> None:
        super().__init__("lxd")
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(PATIENCE)
        self.sock.connect(self._path)


class Client:
    """`url` is `unix:PATH` or https. Paths that do not start with a slash are below /1.0."""

    def __init__(self, url: str, certificate: tuple[str, str] | None = None) -> None:
        self.url = url
        self._certificate = certificate

    def _connect(self) -> http.client.HTTPConnection:
        if self.url.startswith("unix:"):
            return _UnixConnection(self.url.removeprefix("unix:"))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if self._certificate:
            context.load_cert_chain(*self._certificate)
        return http.client.HTTPSConnection(urlsplit(self.url).netloc, timeout=PATIENCE, context=context)

    def send(
        self, method: str, path: str, body: Any = None, headers: Mapping[str, str] | None = None, **query: object
    ) -> Answer:
        """Send one request, and return whatever comes back. `all_projects` in the query is sent with a hyphen."""
        target = path if path.startswith("/") else f"/1.0/{path}".rstrip("/")
        given = {name.replace("_", "-"): value for name, value in query.items() if value is not None}
        if body is not None and not isinstance(body, bytes):
            body, headers = json.dumps(body).encode(), {"Content-Type": "application/json", **(headers or {})}
        return self.exchange(method, f"{target}?{urlencode(given)}" if given else target, body or b"", headers or {})

    def exchange(self, method: str, target: str, body: bytes, headers: Mapping[str, str]) -> Answer:
        with closing(self._connect()) as connection:
            connection.request(method, target, body or None, dict(headers))
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def outcome(self, answer: Answer) -> str:
        """Wait for the operation that an answer started, if any. Return why it or the request failed, or ""."""
        if answer.status != 202:
            return answer.error
        waited = self.send("GET", f"{urlsplit(answer.json['operation']).path}/wait")
        return waited.error or waited.metadata["err"]

    def do(self, method: str, path: str, body: Any = None, **query: object) -> Any:
        """Send a request that has to succeed, wait for its operation, and return the answer's metadata."""
        answer = self.send(method, path, body, **query)
        if why := self.outcome(answer):
            raise Refused(f"{method} {path}: {why}")
        return answer.metadata

    def get(self, path: str, **query: object) -> Any:
        return self.do("GET", path, **query)
