"""What MAAS's drivers say when they cannot work with a VM host."""

from __future__ import annotations

from lab.maas import networks
from lab.maas.model import VmHost
from lab.maas.state import State


def out_of_reach(maas: State, host: VmHost | None) -> str | None:
    """Each call is one try to connect."""
    if host is None:
        return None
    if not ((host.node and host.node.power == "off") or maas.faults.take_failure("connecting", host.name)):
        return None
    if host.type == "virsh":
        return "Failed to login to virsh console."
    return f"Pod {host.id}: Failed to connect to the LXD REST API: connection refused"


def lacks_a_network(maas: State, host: VmHost) -> str | None:
    if networks.boot_subnet(maas, host):
        return None
    if host.type == "virsh":
        return "Please add a 'default' or 'maas' network whose bridge is on a MAAS DHCP enabled VLAN."
    return "No host network to attach VM interfaces to"
