"""The things that a MAAS region knows about."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import Any

Json = dict[str, Any]
Params = dict[str, list[str]]
# Bytes, and the name of the storage pool.
Disk = tuple[int, str | None]

API = "/MAAS/api/2.0/"
ARCHITECTURE = "amd64/generic"
GB = 10**9

# The position is the status's number.
STATUSES = (
    "New",
    "Commissioning",
    "Failed commissioning",
    "Missing",
    "Ready",
    "Reserved",
    "Deployed",
    "Retired",
    "Broken",
    "Deploying",
    "Allocated",
    "Failed deployment",
    "Releasing",
    "Releasing failed",
    "Disk erasing",
    "Failed disk erasing",
    "Rescue mode",
    "Entering rescue mode",
    "Failed to enter rescue mode",
    "Exiting rescue mode",
    "Failed to exit rescue mode",
    "Testing",
    "Failed testing",
)


@dataclass
class User:
    name: str
    admin: bool
    consumer: str
    token: str
    secret: str

    @property
    def key(self) -> str:
        return f"{self.consumer}:{self.token}:{self.secret}"


@dataclass
class Tag:
    name: str
    comment: str = ""
    definition: str = ""
    kernel_opts: str = ""


@dataclass(eq=False)
class Subnet:
    """Each one has a VLAN to itself, with the same ID."""

    id: int
    name: str
    network: IPv4Network | IPv6Network
    space: str
    fabric: str
    dhcp: bool
    # The VM hosts that are attached to it. None is all of them.
    hosts: set[str] | None
    unused: Iterator[IPv4Address | IPv6Address]
    reserved: set[str] = field(default_factory=set)
    # The subnet whose VLAN answers DHCP for this one's.
    relay: Subnet | None = None
    # The type, which is `reserved` or `dynamic`, and the first and last address.
    ranges: list[tuple[str, str, str]] = field(default_factory=list)
    # Addresses that MAAS has only seen in use.
    observed: set[str] = field(default_factory=set)

    @property
    def bootable(self) -> bool:
        return self.dhcp or bool(self.relay and self.relay.dhcp)


@dataclass
class Nic:
    name: str
    subnet: Subnet
    static: str | None = None
    # Whether the client picked the subnet.
    chosen: bool = False


@dataclass(kw_only=True)
class Instance:
    """A VM as its hypervisor sees it."""

    host: str
    name: str
    cores: int
    memory: int
    disks: list[Disk]
    project: str = "maas"


@dataclass(kw_only=True, eq=False)
class Machine:
    id: int
    system_id: str
    hostname: str
    cores: int
    memory: int
    disks: list[Disk]
    nics: list[Nic]
    controller: bool = False
    host: str | None = None
    # The system ID of the node that it was created on.
    parent: str | None = None
    # Its name on the hypervisor, which a later change of hostname leaves alone.
    instance: str = ""
    # Where it was moved to behind MAAS's back.
    moved_to: str | None = None
    # Deleted on its hypervisor, behind MAAS's back.
    destroyed: bool = False
    # A refresh has made a new row for it in `virtual-machines/`, and not tied the two together.
    unlinked: bool = False
    # In a resource pool that RBAC, or a group of 3.8, keeps even from administrators.
    hidden: bool = False
    # Deployed to memory.
    ephemeral: bool = False
    # Composed by allocate, and so deleted on release.
    dynamic: bool = False
    commissioned: bool = True
    status: str = "New"
    status_message: str | None = None
    error: str = ""
    power: str = "off"
    # What a live query would find, when that is not what is on record.
    live_power: str | None = None
    power_type: str = "ipmi"
    power_offs: int = 0
    # How many of those met a guest that was still running.
    power_cuts: int = 0
    stop_modes: list[str] = field(default_factory=list)
    tags: set[str] = field(default_factory=set)
    owner: str | None = None
    agent_name: str = ""
    annotations: dict[str, str] = field(default_factory=dict)
    locked: bool = False
    zone: str = "default"
    pool: str = "default"
    domain: str = "maas"
    user_data: str | None = None
    osystem: str = ""
    distro_series: str = ""
    hwe_kernel: str | None = None
    ip_addresses: list[str] = field(default_factory=list)

    def mac(self, index: int) -> str:
        return f"02:00:{index:02x}:{self.id.to_bytes(3).hex(':')}"

    def visible_to(self, user: User) -> bool:
        return not self.hidden and (user.admin or (not self.controller and self.owner in {None, user.name}))


@dataclass(kw_only=True, eq=False)
class VmHost:
    id: int
    name: str
    type: str
    cores: int
    memory: int
    # Bytes by pool name. The first is the default pool.
    storage: dict[str, int]
    cpu_ratio: float
    memory_ratio: float
    zone: str
    pool: str
    tags: list[str]
    node: Machine | None
    cluster: str | None = None


@dataclass(frozen=True)
class Event:
    machine: Machine
    level: str
    type: str
    description: str


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    op: str | None
    params: Params
    body: bytes
    # 0 when the connection was dropped.
    status: int
    machines_listed: int
