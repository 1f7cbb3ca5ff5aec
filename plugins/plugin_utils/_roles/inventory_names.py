"""What the inventory calls a site's hosts and VMs. Two sites may use the same names, so a name alone proves nothing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ansible.constants import LOCALHOST

from ...module_utils._engine.errors import InputError
from ...module_utils._engine.formats import fields
from .._inventory.handover import UNREAD_SOURCE
from .._inventory.naming import usable

Hostvars = Mapping[str, Mapping[str, Any]]
Vm = Mapping[str, Any]


@dataclass(frozen=True)
class _Listed:
    """A host of the inventory. What its variables do not say is None."""

    inventory_name: str
    name: str
    is_vm: bool
    site: str | None
    id: str | None
    has_address: bool

    @classmethod
    def of(cls, inventory_name: str, variables: Mapping[str, Any]) -> _Listed:
        def first(*keys: str) -> str | None:
            return next((str(variables[key]) for key in keys if key in variables), None)

        is_vm = variables.get("fleet_kind") == "vm" or "berth_vm_id" in variables
        site, id = first("fleet_site", "berth_vm_site"), first("berth_vm_id", "fleet_id")
        return cls(
            inventory_name,
            first("fleet_name") or inventory_name,
            is_vm,
            site,
            id,
            bool(variables.get("fleet_addresses")),
        )


class _Inventory:
    """The inventory, as one site sees it."""

    def __init__(self, hostvars: Hostvars, site: str, unread: str | None) -> None:
        self._site, self._unread = site, unread
        self.listed = {name: _Listed.of(name, hostvars[name]) for name in sorted(hostvars)}
        hosts = [one for one in self.listed.values() if not one.is_vm]
        self.hosts: dict[str, list[_Listed]] = {}
        for one in hosts:
            self.hosts.setdefault(one.name, []).append(one)
        self._vms = {one.id: name for name, one in self.listed.items() if one.is_vm and one.site == site}
        self._own_hosts = {one.name: one.inventory_name for one in reversed(hosts) if one.site == site}
        prefixes = (listed.removesuffix(name) for name, listed in self._own_hosts.items() if listed.endswith(name))
        self._prefix = min(prefixes, default="")
        # Hosts without an address take no login, and come and go in the middle of a play.
        self._takes_logins = any(one.has_address for one in hosts if one.site == site)

    def host(self, name: str) -> str:
        """The inventory's name of this very host, or its own name where nothing else could be meant by that."""
        if name in self._own_hosts:
            return self._own_hosts[name]
        if self._unread:
            raise self._doubt(name, f"{self._unread} could not be read; see the warnings above")
        if self._prefix and not self._takes_logins and self._prefix + name not in self.listed:
            return self._prefix + name
        namesakes = self.hosts.get(name, [])
        claims = [one.inventory_name for one in namesakes if one.site is None]
        if len(claims) == 1 and not self._prefix:
            return claims[0]
        if self._prefix or self._takes_logins:
            raise self._doubt(name, f"it lists the site's other hosts, and no {self._prefix}{name}. Refresh it")
        if others := [one.inventory_name for one in namesakes] or [name] * (name in self.listed or name in LOCALHOST):
            raise self._doubt(
                name,
                f"{' or '.join(others)} may be another machine. List this site with the plugin berth.placement.fleet "
                f"and a `host_prefix`, or give the right host `fleet_name: {name}` and `fleet_site: {self._site}`",
            )
        return name

    def _doubt(self, name: str, why: str) -> InputError:
        return InputError(f"{name}: the inventory does not say which of its hosts this is, since {why}")

    def delegate(self, name: str) -> str:
        """A node's name, or any name of the inventory that is not known to be something else."""
        one = self.listed.get(name)
        if one and one.site == self._site and not one.is_vm:
            return name
        if name not in self._own_hosts and one and (one.is_vm or one.site):
            raise InputError(f"berth_ha_delegate: {name} is no node of this site")
        is_a_node = any(host.inventory_name != name or host.site for host in self.hosts.get(name, ()))
        return self.host(name) if is_a_node else name

    def vm(self, vm: Vm) -> str:
        """The name that the VM has in the inventory, or else the one that the inventory plugin would give it."""
        if vm["id"] in self._vms:
            return self._vms[vm["id"]]
        name: str = self._prefix + vm["name"]
        one = self.listed.get(name)
        is_other = one and (one.site not in (None, self._site) or (one.site and not one.is_vm))
        return f"{name}_{usable(vm['id'])}" if is_other or name in LOCALHOST else name


def hook_names(
    variables: Mapping[str, Any],
    site: str,
    hosts: Iterable[str],
    vms: Sequence[Vm] = (),
    ha_hosts: Sequence[str] = (),
    ha_delegate: str = "",
) -> dict[str, Any]:
    """The inventory's names of `hosts` by name, of `vms` by id, and of where `ha-manager` runs for `ha_hosts`."""
    inventory, faults = _read(variables, site), fields.Faults()
    names, delegates = {}, {}
    for name in inventory.hosts:  # a role that includes this one may have hooks for other hosts
        with suppress(InputError):
            names[name] = inventory.host(name)
    for name in dict.fromkeys(hosts):
        with faults.gather():
            names[name] = inventory.host(name)
    for name in ha_hosts:
        with faults.gather():
            delegates[name] = inventory.delegate(ha_delegate) if ha_delegate else _reachable(inventory, name)
    faults.report()
    listed = {vm["id"]: name for vm in vms if (name := inventory.vm(vm)) in inventory.listed}
    return {"hosts": names, "vms": listed, "ha_delegates": delegates}


def _reachable(inventory: _Inventory, name: str) -> str:
    """Left to itself, Ansible would log in to whatever machine answers to a name that the inventory does not know."""
    if (found := inventory.host(name)) not in inventory.listed:
        raise InputError(
            f"berth_ha_maintenance runs ha-manager on a node, and the inventory has no host named {name}. "
            "Add it, or name any node of the cluster in berth_ha_delegate"
        )
    return found


def login_names(variables: Mapping[str, Any], site: str, hosts: Iterable[str]) -> dict[str, str]:
    """The inventory's names of hosts that Berth itself logs in to. As for ha-manager, each must be listed."""
    inventory, faults, names = _read(variables, site), fields.Faults(), {}
    for name in hosts:
        with faults.gather():
            names[name] = inventory.host(name)
    faults.report()
    if unlisted := [name for name, listed in names.items() if listed not in inventory.listed]:
        raise InputError(
            f"berth_upgrade logs in to each host, and the inventory has none named {' or '.join(unlisted)}. "
            "Add them, or list the site with the inventory plugin berth.placement.fleet"
        )
    return names


def new_vm_names(variables: Mapping[str, Any], site: str, vms: Sequence[Vm]) -> dict[str, str]:
    """By id, the names under which VMs join the inventory. Ansible would make one host of two that share a name."""
    inventory = _read(variables, site)
    return {vm["id"]: inventory.vm(vm) for vm in vms}


def _read(variables: Mapping[str, Any], site: str) -> _Inventory:
    hostvars = {name: variables["hostvars"][name] for name in variables["groups"]["all"]}
    return _Inventory(hostvars, site, variables.get(UNREAD_SOURCE))
