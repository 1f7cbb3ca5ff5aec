"""VM hosts as the engine's model: room, health and cordons."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from ...._engine.formats.fleet_file import fingerprint
from ...._engine.model import NO_NAMES, Cordon, Fleet, Host, Load, Names, Obstacle, Storage, Vm
from ...._engine.model.policy import Policy
from ...._engine.model.units import CORE
from ...common import records
from ...interface import Json
from .. import capi, tags
from ..record_store import site_records
from . import machines
from .hypervisors import Probes
from .listing import Listing, node_id

_MANAGED_PREFIX = "lxd-host-"
_NO_MACHINE = "MAAS does not know the machine that it runs on, so its health cannot be told"
_NOT_LOOKED_AT = Obstacle("not_ready", "its health was not read, since no VM of this task may go there")


@dataclass
class Cordons:
    """Berth's cordons on one host."""

    by_owner: dict[str, Cordon] = field(default_factory=dict)
    name: str = ""  # that of the host when it was cordoned, if the record has it
    tags: Names = NO_NAMES  # those that Berth put on the host's machine for them, and so may take off


def cordons_by_host(site_records: Mapping[str, Json]) -> dict[str, Cordons]:
    """By the VM host's id, which outlasts a change of its name."""
    found: dict[str, Cordons] = defaultdict(Cordons)
    for name, content in site_records.items():
        if name.startswith("cordon-"):
            host, cordon = records.read_cordon(content, where := f"the comment of tag {tags.PREFIX}{name}")
            added = content.get("tags", [])
            if not (isinstance(added, list) and all(str(tag) in capi.CORDON_TAGS for tag in added)):
                raise records.unreadable(where)
            found[host].by_owner[cordon.owner] = cordon
            found[host].tags |= frozenset(added)
            found[host].name = str(content.get("name") or found[host].name)
    return found


def of_deleted_hosts(listing: Listing) -> dict[str, tuple[str, Cordons]]:
    """The id and cordons of each VM host that is no longer listed: by its name, or by the id if that is ambiguous."""
    listed = {str(id) for id in listing.hosts}
    found = {id: ours for id, ours in cordons_by_host(site_records(listing.tags)).items() if id not in listed}
    uses = Counter(["", *listing.hosts_by_name, *(ours.name for ours in found.values())])
    return {ours.name if uses[ours.name] == 1 else id: (id, ours) for id, ours in found.items()}


def to_fleet(listing: Listing, vms: Sequence[Vm], server: str) -> Fleet:
    """The fleet from the cheap listings. `with_health` completes it."""
    guests = Counter(guest["bmc_id"] for guest in listing.guests.values() if guest["machine_id"] is not None)
    listed = defaultdict(list)
    for vm in vms:
        listed[vm.host].append(vm)
    hosts = [_host(host, guests[id], listed[host["name"]]) for id, host in listing.hosts.items()]
    return Fleet(
        site=_site(listing),
        site_name=f"MAAS at {server}",
        hosts={host.name: host for host in hosts},
        vms={vm.id: vm for vm in vms},
        storages=tuple(_storage(host, pool) for host in listing.hosts.values() for pool in host["storage_pools"]),
        stray_cordons={name: tuple(ours.by_owner.values()) for name, (_, ours) in of_deleted_hosts(listing).items()},
    )


def with_health(fleet: Fleet, listing: Listing, looked_at: Names, policy: Policy, probes: Probes) -> Fleet:
    cordons = cordons_by_host(site_records(listing.tags))
    hosts, doubts = {}, {}
    for listed in listing.hosts.values():
        host, node = fleet.hosts[listed["name"]], listing.nodes.get(node_id(listed) or "")
        host = _with_health(host, listed, node) if host.name in looked_at else replace(host, closed=_NOT_LOOKED_AT)
        hosts[host.name] = _with_cordons(host, cordons[str(listed["id"])], node)
        if not host.closed and (doubt := _why_in_doubt(node)):
            doubts[host.name] = doubt
    for name, answer in probes.of_hosts(doubts).items():
        named = any(override.match.covers(hosts[name]) for override in policy.host_overrides)
        if answer.state == "error" and not answer.from_hypervisor:
            hosts[name] = _not_ready(hosts[name], f"{doubts[name]}, and it does not answer ({answer.cause})")
        elif not (answer.from_hypervisor or named):
            advice = "To use it, name it in `policy.host_overrides`"
            hosts[name] = _not_ready(hosts[name], f"{doubts[name]}, and it has no VM to ask about. {advice}")
    return replace(fleet, hosts=hosts)


def online(listing: Listing) -> Names:
    """The VM hosts that are not known to be down."""
    nodes = {name: listing.nodes.get(node_id(host) or "") for name, host in listing.hosts_by_name.items()}
    return frozenset(name for name, node in nodes.items() if not (node and why_down(node)))


def _not_ready(host: Host, why: str) -> Host:
    return replace(host, closed=Obstacle("not_ready", why))


def _site(listing: Listing) -> str:
    """MAAS's API has no id for an installation, so its oldest VM host stands for it."""
    oldest = listing.hosts[min(listing.hosts)] if listing.hosts else {}
    return fingerprint("maas", str(oldest.get("id")), node_id(oldest) or oldest.get("name", ""))


def _host(host: Json, guests: int, listed: Sequence[Vm]) -> Host:
    # `available` ignores overcommit, so room is worked out as compose does it: total * ratio - used.
    used = host["used"]
    return Host(
        name=host["name"],
        cpu=host["total"]["cores"] * CORE,
        memory=host["total"]["memory"],
        unlisted=Load(
            vms=max(guests - len(listed), 0),
            cpu=max(used["cores"] * CORE - sum(vm.cpu for vm in listed), 0),
            memory=max(used["memory"] - sum(vm.memory for vm in listed), 0),
        ),
        zone=host["zone"]["name"],
        pool=(host.get("pool") or {}).get("name"),
        tags=frozenset(host["tags"]),
        managed=host["name"].strip().lower().startswith(_MANAGED_PREFIX),
        cpu_overcommit=Fraction(str(host["cpu_over_commit_ratio"])),
        memory_overcommit=Fraction(str(host["memory_over_commit_ratio"])),
        overcommit_enforced=True,
    )


def _storage(host: Json, pool: Json) -> Storage:
    free = max(pool["available"], 0) // machines.MIB
    return Storage(pool["name"], frozenset({host["name"]}), free, default=bool(pool.get("default")))


def _with_health(host: Host, listed: Json, node: Json | None) -> Host:
    down = why_down(node) if node else None
    why = down or _why_unusable(listed, node)
    return replace(
        host,
        online=down is None,
        closed=Obstacle("not_ready", why) if why else None,
        networks=machines.networks_of(node) if node else None,
    )


def why_down(node: Json) -> str | None:
    if node.get("power_state") == "off":
        return f"its machine {node['hostname']} is powered off"
    if _is_machine(node) and (status := node.get("status_name")) != "Deployed":
        return f"its machine {node['hostname']} is {status}, not Deployed"
    return None


def _why_unusable(host: Json, node: Json | None) -> str | None:
    """Why a host that may well be up cannot be trusted with new VMs."""
    if not (host["total"]["cores"] and host["total"]["memory"]):
        sizes = f"{host['total']['cores']} cores and {host['total']['memory']} MiB"
        return f"it reports {sizes}, as a host does until its hardware report arrives"
    if not (host["cpu_over_commit_ratio"] and host["memory_over_commit_ratio"]):
        return "it has an overcommit ratio of 0"
    if "composable" not in host["capabilities"]:
        return "MAAS cannot compose VMs on it"
    if not host["storage_pools"]:
        return "it has no storage pool"
    # A new VM inherits these, and MAAS looks at them only after the hypervisor has made it.
    if unfit := [tag for tag in host["tags"] if not tags.NAME.fullmatch(tag)]:
        return f"its tag '{unfit[0]}' is not one that a machine may have, so composing on it would fail"
    # Only libvirt has networks of its own to put a VM on. A machine that is hidden may carry a cordon.
    if node is None and (node_id(host) or host.get("type") != "virsh"):
        return _NO_MACHINE
    if node and machines.lack_dhcp(interface.get("vlan") for interface in node.get("interface_set") or ()):
        return f"its machine {node['hostname']} is on no VLAN with DHCP from MAAS or a relay to one, which a VM needs"
    return None


def _why_in_doubt(node: Json | None) -> str | None:
    """Why MAAS's records do not tell whether a host is up."""
    if node is None or "power_state" not in node:  # a device has none
        return _NO_MACHINE
    # A controller seldom has power control, and reports its own services instead.
    serving = not _is_machine(node) and any(one["status"] == "running" for one in node.get("service_set") or ())
    if node["power_state"] != "on" and not serving:
        return f"the power state of its machine {node['hostname']} is {node['power_state']}"
    return None


def _is_machine(node: Json) -> bool:
    return bool(node["node_type_name"] == "Machine")


def _with_cordons(host: Host, ours: Cordons, node: Json | None) -> Host:
    present = machines.tags_of(node or {})
    cordons = [*ours.by_owner.values(), *filter(None, [capi.foreign_cordon(present, ours.tags)])]
    return replace(
        host,
        cordons=tuple(sorted(cordons, key=lambda cordon: cordon.owner)),
        cordon_incomplete=bool(node and ours.by_owner and capi.tags_for_a_cordon(present)),
    )
