"""The JSON of machines and controllers."""

from __future__ import annotations

from lab.maas import hardware, records
from lab.maas.model import API, ARCHITECTURE, STATUSES, Json, Machine
from lab.maas.state import State

HARDWARE_INFO = {
    f"{part}_{detail}": "Unknown"
    for part, details in {
        "system": "vendor product family version sku serial",
        "cpu": "model",
        "mainboard": "vendor product serial version firmware_vendor firmware_date firmware_version",
        "chassis": "vendor type serial version",
    }.items()
    for detail in details.split()
}
SCRIPTS = ("testing", *(f"{part}_test" for part in ("cpu", "memory", "network", "storage", "other", "interface")))
NO_RESULTS = {f"{name}_status": -1 for name in SCRIPTS} | {f"{name}_status_name": "Unknown" for name in SCRIPTS}
ADDED_IN = {
    "parent": (3, 3),
    "enable_hw_sync": (3, 3),
    "ephemeral_deploy": (3, 3),
    "error_description": (3, 5),
    "enable_kernel_crash_dump": (3, 6),
    "is_dpu": (3, 7),
}


def node(maas: State, machine: Machine) -> Json:
    if machine.controller:
        return _common(maas, machine) | _controller(maas, machine)
    record = _common(maas, machine) | _machine(maas, machine) | _storage(machine) | _vm_host(maas, machine)
    record["boot_interface"] = record["interface_set"][0]
    for name, release in ADDED_IN.items():
        if maas.release < release:
            del record[name]
    return record


def _common(maas: State, machine: Machine) -> Json:
    return {
        "system_id": machine.system_id,
        "hostname": machine.hostname,
        "fqdn": f"{machine.hostname}.{machine.domain}",
        "domain": records.domain(maas, machine.domain),
        "zone": records.zone(maas, machine.zone),
        "tag_names": sorted(machine.tags),
        "architecture": ARCHITECTURE,
        "cpu_count": machine.cores,
        "cpu_speed": 2400,
        "memory": machine.memory,
        "osystem": machine.osystem,
        "distro_series": machine.distro_series,
        "power_state": machine.power,
        "power_type": machine.power_type,
        "ip_addresses": [*machine.ip_addresses],
        "interface_set": [hardware.interface(machine, index) for index in range(len(machine.nics))],
        "hardware_info": HARDWARE_INFO,
        "commissioning_status": 2 if machine.commissioned else -1,
        "commissioning_status_name": "Passed" if machine.commissioned else "Unknown",
        **NO_RESULTS,
        **dict.fromkeys(f"current_{name}_result_id" for name in ("commissioning", "testing", "installation")),
        **dict.fromkeys(("hardware_uuid", "swap_size")),
        **dict.fromkeys(("description", "status_action"), ""),
    }


def _controller(maas: State, machine: Machine) -> Json:
    """A controller has no status, owner, pool or lock."""
    return {
        "node_type": 4,
        "node_type_name": "Region and rack controller",
        "power_type": "",
        "version": maas.version_text,
        "service_set": [{"name": name, "status": "running", "status_info": ""} for name in ("regiond", "rackd")],
        "resource_uri": f"{API}rackcontrollers/{machine.system_id}/",
    }


def _machine(maas: State, machine: Machine) -> Json:
    parent = {"system_id": machine.parent, "resource_uri": f"{API}machines/{machine.parent}/", "__incomplete__": True}
    gateway = str(machine.nics[0].subnet.network.network_address + 1)
    return {
        "node_type": 0,
        "node_type_name": "Machine",
        "status": STATUSES.index(machine.status),
        "status_name": machine.status,
        "status_message": machine.status_message,
        "error_description": machine.error,
        "owner": machine.owner,
        "locked": machine.locked,
        "pool": records.pool(maas, machine.pool),
        "parent": parent if machine.parent else None,
        "hwe_kernel": machine.hwe_kernel,
        "netboot": machine.status != "Deployed",
        "numanode_set": [{"index": 0, "memory": machine.memory, "cores": [*range(machine.cores)], "hugepages_set": []}],
        "default_gateways": {
            "ipv4": {"gateway_ip": gateway, "link_id": None},
            "ipv6": {"gateway_ip": None, "link_id": None},
        },
        "workload_annotations": dict(machine.annotations),
        "owner_data": dict(machine.annotations),
        "ephemeral_deploy": machine.ephemeral,
        **dict.fromkeys(("disable_ipv4", "enable_hw_sync", "enable_kernel_crash_dump"), False),
        "is_dpu": False,
        **dict.fromkeys(("address_ttl", "min_hwe_kernel", "bios_boot_method", "last_sync", "next_sync")),
        "sync_interval": None,
        "resource_uri": f"{API}machines/{machine.system_id}/",
    }


def _storage(machine: Machine) -> Json:
    devices = [hardware.block_device(machine, index) for index in range(len(machine.disks))]
    return {
        # In MB of 10^6 bytes.
        "storage": sum(size for size, _ in machine.disks) / 10**6,
        "boot_disk": devices[0] if devices else None,
        **dict.fromkeys(("blockdevice_set", "physicalblockdevice_set"), devices),
        **dict.fromkeys(("virtualblockdevice_set", "volume_groups", "raids", "bcaches", "cache_sets"), ()),
        "special_filesystems": (),
    }


def _vm_host(maas: State, machine: Machine) -> Json:
    if not maas.has_vm_hosts:
        return {}
    host = maas.hosts.get(machine.host or "")
    if host is None:
        return {"pod": None, "virtualmachine_id": None}
    return {
        "pod": {"id": host.id, "name": host.name, "resource_uri": f"{API}pods/{host.id}/"},
        "virtualmachine_id": None if machine.unlinked else virtual_machine_id(machine.id),
    }


def virtual_machine_id(serial: int) -> int:
    """Apart from the machine's own number, so that a client which confuses the two finds nothing."""
    return 1_000_000 + serial
