"""How an instance can move, and how it can be resized."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from ...._engine.model import Mobility, Obstacle, Sizing
from .. import config
from ..config import Config, Instance
from ..marks import LEFT_MAAS, stored_in, transit_of
from .listing import Listing, lacks_limits
from .members import Member
from .operations import is_a_move
from .twins import twin_name

NO_KVM = Obstacle("no_kvm", "it cannot run VMs")

_OF_MAAS = (
    "MAAS manages it, and would delete it if it were moved. "
    f"Once MAAS has let go of it for good, set {LEFT_MAAS}=true on it"
)
_EPHEMERAL = Obstacle("ephemeral", "it is ephemeral, so LXD would delete it as it stopped")
_HARDWARE = ("gpu", "usb", "pci", "infiniband", "unix-char", "unix-block", "unix-hotplug")
_NOT_OF_THE_HOST = ("cloud-init:", "agent:", "ceph:", "cephfs:", "tmpfs:", "tmpfs-overlay:")
# Hosts that are alike differ by this much, with the memory that their firmware takes.
_ALIKE = Fraction(1, 50)


def held(listing: Listing, vm_id: str) -> Mobility | None:
    """Why nothing can be done to it at the moment. This much shows in the listing."""
    instance, running = listing.instances[vm_id], listing.operations.get(vm_id, ())
    twin = listing.twins.get(vm_id)
    if instance.is_stub:
        return Mobility("none", Obstacle("busy", f"{instance.host} does not say how it is"))
    if twin is instance or is_a_move(running) or (running and transit_of(instance)):
        return Mobility("none", Obstacle("migrating", "it is being moved"))
    if problem := stored_in(instance).problem:  # its rules are unknown, and writing marks would destroy them
        return Mobility("none", Obstacle("locked", f"its marks cannot be read: {problem}"))
    return None


def mobility_of(listing: Listing, vm_id: str, instance: Instance) -> Mobility:
    """`instance` comes with its backups."""
    unstoppable = _unstoppable(instance)
    if obstacle := unstoppable or next(_anchors(listing, vm_id, instance), None):
        return Mobility("none", obstacle, unstoppable=unstoppable)
    here = listing.members[instance.host]
    others = (member for member in listing.members.values() if member.online and member is not here)
    unreachable = {member.name: why for member in others if (why := _unfit(instance, here, member))}
    obstacle = _why_not_live(listing, instance)
    return Mobility("restart" if obstacle else "live", obstacle, unreachable)


def sizing_of(listing: Listing, instance: Instance) -> Sizing:
    """LXD refuses a change that a running instance cannot take, so none is ever left pending."""
    if obstacle := _fixed(listing, instance):
        return Sizing(fixed=Obstacle("cannot_resize", obstacle))
    if not instance.is_vm:
        return Sizing()
    extensions = listing.server.extensions
    plugs_cores = "cpu_hotplug" in extensions and instance.row.get("architecture") == "x86_64"
    plugs_memory = "memory_hotplug" in extensions and instance.config.get("limits.memory.hotplug") in (None, "true")
    return Sizing(
        whole_cores=True,
        live_cpu=None if plugs_cores else 0,
        live_memory=plugs_memory and not config.is_on(instance.config.get("limits.memory.hugepages")),
    )


def _fixed(listing: Listing, instance: Instance) -> str | None:
    if listing.is_of_maas(instance):
        return "MAAS manages it"
    if lacking := sorted(lacks_limits(instance)):
        return f"it has no size to change; set {' and '.join(f'limits.{resource}' for resource in lacking)} first"
    if not instance.config.get("limits.cpu", "1").isdecimal():
        return f"its limits.cpu is {instance.config['limits.cpu']}, and not a count"
    return None


def _unstoppable(instance: Instance) -> Obstacle | None:
    if instance.running and instance.row.get("ephemeral"):
        return _EPHEMERAL
    if instance.row["status"] == "Frozen":
        return Obstacle("paused", "it is frozen; start it first")
    if instance.row["status"] == "Error":
        return Obstacle("cannot_start", "LXD shows it in the state Error, so it might not start again")
    return None


def _anchors(listing: Listing, vm_id: str, instance: Instance) -> Iterator[Obstacle]:
    """All that ties it to its host."""
    if listing.is_of_maas(instance):
        yield Obstacle("managed_by_maas", _OF_MAAS)
    if twin := listing.twins.get(vm_id):
        copy = f"{twin_name(instance.uid)} on {twin.host}"
        yield Obstacle("twin", f"a move that failed left a copy of it, {copy}; delete whichever is not whole")
    if instance.row.get("backups"):
        yield Obstacle("backups", "LXD moves no instance that has backups; export them, and delete them")
    if copies_when_moved(listing, instance) and config.is_on(instance.config.get("security.protection.delete")):
        yield Obstacle("protected", "this LXD moves by copying and deleting, which security.protection.delete forbids")
    vouched_for = instance.config.get("cluster.evacuate") in ("migrate", "live-migrate")
    for name, device in sorted(instance.devices.items()):
        if device.get("type") == "disk" and device.get("path") != "/" and device.get("pool"):
            if device["pool"] not in listing.shared_pools:
                yield Obstacle("local_volume", f"its disk {name} is a volume of the local pool {device['pool']}")
        elif (obstacle := _of_the_host(name, device)) and not vouched_for:
            cure = "If every member has it, set cluster.evacuate=migrate"
            yield Obstacle(obstacle.reason, f"{obstacle.message}. {cure}")


def copies_when_moved(listing: Listing, instance: Instance) -> bool:
    return listing.server.moves_by_copying and not _on_shared_pool(listing, instance)


def _on_shared_pool(listing: Listing, instance: Instance) -> bool:
    return config.root_disk(instance.devices)[1].get("pool") in listing.shared_pools


def _of_the_host(name: str, device: Config) -> Obstacle | None:
    kind, source = device.get("type"), device.get("source")
    if kind == "disk" and source and not source.startswith(_NOT_OF_THE_HOST):
        return Obstacle("local_path", f"its disk {name} is the host's {source}")
    if kind == "proxy":
        return Obstacle("proxy", f"its proxy {name} is tied to an address of the host")
    if kind in _HARDWARE or (kind == "nic" and device.get("nictype") in ("physical", "sriov")):
        return Obstacle("passthrough", f"its device {name} is hardware of the host")
    return None


def _unfit(instance: Instance, here: Member, there: Member) -> Obstacle | None:
    if instance.is_vm and there.lacks_kvm:
        return NO_KVM
    if max(config.pinned_cpus(instance.config), default=0) >= there.cpus:
        return Obstacle("host_cpu", f"it lacks the threads {instance.config['limits.cpu']} of limits.cpu")
    if config.memory_share(instance.config) and abs(there.memory - here.memory) > here.memory * _ALIKE:
        share = instance.config["limits.memory"]
        return Obstacle("relative_size", f"limits.memory is {share}, which would be another size there")
    return None


def _why_not_live(listing: Listing, instance: Instance) -> Obstacle | None:
    if not instance.is_vm:
        return Obstacle("container", "a container cannot move while it runs")
    if listing.server.moves_by_copying:
        return Obstacle("not_stateful", "this version of LXD moves no VM while it runs")
    if instance.config.get("cluster.evacuate") == "migrate":
        return Obstacle("not_stateful", "its cluster.evacuate is `migrate`, and not `live-migrate`")
    if not config.is_on(instance.config.get("migration.stateful")):
        return Obstacle("not_stateful", "it lacks migration.stateful=true")
    memory = config.memory_limit(instance.config, listing.members[instance.host].memory) or config.VM_MEMORY
    if not (
        _on_shared_pool(listing, instance) or config.has_room_for_state(config.root_disk(instance.devices)[1], memory)
    ):
        return Obstacle("not_stateful", "the size.state of its root disk is less than its memory")
    tied = (_of_the_host(name, device) for name, device in sorted(instance.devices.items()))
    return next((Obstacle("device", one.message) for one in tied if one and one.reason != "proxy"), None)
