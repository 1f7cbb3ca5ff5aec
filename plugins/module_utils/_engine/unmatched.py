"""Warnings about names that match nothing, where a refusal would be wrong: the thing may be made later, or be gone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from .model import NO_RULES, Fleet, Rules, Vm
from .policy import Match, Policy
from .request import Request


def in_task(policy: Policy, fleet: Fleet, requests: Sequence[Request] = ()) -> list[str]:
    """For a fleet with the policy applied."""
    entries = {request.path: request.rules for request in requests}
    entries |= {f"policy.vm_overrides[{index}]": one.rules for index, one in enumerate(policy.vm_overrides)}
    return [*_idle_overrides(policy, fleet, requests), *_places(entries.items(), fleet)]


def in_fleet_file(fleet: Fleet) -> list[str]:
    """An export may hold rules on hosts that have left the site since."""
    return [
        f"fleet_file: `{key}` of {vm.name} has '{name}', and no host is named so"
        for vm in fleet.vms.values()
        for rules in (vm.marks.rules, vm.implied)
        if rules is not NO_RULES
        for key in ("only_hosts", "not_hosts")
        for name in sorted(getattr(rules, key))
        if name not in fleet.hosts and name not in fleet.released
    ]


def _idle_overrides(policy: Policy, fleet: Fleet, requests: Sequence[Request]) -> Iterator[str]:
    for index, one in enumerate(() if fleet.elastic else policy.host_overrides):
        if not any(map(one.match.covers, fleet.hosts.values())):
            yield f"policy.host_overrides[{index}]: no host has {_described(one.match)}, so it has no effect"
    # What cannot be seen is not called absent.
    if not policy.vm_overrides or fleet.nameless() or any(host.unlisted.vms for host in fleet.hosts.values()):
        return
    vms = [*fleet.vms.values(), *(Vm("", request.name, tags=request.tags) for request in requests)]
    for index, override in enumerate(policy.vm_overrides):
        if not any(map(override.match.covers, vms)):
            yield f"policy.vm_overrides[{index}]: no VM has {_described(override.match)}, so it has no effect now"


def _described(match: Match) -> str:
    return " and ".join(f"the {key} '{value}'" for key, value in vars(match).items() if value)


def _places(entries: Iterable[tuple[str, Rules]], fleet: Fleet) -> Iterator[str]:
    if fleet.elastic or fleet.offers:  # the host may be one that is yet to be added
        return
    hosts = fleet.hosts.values()
    known = {"zone": {host.zone for host in hosts}, "pool": {host.pool for host in hosts}}
    tags = {tag for host in hosts for tag in host.tags | host.reserved_for}
    for path, rules in entries:
        for key, names in known.items():
            if (name := getattr(rules, key)) and name not in names:
                yield f"{path}.{key}: no host is in the {key} '{name}'"
        yield from (f"{path}.host_tags: no host has the tag '{tag}'" for tag in sorted(rules.host_tags - tags))
