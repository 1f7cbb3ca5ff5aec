"""Writes a fleet as a fleet file that plans exactly as the fleet does."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..model import ANY_SIZE, ANY_STORAGE, Fleet, Host, Image, Marks, Mobility, Sizing, Storage, Vm
from ..model.offer import Hardware, Purchase
from ..model.units import cores, gib
from . import verbatim
from .fleet_file import FLEET_VERSION
from .policy import write_values
from .shared_keys import HOST_KEYS


def write_fleet(fleet: Fleet) -> dict[str, Any]:
    document = {
        "version": FLEET_VERSION,
        "site": fleet.site,
        **_stated(site_name=fleet.site_name),
        "hosts": [_host(host) for host in fleet.hosts.values()],
        "vms": [write_vm(vm) for vm in fleet.vms.values()],
        "storages": [_storage(storage) for storage in fleet.storages],
        **_stated(images=[_image(image) for image in fleet.images], witness=fleet.witness and asdict(fleet.witness)),
        **_stated(elastic=fleet.elastic, released=fleet.released, minimum_terms=dict(fleet.minimum_terms)),
    }
    return verbatim.with_list(document)


def _stated(**values: Any) -> dict[str, Any]:
    """Only what differs from nothing, so that an export stays readable."""
    return {key: sorted(value) if isinstance(value, frozenset) else value for key, value in values.items() if value}


def _measured(thing: Host | Vm) -> dict[str, int]:
    return {} if thing.memory_used is None else {"memory_used": thing.memory_used}


def _host(host: Host) -> dict[str, Any]:
    size = {"cpu": cores(host.cpu), "memory": host.memory} if host.slots is None else {"slots": dict(host.slots)}
    return {
        "name": host.name,
        **size,
        **_measured(host),
        "online": host.online,
        "cordoned": bool(host.cordons),
        **_stated(**write_values({key: getattr(host, key) for key in HOST_KEYS})),
        **_stated(cordons=[asdict(cordon) for cordon in host.cordons], votes=host.votes),
        **_stated(closed=host.closed and asdict(host.closed), cordon_incomplete=host.cordon_incomplete),
        **_stated(hidden=host.hidden and asdict(host.hidden), refilled=host.refilled and asdict(host.refilled)),
        **_stated(boundaries=host.boundaries, own_memory=host.own_memory),
        **_stated(overcommit_enforced=host.overcommit_enforced, label=host.label, off_limits=host.off_limits),
        **_stated(pending=host.pending, failed=host.failed, slots_unknown=host.slots_unknown),
        **_stated(former_vms=host.former_vms, settings=dict(sorted(host.settings.items()))),
        **({"hardware": _hardware(host.hardware)} if host.hardware else {}),
        **({"purchase": write_purchase(host.purchase)} if host.purchase else {}),
        **_stated(unlisted=_stated(vms=host.unlisted.vms, cpu=cores(host.unlisted.cpu), memory=host.unlisted.memory)),
        **({} if host.networks is None else {"networks": sorted(host.networks)}),
    }


def _hardware(hardware: Hardware) -> dict[str, Any]:
    return _stated(**asdict(hardware)) | ({} if hardware.slots is None else {"slots": dict(hardware.slots)})


def write_purchase(purchase: Purchase) -> dict[str, Any]:
    return _stated(**vars(purchase))


def write_vm(vm: Vm) -> dict[str, Any]:
    disk = vm.disks.get(ANY_STORAGE, vm.boot_disk)
    on_named_storages = ANY_STORAGE not in vm.disks and (vm.disks or disk)
    return {
        "name": vm.name,
        "id": vm.id,
        "host": vm.host,
        "cpu": cores(vm.cpu),
        "memory": vm.memory,
        **_measured(vm),
        "running": vm.running,
        **_stated(hostname=vm.hostname, uid=vm.uid, instance_type=vm.instance_type, disk=disk and gib(disk)),
        **({"disks": {name: gib(size) for name, size in sorted(vm.disks.items())}} if on_named_storages else {}),
        **_stated(networks=vm.networks, addresses=list(vm.addresses), tags=vm.tags, kept_disks=list(vm.kept_disks)),
        **({} if vm.zones is None else {"zones": sorted(vm.zones)}),
        **_stated(in_doubt=vm.in_doubt, ha=vm.ha, protected=vm.protected, nameless=vm.nameless),
        **(vm.rules.stated() or vm.marks.rules.plus(vm.implied).stated()),  # `rules` is empty until a policy is applied
        "mobility": _mobility(vm.mobility),
        **({"sizing": _sizing(vm.sizing)} if vm.rules.bounds and vm.sizing != ANY_SIZE else {}),
        "marks": write_marks(vm.marks),
        **_stated(unfinished=vm.unfinished and _stated(**asdict(vm.unfinished))),
    }


def write_marks(marks: Marks) -> dict[str, Any]:
    nested = {"rules": marks.rules.stated(), "resizing_to": marks.resizing_to and marks.resizing_to.stated()}
    return _stated(**vars(marks) | nested)


def _sizing(sizing: Sizing) -> dict[str, Any]:
    return {
        **_stated(fixed=sizing.fixed and asdict(sizing.fixed), whole_cores=sizing.whole_cores, defers=sizing.defers),
        **({} if sizing.live_cpu is None else {"live_cpu": cores(sizing.live_cpu)}),
        "live_memory": sizing.live_memory,
        **_stated(memory_steps=list(sizing.memory_steps), types=[size.stated() for size in sizing.types]),
        **_stated(pending=sizing.pending and sizing.pending.stated()),
    }


def _mobility(mobility: Mobility) -> dict[str, Any]:
    lists = {"ha_tiers": [sorted(tier) for tier in mobility.ha_tiers], "caveats": list(mobility.caveats)}
    return _stated(**asdict(mobility) | lists)


def _storage(storage: Storage) -> dict[str, Any]:
    values = {**asdict(storage), "hosts": sorted(storage.hosts), "free": gib(storage.free)}
    return {key: value for key, value in values.items() if value or key != "default"}


def _image(image: Image) -> dict[str, Any]:
    return {
        "name": image.name,
        "id": image.id,
        "host": image.host,
        "disks": {name: gib(size) for name, size in sorted(image.disks.items())},
        "boot_storage": image.boot_storage,
        "boot_disk": gib(image.boot_disk),
        **_stated(
            networks=list(image.networks), implied=image.implied.stated(), pinned=image.pinned and asdict(image.pinned)
        ),
        **_stated(unreachable={host: asdict(why) for host, why in sorted(image.unreachable.items())}),
    }
