"""A loopback HTTP server that starts, answers and stops in milliseconds. It knows nothing of any platform."""

from __future__ import annotations

import shutil
import socket
import socketserver
import ssl
import struct
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from os import PathLike
from typing import Any, Literal, Self

TICK_SECONDS = 0.005

CertificateFiles = tuple[str | PathLike[str], str | PathLike[str]]
Delivery = Literal["whole", "cut", "reset", "hang", "trickle"]


@dataclass(frozen=True)
class Incoming:
    method: str
    target: str
    headers: Message
    body: bytes
    # The client's certificate, in DER, if TLS asked for one. It is empty if none was shown.
    client: bytes | None = None


@dataclass(frozen=True)
class Reply:
    status: int
    reason: str
    body: bytes = b""
    content_type: str = "application/json;charset=UTF-8"
    headers: Mapping[str, str] = field(default_factory=dict)
    delivery: Delivery = "whole"

    def encode(self) -> bytes:
        headers = {"Content-Type": self.content_type, "Content-Length": len(self.body), **self.headers}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"HTTP/1.1 {self.status} {self.reason}\r\n{lines}\r\n".encode("latin-1", "replace") + self.body


class LoopbackServer:
    """Serves `answer` on a free port, or with `unix` on a socket, for the length of a `with` block.

    An exception inside the simulator is raised again when the block ends. Otherwise a client would take it for one
    more network fault, and a test of its retries could pass by accident.
    """

    tick_seconds: float | None = TICK_SECONDS

    def __init__(
        self, tls: CertificateFiles | None = None, client_issuer: str | None = None, unix: bool = False
    ) -> None:
        self.url = ""
        self.crashes: list[BaseException] = []
        self.asked_to_quit = threading.Event()
        self._tls = tls
        self._client_issuer = client_issuer
        self._unix = unix

    def answer(self, incoming: Incoming) -> Reply | None:
        """Return the reply, or None to close the connection without one."""
        raise NotImplementedError

    def tick(self) -> None:
        """Called every few milliseconds, so that things happen while no client is asking."""

    def __enter__(self) -> Self:
        if self._unix:
            # Not in TMPDIR, since a socket's path ends at 107 bytes.
            self._folder = tempfile.mkdtemp(prefix="lab-", dir="/tmp")
            self._listener = _Listener(self, f"{self._folder}/unix.socket")
            self.url = f"unix:{self._listener.server_address}"
        else:
            self._listener = _Listener(self, ("127.0.0.1", 0), self._tls, self._client_issuer)
            self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{self._listener.server_address[1]}"
        self._thread = threading.Thread(target=self._listener.serve, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.stop()
        self._thread.join()
        self._listener.server_close()
        if self._unix:
            shutil.rmtree(self._folder, ignore_errors=True)
        if self.crashes:
            raise RuntimeError("the lab itself failed") from self.crashes[0]


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(
        self, owner: LoopbackServer, address: Any, tls: CertificateFiles | None = None, client_issuer: str | None = None
    ) -> None:
        self.address_family = socket.AF_UNIX if isinstance(address, str) else socket.AF_INET
        self.asks_who = client_issuer is not None
        self.owner = owner
        self.connections: set[socket.socket] = set()
        self.timeout = owner.tick_seconds
        self.stopping = False
        self.context = None
        if tls:
            self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.context.load_cert_chain(*tls)
            if client_issuer:
                self.context.verify_mode = ssl.CERT_OPTIONAL
                self.context.load_verify_locations(client_issuer)
        super().__init__(address, _Handler)

    def serve(self) -> None:
        while not self.stopping:
            self.handle_request()
            self.service_actions()

    def stop(self) -> None:
        """A connection wakes the loop, which would otherwise end only at its next tick."""
        if not self.stopping:
            self.stopping = True
            with socket.socket(self.address_family) as caller:
                caller.connect(self.server_address)

    def server_bind(self) -> None:
        # HTTPServer's own version looks up the host name, which can take seconds.
        socketserver.TCPServer.server_bind(self)

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        if self.address_family == socket.AF_INET:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.context:
            # The first read shakes hands, in the connection's own thread, so a silent client blocks nobody.
            connection = self.context.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        self.connections.add(connection)
        return connection, address

    def close_request(self, request: Any) -> None:
        self.connections.discard(request)
        super().close_request(request)

    def service_actions(self) -> None:
        try:
            self.owner.tick()
        except Exception as error:
            self.owner.crashes.append(error)

    def handle_error(self, request: Any, client_address: Any) -> None:
        error = sys.exception()
        # A client may hang up or reject the certificate.
        if error and not isinstance(error, OSError):
            self.owner.crashes.append(error)

    def server_close(self) -> None:
        super().server_close()
        # A kept-alive connection would otherwise go on answering.
        for connection in list(self.connections):
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: _Listener

    def _serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        client = (self.connection.getpeercert(binary_form=True) or b"") if self.server.asks_who else None
        reply = self.server.owner.answer(Incoming(self.command, self.path, self.headers, body, client))
        # A chunked body is left unread, so that connection cannot be used again.
        if reply is None or "Transfer-Encoding" in self.headers:
            self.close_connection = True
        if reply is not None:
            self._deliver(reply)

    def _deliver(self, reply: Reply) -> None:
        """A reply that hangs or trickles does so until the client hangs up, or the server stops."""
        data = reply.encode()
        self.close_connection |= reply.delivery != "whole"
        match reply.delivery:
            case "whole":
                self.wfile.write(data)
            case "cut":
                self.wfile.write(data[: len(data) - (len(reply.body) + 1) // 2])
            case "reset":
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                self.connection.close()
            case "hang":
                self.rfile.read()
            case "trickle":
                self.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
                while True:
                    self.wfile.write(b" ")
                    time.sleep(10 * TICK_SECONDS)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: each simulator keeps its own list of requests."""
