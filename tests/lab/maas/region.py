"""The calls with which a test builds and changes a region."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Mapping
from typing import Any

from lab.maas import networks
from lab.maas.model import GB, STATUSES, Instance, Machine, Nic, Subnet, Tag, User, VmHost
from lab.maas.state import State

UNOWNED = {"New", "Ready", "Failed commissioning"}
INSTALLED = {"Deploying", "Deployed", "Failed deployment"}


def _register(table: dict[str, int], name: str) -> int:
    return table.setdefault(name, max(table.values()) + 1)


class Maas(State):
    """A machine stays in the status that it is built with, even in one such as Deploying."""

    def __init__(self, version: str = "3.4", stage_seconds: float = 0.03) -> None:
        super().__init__(version, stage_seconds)
        self.api_key = self.add_user("admin", admin=True)
        self.add_subnet("192.0.2.0/24")

    def add_user(self, name: str, admin: bool = False) -> str:
        """Returns the API key."""
        with self.lock:
            self.users[name] = User(name, admin, secrets.token_hex(9), secrets.token_hex(9), secrets.token_hex(16))
            return self.users[name].key

    def add_zone(self, name: str) -> int:
        return _register(self.zones, name)

    def add_pool(self, name: str) -> int:
        return _register(self.pools, name)

    def add_domain(self, name: str) -> int:
        return _register(self.domains, name)

    def add_tag(self, name: str, comment: str = "") -> Tag:
        with self.lock:
            self.tags[name] = Tag(name, comment)
            return self.tags[name]

    def add_subnet(
        self,
        cidr: str,
        space: str = "main",
        name: str | None = None,
        fabric: str = "fabric-0",
        dhcp: bool = True,
        hosts: Iterable[str] | None = None,
    ) -> Subnet:
        """Every VM host is attached to it, unless `hosts` names those that are."""
        with self.lock:
            subnet = networks.add_subnet(self, cidr, space, fabric)
            subnet.name, subnet.dhcp, subnet.hosts = name or cidr, dhcp, None if hosts is None else set(hosts)
            return subnet

    def add_host(
        self,
        name: str,
        cores: int = 16,
        memory: int = 131072,
        zone: str = "az1",
        pool: str = "default",
        type: str = "lxd",
        tags: Iterable[str] = (),
        storage: Mapping[str, float] | None = None,
        cpu_ratio: float = 1.0,
        memory_ratio: float = 1.0,
        node: str | None = "machine",
        status: str = "Deployed",
        power: str | None = None,
        machine_tags: Iterable[str] = (),
        subnets: Iterable[Subnet] = (),
    ) -> VmHost:
        """`storage` is in GB. `power` defaults to on, but to unknown for a controller, which seldom has a BMC.

        `node="external"` is the machine that MAAS makes up for an LXD server that it did not deploy. The node has an
        interface on each of `subnets`, or else on the first subnet.
        """
        with self.lock:
            self.add_zone(zone)
            self.add_pool(pool)
            metal = None
            if node:
                power = power or {"machine": "on", "controller": "unknown", "external": "unknown"}[node]
                metal = self.add_metal(name, cores, memory, 500, status, power, machine_tags, zone=zone, pool=pool)
                metal.controller = node == "controller"
                metal.power_type = "" if node == "external" else metal.power_type
                if nics := [Nic(f"eth{index}", subnet) for index, subnet in enumerate(subnets)]:
                    metal.nics = nics
                    networks.claim_addresses(self, metal)
            self.hosts[name] = VmHost(
                id=next(self.serials),
                name=name,
                type=type,
                cores=cores,
                memory=memory,
                storage={
                    key: int(size * GB) for key, size in ({"default": 1000} if storage is None else storage).items()
                },
                cpu_ratio=float(cpu_ratio),
                memory_ratio=float(memory_ratio),
                zone=zone,
                pool=pool,
                tags=list(tags),
                node=metal,
            )
            return self.hosts[name]

    def add_cluster(self, name: str, hosts: Iterable[str]) -> None:
        """Makes an LXD cluster of these VM hosts. LXD moves a VM within it when a test sets the VM's `moved_to`."""
        with self.lock:
            for host in hosts:
                self.hosts[host].cluster = name

    def add_metal(
        self,
        hostname: str,
        cores: int = 16,
        memory: int = 131072,
        disk: float = 500,
        status: str = "Deployed",
        power: str = "on",
        tags: Iterable[str] = (),
        owner: str | None = "admin",
        locked: bool = False,
        **fields: Any,
    ) -> Machine:
        """`fields` sets any other field of the machine. One that is New or Ready has no owner."""
        if status not in STATUSES:
            raise ValueError(f"no status is called {status}")
        defaults = {"disks": [(int(disk * GB), None)], "status_message": status}
        if status in INSTALLED:
            defaults |= {"osystem": "ubuntu", "distro_series": "jammy", "hwe_kernel": "ga-22.04"}
        with self.lock:
            machine = self.enlist(
                hostname=hostname,
                cores=cores,
                memory=memory,
                nics=[Nic("eth0", self.subnets[0])],
                status=status,
                power=power,
                tags=set(tags),
                owner=None if status in UNOWNED else owner,
                locked=locked,
                **defaults | fields,
            )
            self.add_zone(machine.zone)
            self.add_pool(machine.pool)
            self.add_domain(machine.domain)
            if status in INSTALLED and not machine.ip_addresses:
                networks.claim_addresses(self, machine)
            return machine

    def add_vm(
        self,
        hostname: str,
        host: str,
        cores: int = 2,
        memory: int = 4096,
        disk: float = 20,
        storage: str | None = None,
        status: str = "Deployed",
        power: str = "on",
        tags: Iterable[str] = (),
        owner: str | None = "admin",
        locked: bool = False,
        **fields: Any,
    ) -> Machine:
        """It gets the zone and pool of its host, but only the tags given. Nothing checks that it fits."""
        below = self.hosts[host]
        defaults = {
            "host": host,
            "parent": below.node and below.node.system_id,
            "instance": hostname,
            "power_type": below.type,
            "zone": below.zone,
            "pool": below.pool,
            "disks": [(int(disk * GB), storage or next(iter(below.storage), None))],
        }
        return self.add_metal(hostname, cores, memory, disk, status, power, tags, owner, locked, **defaults | fields)

    def add_foreign_vm(self, name: str, host: str, cores: int = 2, memory: int = 4096) -> None:
        """A VM in an LXD project that MAAS does not track. It shows only in `virtual-machines/`."""
        with self.lock:
            self.foreign[next(self.serials)] = Instance(
                host=host, name=name, cores=cores, memory=memory, disks=[], project="default"
            )
