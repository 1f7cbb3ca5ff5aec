"""A requests session that follows no redirect, and that does not read one reply for ever.

It can also pin the server's certificate, or go through a unix socket.
"""

from __future__ import annotations

import http.client
import io
import socket
import time
from functools import cache
from typing import Any

try:
    from requests import Response
    from requests import Session as PlainSession
    from requests.adapters import HTTPAdapter
    from urllib3.exceptions import NewConnectionError
except ImportError:  # Ansible wants every file to load without it. Each provider names the libraries that it misses.
    PlainSession = HTTPAdapter = object  # type: ignore[assignment,misc]

_LARGEST_REPLY = 2**30


class Session(PlainSession):
    """To requests, `timeout` is the longest silence. Here it also bounds the whole reply, however that trickles."""

    def __init__(self, pin: str | None = None, unix_socket: str | None = None) -> None:
        super().__init__()
        self.trust_env = unix_socket is None  # no proxy leads there
        for scheme in ("http://", "https://"):
            self.mount(scheme, _Adapter(pin, unix_socket))

    def get_redirect_target(self, resp: Response) -> None:
        """Credentials go only where the user sent them."""


class _Adapter(HTTPAdapter):
    def __init__(self, pin: str | None, unix_socket: str | None) -> None:
        super().__init__()
        self._pin = pin
        self._unix_socket = unix_socket

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        # The one hook to which every version of requests hands the pool, with a proxy or without.
        conn.ConnectionCls = _bounded(type(conn).ConnectionCls, self._unix_socket)
        if self._pin:
            conn.assert_fingerprint = self._pin
        super().cert_verify(conn, url, verify, cert)  # type: ignore[no-untyped-call]


@cache
def _bounded(connection: type, unix_socket: str | None) -> type:
    through_socket = {"_new_conn": lambda self: _connected(self, unix_socket)} if unix_socket else {}
    return type(connection.__name__, (connection,), {"response_class": _Response, **through_socket})


def _connected(connection: Any, path: str) -> socket.socket:
    opened = socket.socket(socket.AF_UNIX)
    try:
        opened.settimeout(connection.timeout)
        opened.connect(path)
    except OSError as error:
        opened.close()
        raise NewConnectionError(connection, str(error)) from None
    return opened


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp = io.BufferedReader(_Reader(self.fp.detach(), sock.gettimeout() or float("inf")))


class _Reader(io.RawIOBase):
    def __init__(self, raw: io.RawIOBase, seconds: float) -> None:
        self._raw = raw
        # Real time, and not the clock's, like the timeout of the socket beneath it.
        self._deadline = time.monotonic() + seconds
        self._size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        if time.monotonic() > self._deadline or self._size > _LARGEST_REPLY:
            raise TimeoutError("the reply does not end")
        count = self._raw.readinto(buffer)
        self._size += count or 0
        return count

    def close(self) -> None:
        self._raw.close()
        super().close()
