"""Everything that a region holds, and the ways to look at it."""

from __future__ import annotations

import hashlib
import itertools
import math
import threading
from typing import Any

from lab import timing
from lab.maas.clock import Clock
from lab.maas.faults import Faults
from lab.maas.model import Event, Instance, Machine, Request, Subnet, Tag, User, VmHost

VERSIONS = {f"3.{minor}": (3, minor) for minor in range(2, 9)} | {"removed": (4, 0)}
ID_LETTERS = "abcdefghkmnpqrstwxy34678"


class State:
    def __init__(self, version: str, stage_seconds: float) -> None:
        self.version = version
        self.release = VERSIONS[version]
        self.version_text = "{}.{}.0".format(*self.release)
        self.stage_seconds = stage_seconds
        # Bounded because a client waits for it, and a test may stop the stages with a huge `stage_seconds`.
        self.compose_seconds = min(stage_seconds, 0.03)
        # How far the region's clock is ahead of its clients'.
        self.clock_ahead = 0.0
        self.lock = threading.RLock()
        self.clock = Clock()
        self.faults = Faults()
        self.requests: list[Request] = []
        self.users: dict[str, User] = {}
        self.nonces: set[tuple[str, str]] = set()
        self.machines: dict[str, Machine] = {}
        self.hosts: dict[str, VmHost] = {}
        # On a hypervisor, in the project that MAAS tracks, with no record.
        self.strays: list[Instance] = []
        # In other LXD projects, by the ID that MAAS lists them under.
        self.foreign: dict[int, Instance] = {}
        self.events: list[Event] = []
        self.tags: dict[str, Tag] = {}
        self.zones = {"default": 1}
        self.pools = {"default": 0}
        self.domains = {"maas": 0}
        self.subnets: list[Subnet] = []
        self.images = {"ubuntu/jammy", "ubuntu/noble"}
        self.default_series = "jammy"
        self.serials = itertools.count(1)

    @property
    def has_vm_hosts(self) -> bool:
        return self.version != "removed"

    @property
    def vms(self) -> list[Machine]:
        with self.lock:
            return [machine for machine in self.machines.values() if machine.host]

    @property
    def orphans(self) -> list[tuple[str, str]]:
        with self.lock:
            return [(stray.host, stray.name) for stray in self.strays]

    @property
    def writes(self) -> list[Request]:
        with self.lock:
            return [request for request in self.requests if request.method != "GET"]

    def machine(self, hostname: str) -> Machine:
        with self.lock:
            for machine in self.machines.values():
                if machine.hostname == hostname:
                    return machine
        raise KeyError(hostname)

    def members(self, host: VmHost) -> list[VmHost]:
        """The VM hosts of its LXD cluster, or else itself."""
        return [one for one in self.hosts.values() if one is host or (host.cluster and one.cluster == host.cluster)]

    def name_taken(self, hostname: str) -> bool:
        return any(machine.hostname == hostname for machine in self.machines.values())

    def enlist(self, **fields: Any) -> Machine:
        system_id = None
        while system_id is None or system_id in self.machines:
            serial = next(self.serials)
            # Like real ones, these say nothing of the order of creation. Unlike them, they repeat from run to run.
            digest = hashlib.sha256(str(serial).encode()).digest()
            system_id = "".join(ID_LETTERS[byte % len(ID_LETTERS)] for byte in digest[:6])
        machine = self.machines[system_id] = Machine(id=serial, system_id=system_id, **fields)
        for name in machine.tags:
            self.tags.setdefault(name, Tag(name))
        return machine

    def tick(self) -> None:
        with self.lock:
            self.clock.advance(timing.now())

    def settle(self) -> None:
        """Run every stage that is not held to its end, without waiting."""
        with self.lock:
            while self.clock.advance(math.inf):
                pass
