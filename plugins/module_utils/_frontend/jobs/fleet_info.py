"""The work of the modules that read a whole site: fleet_info and maintenance_waves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..._engine.analysis.failover import hosts_at_risk, without_second_copy
from ..._engine.analysis.headroom import headroom
from ..._engine.analysis.violations import violations
from ..._engine.errors import BerthError
from ..._engine.fit.explanations import room_left
from ..._engine.fit.ledger import Ledger
from ..._engine.formats import fields
from ..._engine.formats.export import write_fleet
from ..._engine.formats.requests import read_request
from ..._engine.goals.drain.goal import Drain
from ..._engine.goals.scope import Scope
from ..._engine.goals.update_marks import check_references
from ..._engine.goals.waves import plan_waves
from ..._engine.model import Cordon, Fleet, Host, Names, Vm
from ..._engine.model.policy import Policy
from ..._engine.model.request import Request
from ..._engine.model.units import show_mib
from ..._execution.survey import survey
from ..._providers.registry import BLOCKS
from ..results import shortened
from ..runner import Call


def whole_site(call: Call, inspect: bool, requests: Sequence[Request] = ()) -> Fleet:
    def to_inspect(fleet: Fleet) -> list[Vm]:
        return list(fleet.vms.values()) if inspect else []

    policy = call.policy
    fleet = survey(call.provider, policy, Scope(everything=True, resizing=True), to_inspect).fleet
    call.check_names(fleet, requests)
    return fleet


def describe_fleet(call: Call) -> None:
    policy, inspect, size = call.policy, call.options["inspect"], _size(call)
    fleet = whole_site(call, inspect, [size] if size else ())
    if inspect:
        fleet = replace(fleet, images=call.provider.images(None))
    broken, at_risk = violations(fleet, policy), hosts_at_risk(fleet, policy)
    lines, only_here = host_lines(fleet, policy), without_second_copy(fleet)
    call.result |= {
        "fleet": write_fleet(fleet),
        "violations": [
            {"rule": one.rule, "message": one.message, "hosts": list(one.hosts), "vms": list(one.vms)} for one in broken
        ],
        "failover": {"at_risk": list(at_risk), "stranded": at_risk, "no_second_copy": only_here},
    }
    lines += shortened([f"Violation: {one.message}" for one in broken])
    lines += shortened([f"At risk: without {name}, no host for {', '.join(vms)}" for name, vms in at_risk.items()])
    lines += shortened([f"No second copy: {', '.join(vms)} on {name}" for name, vms in only_here.items()])
    if size:
        check_references(fleet, [size])
        images = fleet.images or (call.provider.images([size]) if size.image else ())
        call.result["headroom"] = count = headroom(replace(fleet, images=images), policy, size)
        lines.append(f"Headroom: {count} more of that size")
    call.result["summary"] = "\n".join(lines)


def host_lines(fleet: Fleet, policy: Policy) -> list[str]:
    ledger = Ledger(fleet, policy)
    return shortened([_host_line(ledger, host) for host in fleet.hosts.values()])


def _host_line(ledger: Ledger, host: Host) -> str:
    guests = ledger.guests[host.name]
    parts = [f"{guests} {'VM' if guests == 1 else 'VMs'}"]
    if host.online and host.slots is None:
        parts.append(f"{room_left(ledger, host)} free")
        parts += [f"{show_mib(host.reserved_memory)} reserved"] if host.reserved_memory else []
    if host.slots and not host.slots_unknown:
        parts.append(
            "room for " + (" or ".join(f"{n} {kind}" for kind, n in sorted(host.slots.items()) if n) or "none")
        )
    states = {"offline": not host.online, "pending": host.pending, "not used by Berth": host.off_limits}
    parts += [state for state, holds in states.items() if holds]
    parts += [host.closed.message] if host.closed else []
    parts += [f"cordoned by {cordon.owner}" for cordon in host.cordons]
    return f"{host.name}{f' ({host.label})' if host.label else ''}: {', '.join(parts)}"


def _size(call: Call) -> Request | None:
    size = call.options["headroom_for"]
    if size is None:
        return None
    if not isinstance(size, Mapping) or size.keys() & {"name", "count", "own_host"}:
        raise fields.refuse(size, "headroom_for", "the size and rules of one VM, without `name`, `count` or `own_host`")
    return call.provider.prepare(read_request({**size, "name": "one-more"}, BLOCKS, "headroom_for"))


def split_into_waves(call: Call) -> None:
    policy, options = call.policy, call.options
    max_hosts, owner = fields.integer(1)(options["max_hosts"], "max_hosts"), fields.name(options["owner"], "owner")
    named = fields.names(call.listed("hosts"), "hosts")

    def to_inspect(fleet: Fleet) -> list[Vm]:
        """Every host but the wave's may have to take VMs, or to give some up."""
        return [vm for vm in fleet.vms.values() if fleet.hosts[vm.host].online]

    fleet = survey(call.provider, policy, Scope(everything=True), to_inspect).fleet
    specs = call.requests()
    call.check_names(fleet, [spec for spec in specs if fleet.named(spec.name)])
    hosts = named or _usable_hosts(fleet, owner, call.warnings)
    cordon, native = Cordon(owner, drained=True), options["native_maintenance"]
    drain = Drain(hosts, cordon, call.allow, native, specs, make_room=options["make_room"])
    # Advice adds no host, so no wave may count on it.
    offers = tuple(offer for offer in call.offers if offer.hardware or call.provider.traits.plans_only)
    found = plan_waves(replace(fleet, offers=offers), policy, drain, max_hosts)
    call.result |= {
        "waves": found.waves,
        "resumed": found.resumed,
        "blockers": [one.as_dict() for one in found.blockers],
    }
    if found.blockers:
        lines = [f"{one.host} cannot be drained: {one.message}" if one.vm else one.message for one in found.blockers]
        raise BerthError("blocked", "\n".join(shortened(lines)))
    lines = [f"Wave {number}: {', '.join(wave)}" for number, wave in enumerate(found.waves, start=1)]
    if found.resumed:
        lines[0] += f" (left cordoned by {owner})"
    call.result["summary"] = "\n".join(shortened(lines)) or "There are no hosts to maintain."


def _usable_hosts(fleet: Fleet, owner: str, warnings: list[str]) -> Names:
    hosts = [host for host in fleet.hosts.values() if not (host.off_limits or host.name in fleet.released)]
    offline = [host.name for host in hosts if not (host.online or host.cordon_of(owner))]
    warnings += [f"{name} is offline, and is in no wave" for name in offline]
    return frozenset(host.name for host in hosts).difference(offline)
