"""The facts that a plain listing lacks: addresses, backups, and the space that a disk takes."""

from __future__ import annotations

import ipaddress
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...._engine.model import Vm
from ...common.parallel import in_parallel
from ...interface import Json
from .. import cloud_init, config
from ..client import Api, path
from ..config import MIB, Instance
from ..replies import Refused
from .listing import Listing
from .mobility import mobility_of

# The full listing is slow for every instance in it, so it pays only for a good part of the site.
_SHARE_WORTH_A_LISTING = 1 / 2


def inspect(api: Api, listing: Listing, vms: Sequence[Vm]) -> list[Vm]:
    wanted = [listing.instances[vm.id] for vm in vms if vm.id in listing.instances]
    wanted = [one for one in wanted if not one.is_stub and listing.members[one.host].online]
    readable = sum(not one.is_stub for one in listing.instances.values())
    if len(wanted) > readable * _SHARE_WORTH_A_LISTING:
        rows = api.rows("/instances", recursion=2, all_projects="true")
    else:
        rows = list(filter(None, in_parallel(lambda one: _in_full(api, one), wanted)))
    full = {Instance(row).id: row for row in rows}
    found = {one.id: replace(one, row=one.row | _extras(full[one.id])) for one in wanted if one.id in full}
    return [_inspected(listing, vm, found[vm.id]) if vm.id in found else vm for vm in vms]


def addresses_in(state: Json | None) -> list[str]:
    """IPv4 first, of the interfaces that LXD gave it. Those that the guest made, such as Docker's, lead nowhere."""
    interfaces = sorted(((state or {}).get("network") or {}).items())
    given = [one for _, one in interfaces if one.get("host_name")] or [one for _, one in interfaces]
    found = [one["address"] for nic in given for one in nic.get("addresses") or () if one.get("scope") == "global"]
    return sorted(dict.fromkeys(found), key=lambda address: ipaddress.ip_address(address).version)


def _in_full(api: Api, instance: Instance) -> Json | None:
    """One that is gone, or whose member has just died, stays as it was listed."""
    try:
        found = api.find(path("instances", instance.name), project=instance.project, recursion=1)
    except Refused as error:
        if error.code != "api_error":
            raise
        return None
    return found.data if found else None


def _extras(row: Json) -> Json:
    return {key: row.get(key) for key in ("state", "backups")}


def _inspected(listing: Listing, vm: Vm, instance: Instance) -> Vm:
    state, (root_name, _) = instance.row["state"] or {}, config.root_disk(instance.devices)
    used = math.ceil(max(((state.get("disk") or {}).get(root_name) or {}).get("usage") or 0, 0) / MIB)
    return replace(
        vm,
        addresses=tuple(dict.fromkeys([*_fixed_addresses(instance), *addresses_in(state)])),
        disks={pool: size or used for pool, size in vm.disks.items()},
        mobility=mobility_of(listing, vm.id, instance) if vm.mobility.kind == "unknown" else vm.mobility,
    )


def _fixed_addresses(instance: Instance) -> Iterator[str]:
    for nic in config.of_type(instance.devices, "nic").values():
        written = (one.strip() for key in ("ipv4.address", "ipv6.address") for one in nic.get(key, "").split(","))
        yield from (one.partition("/")[0] for one in written if one not in ("", "none"))
    yield from cloud_init.fixed_addresses(instance.own)
