"""A bare client for the lab's own tests. It shows a reply as it is, and retries nothing."""

from __future__ import annotations

import json
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlencode

from lab.proxmox.server import PREFIX, Server


@dataclass
class Answer:
    status: int
    reason: str
    body: Any

    @property
    def data(self) -> Any:
        assert self.status == 200, f"{self.status} {self.reason}: {self.body}"
        return self.body["data"]


class Client:
    def __init__(self, server: Server, token: str | None = None) -> None:
        self.server = server
        self.cluster = server.cluster
        self.headers = {"Authorization": f"PVEAPIToken={token or server.cluster.token}"}

    def raw(self, method: str, target: str, body: str | None = None, **headers: str) -> Answer:
        connection = HTTPConnection(self.server.url.removeprefix("http://"), timeout=10)
        try:
            connection.request(method, target, body, self.headers | headers)
            response = connection.getresponse()
            content = response.read()
        finally:
            connection.close()
        return Answer(response.status, response.reason, json.loads(content) if content else None)

    def send(self, method: str, path: str, /, **params: Any) -> Answer:
        if method in {"GET", "DELETE"}:
            return self.raw(method, f"{PREFIX}{path}?{urlencode(params)}")
        return self.raw(method, PREFIX + path, urlencode(params))

    def get(self, path: str, /, **params: Any) -> Any:
        return self.send("GET", path, **params).data

    def run(self, method: str, path: str, /, **params: Any) -> tuple[str, str]:
        """Start a task and let the cluster settle. Returns the exit status and the whole log."""
        return self.finish(self.send(method, path, **params).data)

    def finish(self, upid: str) -> tuple[str, str]:
        self.cluster.settle()
        task = f"/nodes/{upid.split(':')[1]}/tasks/{upid}"
        return self.get(f"{task}/status")["exitstatus"], "\n".join(row["t"] for row in self.get(f"{task}/log", limit=0))

    def row(self, resource_id: str) -> Any:
        return next(row for row in self.get("/cluster/resources") if row["id"] == resource_id)
