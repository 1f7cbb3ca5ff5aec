"""A site's policy, and how it is laid over what the provider reports."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from fractions import Fraction
from typing import Any

from .errors import InputError, suggest
from .model import NO_NAMES, NO_RULES, Fleet, Host, Names, Rules, Size, Vm
from .speed import altered, without_collection

STRATEGIES = ("spread", "pack", "fewest_vms")
_RATIOS = ("cpu_overcommit", "memory_overcommit")
SITE_WIDE_HOST_KEYS = (*_RATIOS, "reserved_cpu", "reserved_memory")


@dataclass(frozen=True)
class Match:
    """Which hosts or VMs an override is for. With both a name and a tag, both must hold."""

    name: str | None = None
    tag: str | None = None

    def covers(self, thing: Host | Vm) -> bool:
        names = filter(None, (thing.name, thing.label if isinstance(thing, Host) else None))
        return (self.name is None or any(fnmatchcase(name, self.name) for name in names)) and (
            self.tag is None or self.tag.lower() in {tag.lower() for tag in thing.tags}
        )


@dataclass(frozen=True)
class HostOverride:
    match: Match
    values: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class VmOverride:
    match: Match
    rules: Rules = NO_RULES


@dataclass(frozen=True)
class Policy:
    strategy: str = "spread"
    cpu_overcommit: Fraction | None = None
    memory_overcommit: Fraction | None = None
    reserved_cpu: int | None = None
    reserved_memory: int | None = None
    memory_basis: str = "allocated"
    count_stopped: bool = True
    reserve_for: str = "size"
    control_plane_spread: str = "preferred"
    keep_failover: bool = False
    max_unavailable: int | None = None
    host_overrides: tuple[HostOverride, ...] = ()
    vm_overrides: tuple[VmOverride, ...] = ()

    @without_collection()
    def apply(self, fleet: Fleet) -> Fleet:
        """The fleet that planners see."""
        self._check_host_names(fleet)
        sets_hosts = self.host_overrides or any(getattr(self, key) is not None for key in SITE_WIDE_HOST_KEYS)
        return replace(
            fleet,
            hosts={name: self.host(host) for name, host in fleet.hosts.items()} if sets_hosts else fleet.hosts,
            vms={vm.id: self.govern(vm) for vm in fleet.vms.values()},
        )

    def govern(self, vm: Vm) -> Vm:
        """The VM with the rules in force: its marks, then its provider's, then the overrides in order."""
        rules = vm.marks.rules.plus(vm.implied)
        for override in self.vm_overrides:
            if override.match.covers(vm):
                rules = rules.plus(override.rules)
        if rules.bounds or vm.marks.resizing_to or vm.reserved:
            return altered(vm, rules=rules, reserved=self._reserved(vm, rules))
        return vm if rules is vm.rules or (vm.rules is not NO_RULES and rules == vm.rules) else altered(vm, rules=rules)

    def _reserved(self, vm: Vm, rules: Rules) -> Size | None:
        """A size that waits for a restart may be taken at any moment, with no run there to make room."""
        size = own = Size(vm.cpu, vm.memory)
        if vm.marks.resizing_to:
            size = size.at_least(vm.marks.resizing_to)
        if rules.bounds and self.reserve_for == "max":
            size = size.at_least(rules.bounds.max)
        return None if size == own else size

    def host(self, host: Host) -> Host:
        """The host as planners see it. No ratio is raised above one that its provider enforces."""
        wanted = self._as_wanted(host)
        if not host.overcommit_enforced:
            return wanted
        return replace(wanted, **{key: min(getattr(wanted, key), getattr(host, key)) for key in _RATIOS})

    def unmet(self, fleet: Fleet) -> list[str]:
        """The settings that the provider's own limits overrule, in a fleet as it was reported."""
        strict = [host for host in fleet.hosts.values() if host.overcommit_enforced]
        notes = []
        for key in _RATIOS:
            if lower := [host for host in strict if getattr(self._as_wanted(host), key) > getattr(host, key)]:
                more = f" and {len(lower) - 1} more" if len(lower) > 1 else ""
                notes.append(f"policy.{key}: the provider enforces a lower ratio on {lower[0].name}{more}, which holds")
        if strict and not self.count_stopped:
            notes.append("policy.count_stopped: the provider counts stopped VMs all the same")
        if strict and self.memory_basis == "used":
            notes.append("policy.memory_basis: the provider judges by allocated memory all the same")
        if self.reserve_for == "max" and any(host.slots is not None for host in fleet.hosts.values()):
            notes.append("policy.reserve_for: on a host with slots, a VM holds the slot of its type and no more")
        return notes

    def _as_wanted(self, host: Host) -> Host:
        site_wide = {key: getattr(self, key) for key in SITE_WIDE_HOST_KEYS if getattr(self, key) is not None}
        host = altered(host, **site_wide)
        for override in self.host_overrides:
            if override.match.covers(host):
                tags: Names = host.tags | override.values.get("tags", NO_NAMES)
                host = replace(host, **{**override.values, "tags": tags, "off_limits": False})
        return host

    def _check_host_names(self, fleet: Fleet) -> None:
        """A misspelt name would silently leave a host without its zone, or a VM without its rule."""
        for index, entry in enumerate(self.vm_overrides):
            for key in ("only_hosts", "not_hosts"):
                fleet.require_hosts(getattr(entry.rules, key), f"policy.vm_overrides[{index}].{key}")
        # Where hosts come and go, an override may be for one that is not there yet.
        for index, override in enumerate(() if fleet.elastic else self.host_overrides):
            pattern = override.match.name
            if pattern and not any(map(Match(pattern).covers, fleet.hosts.values())):
                path = f"policy.host_overrides[{index}].name"
                raise InputError(f"{path}: '{pattern}' matches no host; {suggest(pattern, fleet.hosts)}")
