"""The JSON of a node's disks and network interfaces."""

from __future__ import annotations

from ipaddress import ip_address
from uuid import UUID

from lab.maas import records
from lab.maas.model import API, Json, Machine, Nic

PARTITION_TABLE_BYTES = 8 * 2**20


def _number(machine: Machine, index: int) -> int:
    return machine.id * 100 + index


def _link(machine: Machine, nic: Nic, number: int) -> Json:
    link = {"id": number, "mode": "static" if nic.static else "auto", "subnet": records.subnet(nic.subnet)}
    own = [address for address in machine.ip_addresses if ip_address(address) in nic.subnet.network]
    return link | {"ip_address": nic.static or own[0]} if own else link


def interface(machine: Machine, index: int) -> Json:
    nic, number = machine.nics[index], _number(machine, index)
    return {
        "id": number,
        "system_id": machine.system_id,
        "name": nic.name,
        "type": "physical",
        "mac_address": machine.mac(index),
        "vlan": records.vlan(nic.subnet),
        "links": [_link(machine, nic, number)],
        "effective_mtu": 1500,
        # MAAS sends either of these for none.
        "params": {} if machine.host else "",
        **dict.fromkeys(("enabled", "link_connected"), True),
        **dict.fromkeys(("tags", "parents", "children"), ()),
        **dict.fromkeys(("numa_node", "sriov_max_vf", "interface_speed", "link_speed"), 0),
        **dict.fromkeys(("vendor", "product", "firmware_version", "discovered")),
        "resource_uri": f"{API}nodes/{machine.system_id}/interfaces/{number}/",
    }


def _root_partition(device: Json) -> Json:
    number = device["id"]
    return {
        "id": number,
        "device_id": number,
        "system_id": device["system_id"],
        "type": "partition",
        "uuid": str(UUID(int=number)),
        "size": device["size"] - PARTITION_TABLE_BYTES,
        "path": f"{device['path']}-part2",
        "bootable": False,
        "tags": [],
        "used_for": "the root filesystem",
        "filesystem": {
            "fstype": "ext4",
            "label": "root",
            "uuid": str(UUID(int=number << 64)),
            "mount_point": "/",
            "mount_options": None,
        },
        "resource_uri": f"{device['resource_uri']}partition/{number}",
    }


def block_device(machine: Machine, index: int) -> Json:
    (size, pool), number, name = machine.disks[index], _number(machine, index), f"sd{chr(ord('a') + index)}"
    device = {
        "id": number,
        "system_id": machine.system_id,
        "name": name,
        "path": f"/dev/disk/by-dname/{name}",
        "type": "physical",
        "model": "LAB DISK",
        "serial": f"disk-{number}",
        "storage_pool": pool,
        "size": size,
        "block_size": 512,
        "available_size": size,
        "used_size": 0,
        "used_for": "Unused",
        "numa_node": 0,
        **dict.fromkeys(("tags", "partitions"), ()),
        **dict.fromkeys(("uuid", "id_path", "firmware_version", "filesystem", "partition_table_type")),
        "resource_uri": f"{API}nodes/{machine.system_id}/blockdevices/{number}/",
    }
    if index == 0:
        device |= {"available_size": 0, "used_size": size, "used_for": "one partition", "partition_table_type": "GPT"}
        device["partitions"] = [_root_partition(device)]
    return device
