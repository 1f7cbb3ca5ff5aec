"""The simulator's state, and the questions that its parts ask of it."""

from __future__ import annotations

import math
import threading
from itertools import count

from lab import timing
from lab.lxd import config
from lab.lxd.errors import ApiError, missing, unreachable
from lab.lxd.faults import Faults
from lab.lxd.flavours import FLAVOURS
from lab.lxd.model import Config, Devices, Identity, Instance, Member, Pool, Profile, Project
from lab.lxd.operations import Operation

FEATURES = ("images", "profiles", "storage.volumes")


class State:
    def __init__(self, flavour: str = "5.21", clustered: bool = True, stage_seconds: float = 0.002) -> None:
        self.flavour = FLAVOURS[flavour]
        self.clustered = clustered
        self.stage_seconds = stage_seconds
        self.lock = threading.RLock()
        self.faults = Faults()
        self.config: Config = {"core.https_address": "m1.lab.invalid:8443"}
        self.members: dict[str, Member] = {}
        self.groups = {"default": "Default cluster group"}
        self.pools: dict[str, Pool] = {}
        features = {f"features.{feature}": "true" for feature in (*FEATURES, "networks")}
        self.projects = {"default": Project(features, "Default LXD project", {"default": Profile()})}
        self.instances: dict[tuple[str, str], Instance] = {}
        self.identities: dict[str, Identity] = {}
        self.operations: dict[str, Operation] = {}
        self.serials = count(1)
        self._counted_until = timing.now()

    def instance(self, name: str, project: str = "default") -> Instance:
        if (project, name) not in self.instances:
            raise missing("Instance")
        return self.instances[project, name]

    def member(self, name: str) -> Member:
        if name not in self.members:
            raise missing("Cluster member")
        return self.members[name]

    def reach(self, name: str) -> Member:
        if self.member(name).dead:
            raise unreachable()
        return self.members[name]

    @property
    def front(self) -> Member:
        """The member that clients talk to: the first that lives."""
        return min(self.members.values(), key=lambda member: member.dead)

    @property
    def has_quorum(self) -> bool:
        voters = [member for member in self.members.values() if member.votes]
        return 2 * sum(not member.dead for member in voters) > len(voters)

    def project(self, name: str) -> Project:
        if name not in self.projects:
            raise ApiError(f'Failed loading project "{name}": Project not found', 404)
        return self.projects[name]

    def owner(self, project: str, feature: str) -> str:
        """The project whose profiles, images or networks this one uses."""
        return project if config.is_true(self.project(project).config.get(f"features.{feature}")) else "default"

    def profiles(self, project: str) -> dict[str, Profile]:
        return self.projects[self.owner(project, "profiles")].profiles

    def expanded_config(self, instance: Instance) -> Config:
        layers = [*(self.profiles(instance.project)[name].config for name in instance.profiles), instance.config]
        return {key: value for layer in layers for key, value in layer.items()}

    def expanded_devices(self, instance: Instance) -> Devices:
        layers = [*(self.profiles(instance.project)[name].devices for name in instance.profiles), instance.devices]
        return {name: device for layer in layers for name, device in layer.items()}

    def pool_of(self, instance: Instance) -> Pool:
        return self.pools[config.root_disk(self.expanded_devices(instance))["pool"]]

    def memory_of(self, instance: Instance) -> int | None:
        return config.memory(self.expanded_config(instance), instance.is_vm, self.members[instance.location].memory)

    def instances_on(self, member: str) -> list[Instance]:
        return [instance for instance in self.instances.values() if instance.location == member]

    def location_of(self, name: str) -> str:
        return name if self.clustered else "none"

    def tick(self, until: float | None = None) -> None:
        """Carry every operation through the stages that are due, and forget those that ended long enough ago."""
        with self.lock:
            for operation in list(self.operations.values()):
                while operation.running and not operation.held and operation.moment <= (until or timing.now()):
                    operation.advance(self.stage_seconds)
                if operation.forgotten:
                    del self.operations[operation.id]

    def settle(self) -> None:
        """Run every operation that is not held to its end, without waiting for the clock."""
        self.tick(math.inf)

    def count_cpu_time(self) -> None:
        passed = timing.now() - self._counted_until
        self._counted_until += passed
        for instance in self.instances.values():
            instance.cpu_seconds += instance.running * instance.load * passed
