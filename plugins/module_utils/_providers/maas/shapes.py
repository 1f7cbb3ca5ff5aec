"""What each of MAAS's answers must look like, in the parts that Berth reads."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from ipaddress import ip_address, ip_network

from ..common.shapes import Shape, misfit


def _text_like(pattern: str) -> Shape:
    match = re.compile(pattern).fullmatch
    return lambda value: isinstance(value, str) and match(value) is not None


def _read_by(parse: Callable[[str], object]) -> Shape:
    def accepts(value: object) -> bool:
        try:
            return isinstance(value, str) and parse(value) is not None
        except ValueError:
            return False

    return accepts


def _is_number(value: object) -> bool:
    return type(value) is int or (isinstance(value, float) and math.isfinite(value))


_ADDRESS, _NETWORK = _read_by(ip_address), _read_by(ip_network)
# It becomes part of a path.
_SYSTEM_ID = _text_like(r"[A-Za-z0-9-]+")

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
    "pool?": {"name": str},
    "boot_disk?": {"size": int},
    "physicalblockdevice_set?": [{"size": int, "storage_pool?": str}],
}
_ROOM = {"cores": int, "memory": int}
_HOST = {
    "id": int,
    "name": str,
    "total": _ROOM,
    "used": _ROOM,
    "cpu_over_commit_ratio": _is_number,
    "memory_over_commit_ratio": _is_number,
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
    "GET subnets/": [{"id": int, "name": str, "cidr": _NETWORK, "vlan?": _VLAN}],
    "GET subnets/*/?op=ip_addresses": [{"ip": str, "node_summary?": {"hostname?": str}}],
    "GET ipranges/": [{"type": str, "start_ip": _ADDRESS, "end_ip": _ADDRESS}],
    "GET events/?op=query": {"events": [{"type": str, "description": str}]},
    "GET vm-clusters/": [{"name": str, "vmhost_count?": int, "vm_count?": int, "storage_pools?": {}}],
    "GET vm-hosts/": [_HOST],
    "POST vm-hosts/*/?op=compose": {"system_id": _SYSTEM_ID},
    "GET virtual-machines/": [_GUEST],
    "GET machines/": [_MACHINE],
    "GET machines/*/": _MACHINE,
    "GET machines/*/?op=query_power_state": {"state": _text_like("on|off|unknown|error")},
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


def misfit_in(request: str, answer: object) -> str | None:
    """Where the answer is not what MAAS gives to such a request, if anywhere."""
    return misfit(_ANSWERS.get(re.sub(r"/[^/]+/", "/*/", request), _UNREAD), answer)
