"""The calls with which a test builds a simulated cluster, and makes things happen to it. Memory is in MiB."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from email.message import Message
from typing import Any

from lab import timing
from lab.lxd import api, certificates, routing, voters  # noqa: F401 (importing api registers the routes)
from lab.lxd.client import Answer, Client
from lab.lxd.errors import ApiError
from lab.lxd.faults import Faults
from lab.lxd.model import GIB, MIB, VM, Image, Instance, Member, Network, Pool
from lab.lxd.site import IMAGE, POOL, ROOT_DISK, VM_IMAGE, Site
from lab.lxd.state import State
from lab.serving import Incoming, Reply

UPTIME = 30 * 86400


class _Backstage(Client):
    """Reaches the handlers without a server, so a test's own requests are not listed and meet no faults."""

    def __init__(self, lxd: State) -> None:
        super().__init__("")
        self._lxd = lxd

    def exchange(self, method: str, target: str, body: bytes, headers: Mapping[str, str]) -> Answer:
        with self._lxd.lock:
            reply = routing.dispatch(self._lxd, Incoming(method, target, _message(headers), body), Faults())
        return Answer(reply.status, _message(reply.headers), reply.body)


def _message(headers: Mapping[str, str]) -> Message:
    message = Message()
    for name, value in headers.items():
        message[name] = value
    return message


class Lxd(State, Site):
    """It starts like the real cluster, with the pool `local` and the image `tiny`, and also has `tiny-vm`."""

    def __init__(self, flavour: str = "5.21", clustered: bool = True, stage_seconds: float = 0.002) -> None:
        State.__init__(self, flavour, clustered, stage_seconds)
        self.requests = []
        self.api = _Backstage(self)
        self.add_pool(POOL)
        self.add_network("lo", "loopback", managed=False)
        self.add_image(IMAGE)
        self.add_image(VM_IMAGE, VM)
        self.profiles("default")["default"].devices["root"] = dict(ROOT_DISK)

    @property
    def server_cert(self) -> str:
        return certificates.server().path

    def handle(self, incoming: Incoming) -> Reply:
        with self.lock:
            self.tick()
            return routing.dispatch(self, incoming, self.faults)

    def add_host(
        self,
        name: str,
        cores: int = 8,
        memory: int = 16384,
        *,
        zone: str = "default",
        groups: Sequence[str] = ("default",),
        architecture: str = "x86_64",
        config: Mapping[str, str] | None = None,
    ) -> Member:
        member = Member(
            name, cores, memory * MIB, architecture, zone, [*groups], dict(config or {}), timing.now() - UPTIME
        )
        self.groups = dict.fromkeys(groups, "") | self.groups
        self.members[name] = member
        voters.elect(self)
        return member

    def add_vm(self, name: str, host: str | None, *sizes: Any, stateful: bool = False, **options: Any) -> Instance:
        """With `stateful`, a virtual machine that can move live. The instance's fields say what it uses."""
        if stateful:
            options["type"] = VM
            options["config"] = {"migration.stateful": "true", **options.get("config", {})}
            options["devices"] = {"root": ROOT_DISK | {"size.state": "1TiB"}, **options.get("devices", {})}
        super().add_vm(name, host, *sizes, **options)
        return self.instance(name, options.get("project", "default"))

    def add_pool(self, name: str, driver: str = "dir", gib: int = 1000) -> Pool:
        self.pools[name] = Pool(driver, gib * GIB)
        return self.pools[name]

    def add_network(
        self, name: str, type: str = "bridge", managed: bool = True, hosts: Sequence[str] | None = None
    ) -> Network:
        """One that is not managed is an interface, which only `hosts` have if they are given."""
        network = Network(type, managed, hosts and [*hosts], {"ipv4.address": "10.77.0.1/16"} if managed else {})
        self.projects["default"].networks[name] = network
        return network

    def add_image(
        self, alias: str, type: str = "container", architecture: str = "x86_64", project: str = "default"
    ) -> Image:
        image = Image(hashlib.sha256(alias.encode()).hexdigest(), [alias], type, architecture)
        self.projects[project].images.append(image)
        return image

    def add_placement_group(
        self, name: str, policy: str = "spread", rigor: str = "strict", project: str = "default"
    ) -> None:
        """An instance joins it with the key `placement.group`."""
        self.projects[project].placement_groups[name] = {"policy": policy, "rigor": rigor}

    def add_fine_grained_login(self, *permissions: tuple[str, str, str], name: str = "fine") -> dict[str, str]:
        """Each permission is like ("server", "/1.0", "admin") or ("project", "/1.0/projects/shop", "operator")."""
        login = self.add_login(name)
        self.identities[certificates.client(name).fingerprint].permissions = list(permissions)
        return login

    def kill(self, member: str, noticed: bool = True) -> None:
        """Kill a member's daemon. Its instances run on, and its operations end where they are."""
        with self.lock:
            self.members[member].dead, self.members[member].offline = True, noticed
            for operation in self.operations.values():
                if operation.running and operation.location == member:
                    operation.status, operation.error = "Failure", ApiError("connection refused")
            self.operations = {key: one for key, one in self.operations.items() if one.location != member}
            voters.elect(self)

    def revive(self) -> None:
        with self.lock:
            for member in self.members.values():
                member.dead = member.offline = False
            voters.elect(self)

    def reboot(self, member: str) -> None:
        """The machine goes down and comes back at once, and starts again what ran on it."""
        with self.lock:
            self.members[member].booted_at = timing.now()
            for instance in self.instances_on(member):
                if instance.running:
                    instance.outages.append("power cut")
                    if instance.ephemeral:
                        del self.instances[instance.project, instance.name]
