"""A port on the machine's loopback that leads to one address inside the namespaces, so that TLS reaches the daemon."""

from __future__ import annotations

import ctypes
import select
import socket
import socketserver
import threading
from contextlib import suppress
from pathlib import Path

CLONE_NEWNET = 0x40000000


class Tunnel(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, namespace: Path, address: tuple[str, int]) -> None:
        super().__init__(("127.0.0.1", 0), _Pump)
        self.namespace = namespace
        self.address = address
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Pump(socketserver.BaseRequestHandler):
    server: Tunnel

    def handle(self) -> None:
        # Only this thread enters the namespace, and it ends with the connection.
        with self.server.namespace.open() as namespace:
            if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
                raise OSError(ctypes.get_errno(), "cannot enter the cluster's network")
        with suppress(OSError), socket.create_connection(self.server.address) as inside:
            other = {inside: self.request, self.request: inside}
            while True:
                for end in select.select(list(other), [], [])[0]:
                    if not (data := end.recv(65536)):
                        return
                    other[end].sendall(data)
