"""What a test does to a cluster behind Berth's back, and what it sees there, through the API alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from lab.lxd.client import Client

POOL = "local"
IMAGE = "tiny"
ROOT_DISK = {"type": "disk", "path": "/", "pool": POOL}


class Site:
    """The calls that the real cluster and the simulator share. Memory is in MiB, and a size of None is no limit."""

    api: Client

    def add_vm(
        self,
        name: str,
        host: str,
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
            "source": {"type": "image", "alias": IMAGE},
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
