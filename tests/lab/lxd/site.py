"""What a test does to a cluster behind Berth's back, and what it sees there, through the API alone."""

from __future__ import annotations

import base64
import json
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from lab.faults import RequestFaults
from lab.lxd import certificates
from lab.lxd.client import Client
from lab.serving import Incoming, Reply

POOL = "local"
IMAGE = "tiny"
ROOT_DISK = {"type": "disk", "path": "/", "pool": POOL}
VM_IMAGE = "tiny-vm"


class Machine(NamedTuple):
    name: str
    cores: int
    memory: int


MEMBERS = (Machine("m1", 8, 16384), Machine("m2", 4, 8192), Machine("m3", 2, 4096))


class Request(NamedTuple):
    method: str
    target: str
    body: bytes
    # 0 if the connection was closed.
    status: int

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def json(self) -> Any:
        return json.loads(self.body or "null")


class Site:
    """The calls that the real cluster and the simulator share. Memory is in MiB, and a size of None is no limit."""

    api: Client
    server_cert: str
    lock: threading.RLock
    # These two concern the requests that come through a `Server`, and not those of `api`.
    faults: RequestFaults
    requests: list[Request]

    def handle(self, incoming: Incoming) -> Reply | None:
        raise NotImplementedError

    def tick(self) -> None:
        """Let the work go on that no request is waiting for."""

    @property
    def writes(self) -> list[Request]:
        return [request for request in self.requests if request.method != "GET"]

    @property
    def busy(self) -> bool:
        """Whether a task is running. Tokens are operations too, and stay Running for good."""
        projects = [project["name"] for project in self.api.get("projects", recursion=1)]
        listings = [self.api.get("operations", recursion=1, project=name) for name in projects]
        return any(one["class"] != "token" for found in listings for one in found.get("running", ()))

    def add_login(self, name: str = "berth", projects: Sequence[str] | None = None) -> dict[str, str]:
        """Trust a client certificate, restricted to `projects` if they are given, and return the files of a login."""
        own = certificates.client(name)
        limits = {"restricted": projects is not None, "projects": list(projects or ())}
        content = {"name": name, "type": "client", "certificate": base64.b64encode(own.der).decode()}
        self.api.do("POST", "certificates", content | limits)
        return {"client_cert": own.path, "client_key": own.key, "server_cert": self.server_cert}

    def add_vm(
        self,
        name: str,
        host: str | None,
        cores: int | str | None = 1,
        memory: int | str | None = 256,
        *,
        running: bool = True,
        project: str = "default",
        config: Mapping[str, str] | None = None,
        devices: Mapping[str, Mapping[str, str]] | None = None,
        profiles: Sequence[str] = ("default",),
        type: str = "container",
        ephemeral: bool = False,
    ) -> None:
        limits = {"limits.cpu": cores, "limits.memory": f"{memory}MiB" if isinstance(memory, int) else memory}
        instance = {
            "name": name,
            "type": type,
            "source": {"type": "image", "alias": IMAGE if type == "container" else VM_IMAGE},
            "config": {key: str(value) for key, value in limits.items() if value is not None} | dict(config or {}),
            "devices": devices or {},
            "profiles": list(profiles),
            "ephemeral": ephemeral,
        }
        self.api.do("POST", "instances", instance, target=host, project=project)
        if running:
            self.power(name, "start", project)

    def power(self, name: str, action: str, project: str = "default") -> None:
        self.api.do("PUT", f"instances/{name}/state", {"action": action, "force": True}, project=project)

    def add_project(self, name: str, config: Mapping[str, str] | None = None, description: str = "") -> None:
        """Unless `config` says otherwise, it shares the images and profiles of the default project."""
        features = {"features.images": "false", "features.profiles": "false", **(config or {})}
        self.api.do("POST", "projects", {"name": name, "config": features, "description": description})

    def add_profile(self, name: str, config: Mapping[str, str], project: str = "default") -> None:
        self.api.do("POST", "profiles", {"name": name, "config": config}, project=project)

    def edit_host(self, name: str, **changes: Any) -> None:
        """Replace a member's `config`, `groups` or `failure_domain`. Groups are made as needed."""
        known = {group["name"] for group in self.api.get("cluster/groups", recursion=1)}
        for group in sorted(set(changes.get("groups", ())) - known):
            self.api.do("POST", "cluster/groups", {"name": group})
        self.api.do("PUT", f"cluster/members/{name}", self.host(name) | changes)

    def host(self, name: str) -> dict[str, Any]:
        return self.api.get(f"cluster/members/{name}")

    def vm(self, name: str, project: str = "default") -> dict[str, Any]:
        return self.api.get(f"instances/{name}", project=project)

    def vms(self) -> list[dict[str, Any]]:
        return self.api.get("instances", recursion=1, all_projects="true")

    def where(self) -> dict[str, tuple[str, str]]:
        """Each instance's member and status. Outside the default project, its name is `project/name`."""
        return {
            f"{vm['project']}/{vm['name']}".removeprefix("default/"): (vm["location"], vm["status"])
            for vm in self.vms()
        }
