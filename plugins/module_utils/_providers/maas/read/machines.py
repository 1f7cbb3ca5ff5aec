"""What a machine's record means, and a VM's as the engine's model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...._engine.model import ANY_STORAGE, Mobility, Names, Obstacle, Sizing, Unfinished, Vm
from ...._engine.model.rule_tags import read_tag
from ...._engine.model.units import CORE
from ...interface import Json
from .. import capi, tags
from ..marks import Stored
from .listing import Listing

MIB = 1024 * 1024

# MAAS is working on the machine, and will reach another status by itself.
PASSING = frozenset({"Commissioning", "Testing", "Deploying", "Releasing", "Disk erasing"})
# A machine in these has been composed, and nobody has taken it into use.
UNUSED = frozenset({"New", "Commissioning", "Testing", "Ready", "Failed commissioning", "Failed testing"})

# `vm` only reports another size as drift, so the way out is to make the VM anew.
_FIXED = Obstacle(
    "cannot_resize", "MAAS cannot resize a VM; to give it that size, delete it and provision it again with the size"
)
# Powering on replaces the user data with that of the request, and no request can read what it was.
ERASES_USER_DATA = (
    "starting it erases any user data that MAAS keeps for it. What cloud-init has set up on its disks stays"
)
_SIZING = Sizing(fixed=_FIXED, whole_cores=True)


def tags_of(machine: Json) -> Names:
    return frozenset(machine.get("tag_names") or ())


def pool_of(machine: Json) -> str | None:
    name: str | None = (machine.get("pool") or {}).get("name")
    return name


def is_deployed(machine: Json) -> bool:
    """Rescue mode is somebody's deliberate work on a deployed machine."""
    return machine["status_name"] == "Deployed" or "rescue mode" in machine["status_name"].lower()


def can_be_started(machine: Json) -> bool:
    """MAAS refuses to power on a machine that has no owner, and would install an allocated one anew."""
    return machine["owner"] is not None and machine["status_name"] != "Allocated"


def lack_dhcp(vlans: Iterable[Json | None]) -> bool:
    """Whether these are VLANs on none of which MAAS answers DHCP, by itself or through a relay."""

    def may_answer(vlan: object) -> bool:
        return not isinstance(vlan, dict) or vlan.get("dhcp_on") is not False

    known = list(filter(None, vlans))
    relays = filter(None, (vlan.get("relay_vlan") for vlan in known))
    return bool(known) and not any(map(may_answer, (*known, *relays)))


def status_of(machine: Json) -> str:
    """In MAAS's own words."""
    status, message = machine["status_name"], machine.get("error_description") or machine.get("status_message")
    return f"{status} ({message})" if message and message != status else str(status)


def subnets_of(machine: Json) -> list[Json]:
    links = (link for interface in machine.get("interface_set") or () for link in interface.get("links") or ())
    return [link["subnet"] for link in links if link.get("subnet")]


def networks_of(machine: Json) -> Names:
    return frozenset(subnet[key] for subnet in subnets_of(machine) for key in ("name", "cidr"))


def size_of(machine: Json, listing: Listing) -> tuple[int, int]:
    """Cpu and memory as the VM host counts them. The machine has what commissioning saw, which can be less."""
    guest = listing.guest_of(machine)
    return size_of_guest(guest) if guest else (machine["cpu_count"] * CORE, machine["memory"])


def size_of_guest(guest: Json) -> tuple[int, int]:
    return (guest["unpinned_cores"] + len(guest["pinned_cores"])) * CORE, guest["memory"]


def to_vm(machine: Json, listing: Listing, spellings: Sequence[str]) -> Vm:
    stored = listing.record_of(machine) or Stored()
    host, present = listing.hosts[machine["pod"]["id"]], tags_of(machine)
    # Membership is whatever the tags say, since other tools add and remove them too.
    plane = capi.cluster_of(present, [*filter(None, [stored.marks.rules.control_plane]), *spellings])
    half_made = stored.composed and not is_deployed(machine)
    running = machine["power_state"] != "off" and not half_made
    name = stored.marks.name or machine["hostname"]
    cpu, memory = size_of(machine, listing)
    return Vm(
        id=machine["system_id"],
        uid=machine["system_id"],
        name=name,
        hostname=None if name == machine["hostname"] else machine["hostname"],
        host=host["name"],
        cpu=cpu,
        memory=memory,
        disks={} if half_made else _disks(machine, host),
        boot_disk=round((machine.get("boot_disk") or {}).get("size", 0) / MIB) or None,
        networks=networks_of(machine),
        addresses=tuple(machine.get("ip_addresses") or ()),
        running=running,
        in_doubt=running and (machine["power_state"], machine["status_name"]) != ("on", "Deployed"),
        protected=bool(machine.get("locked")),
        tags=frozenset(tag for tag in present if not tag.startswith(tags.PREFIX) or read_tag(tag)),
        resource_pool=pool_of(machine),
        marks=replace(stored.marks, rules=replace(stored.marks.rules, control_plane=plane)),
        mobility=_mobility(machine, stored),
        unfinished=Unfinished("create", host["name"]) if half_made else None,
        sizing=_SIZING,
    )


def _disks(machine: Json, host: Json) -> dict[str, int]:
    names = {pool["id"]: pool["name"] for pool in host["storage_pools"]}
    sizes: Counter[str] = Counter()
    for device in machine.get("physicalblockdevice_set") or ():
        sizes[names.get(device.get("storage_pool"), ANY_STORAGE)] += round(device["size"] / MIB)
    return dict(sizes)


def _mobility(machine: Json, stored: Stored) -> Mobility:
    if stored.problem:  # its rules are unknown, and writing marks would destroy them
        return Mobility("none", Obstacle("locked", f"its marks cannot be read: {stored.problem}"))
    if machine["status_name"] in PASSING:
        busy = Obstacle("busy", f"MAAS is busy with it ({machine['status_name']}); try again when that has ended")
        return Mobility("none", busy, unstoppable=busy)
    if machine.get("locked"):
        locked = Obstacle("protected", "it is locked in MAAS, so it can be neither stopped nor replaced")
        return Mobility("none", locked, unstoppable=locked)
    in_memory = bool(machine.get("ephemeral_deploy"))  # it is deployed afresh at each start
    return Mobility("rebuild", powers_off=True, erases=in_memory, caveats=(ERASES_USER_DATA,))
