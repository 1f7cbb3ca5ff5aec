"""What each answer must look like, in the parts that Berth reads.

A proxy's `{}` would otherwise pass for a list without machines, and a write that never arrived for one that worked.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from ipaddress import ip_address, ip_network
from typing import Any

# A shape is a type, a pattern for text, a parser of addresses, [the shape of each item], {key: shape}, or
# (a shape, None) for one that may be null. A key that ends in `?` may also be missing.
Shape = Any

# It becomes part of a path.
_SYSTEM_ID = re.compile(r"[A-Za-z0-9-]+")

_TAG = {"name": str, "comment": (str, None)}
_VLAN = {"dhcp_on?": bool}
_INTERFACE = {
    "name?": str,
    "mac_address?": str,
    "vlan?": _VLAN,
    "tags?": [str],
    "links?": [{"subnet?": {"name": str, "cidr": str}}],
}
_NODE = {
    "system_id": _SYSTEM_ID,
    "hostname": str,
    "node_type_name": str,
    "tag_names": [str],
    "status_name?": str,
    "power_state?": str,
    "service_set?": [{"status": str}],
    "interface_set?": [_INTERFACE],
    "ip_addresses?": [str],
}
_MACHINE = _NODE | {
    "status_name": str,
    "power_state": str,
    "owner": (str, None),
    "pod": ({"id": int, "name": str}, None),
    "cpu_count": int,
    "memory": int,
    "virtualmachine_id?": int,
    "locked?": bool,
    "boot_disk?": {"size": int},
    "physicalblockdevice_set?": [{"size": int, "storage_pool?": str}],
}
_ROOM = {"cores": int, "memory": int}
_HOST = {
    "id": int,
    "name": str,
    "total": _ROOM,
    "used": _ROOM,
    "cpu_over_commit_ratio": float,
    "memory_over_commit_ratio": float,
    "zone": {"id": int, "name": str},
    "pool?": {"id": int, "name": str},
    "host?": {"system_id?": _SYSTEM_ID},
    "tags": [str],
    "capabilities": [str],
    "storage_pools": [{"id": (str, None), "name": str, "available": int}],
}
_GUEST = {
    "id": int,
    "identifier": str,
    "project": (str, None),
    "bmc_id": int,
    "machine_id": (int, None),
    "unpinned_cores": int,
    "pinned_cores": [int],
    "memory": int,
}

_ANSWERS: Mapping[str, Shape] = {
    "GET version/": {"capabilities": [str]},
    "GET users/?op=whoami": {"username": str, "is_superuser": bool},
    "GET domains/": [{"id": int, "name": str}],
    "GET boot-resources/": [{"name": str, "architecture?": str}],
    "GET subnets/": [{"id": int, "name": str, "cidr": ip_network, "vlan?": _VLAN}],
    "GET subnets/*/?op=ip_addresses": [{"ip": str, "node_summary?": {"hostname?": str}}],
    "GET ipranges/": [{"type": str, "start_ip": ip_address, "end_ip": ip_address}],
    "GET events/?op=query": {"events": [{"type": str, "description": str}]},
    "GET vm-clusters/": [{"name": str, "vmhost_count?": int, "vm_count?": int, "storage_pools?": {}}],
    "GET vm-hosts/": [_HOST],
    "POST vm-hosts/*/?op=compose": {"system_id": _SYSTEM_ID},
    "GET virtual-machines/": [_GUEST],
    "GET machines/": [_MACHINE],
    "GET machines/*/": _MACHINE,
    "GET machines/*/?op=query_power_state": {"state": re.compile("on|off|unknown|error")},
    "DELETE machines/*/": None,
    "GET nodes/": [_NODE],
    "GET nodes/*/": _NODE,
    "GET tags/": [_TAG],
    "POST tags/": _TAG,
    "GET tags/*/": _TAG,
    "PUT tags/*/": _TAG,
    "DELETE tags/*/": None,
    "POST tags/*/?op=update_nodes": {"added": int, "removed": int},
}
# The rest are operations on a machine. Their outcome is always read afterwards.
_UNREAD: Shape = ({"system_id": _SYSTEM_ID}, None)


def misfit(request: str, answer: object) -> str | None:
    """Where the answer is not what MAAS gives to such a request, if anywhere."""
    place = _misfit(_ANSWERS.get(re.sub(r"/[^/]+/", "/*/", request), _UNREAD), answer)
    return None if place is None else place.lstrip(".") or "its top"


def _misfit(shape: Shape, value: object) -> str | None:
    if isinstance(shape, tuple):
        return None if value is None else _misfit(shape[0], value)
    if isinstance(shape, dict):
        return _misfit_of_keys(shape, value) if isinstance(value, dict) else ""
    if isinstance(shape, list):
        return _misfit_of_items(shape[0], value) if isinstance(value, list) else ""
    return None if _fits(shape, value) else ""


def _misfit_of_keys(shape: Mapping[str, Shape], value: Mapping[str, object]) -> str | None:
    for written, inner in shape.items():
        key = written.removesuffix("?")
        if key != written and value.get(key) is None:
            continue
        if (place := _misfit(inner, value[key]) if key in value else "") is not None:
            return f".{key}{place}"
    return None


def _misfit_of_items(shape: Shape, items: list[object]) -> str | None:
    for index, item in enumerate(items):
        if (place := _misfit(shape, item)) is not None:
            return f"[{index}]{place}"
    return None


def _fits(shape: Shape, value: object) -> bool:
    if isinstance(shape, re.Pattern):
        return isinstance(value, str) and bool(shape.fullmatch(value))
    if shape in (ip_address, ip_network):
        try:
            return isinstance(value, str) and shape(value) is not None
        except ValueError:
            return False
    if shape is float:
        return type(value) is int or (isinstance(value, float) and math.isfinite(value))
    return value is None if shape is None else type(value) is shape
