"""The steps on hosts that go with a plan's steps on VMs: adding them, waiting for them, and giving them back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...model import Fleet, Host, Names
from ...model.units import show_cpu, show_mib
from ...plan.draft import Draft
from ...plan.effects import fleet_after
from ...plan.idle_hosts import idle_hosts
from ...plan.ordering import ordered
from ...steps import AddHost, ReleaseHost, StartVm, Step, StopVm, step_to_get


def with_host_steps(draft: Draft, steps: Sequence[Step], hosts: Iterable[Host], serving: Names) -> Draft:
    """The finished draft. `hosts` holds the planned ones, and `serving` names the VMs that the task is about."""
    targets = {step.host if isinstance(step, StartVm) else step.arrives_on for step in steps}
    awaited = [host for host in hosts if host.pending and host.name in targets]
    planned = [host for host in awaited if host.planned]
    real = {name: host for name, host in draft.fleet.hosts.items() if not host.planned}
    if planned or len(real) < len(draft.fleet.hosts):
        draft = replace(draft, fleet=replace(draft.fleet, hosts=real).with_hosts(planned))
    draft = replace(draft, serving=serving)
    steps = [*(step_to_get(host) for host in awaited), *steps]
    if any(host.purchase for host in draft.fleet.hosts.values()):
        steps += release_steps(idle_hosts(fleet_after(draft, steps), serving, draft.fleet))
    notes = [
        f"how many VMs {host.name} holds is not known until it is there. The plan is made again then, "
        "and may need more hosts"
        for host in hosts_to_learn_from(draft.fleet, steps)
    ]
    stopping = (step.vm_in(draft) for step in steps if isinstance(step, StopVm) or step.mode == "restart")
    notes += [f"{vm.name}: {caveat}" for vm in stopping if vm for caveat in vm.mobility.caveats]
    return ordered(replace(draft, warnings=(*draft.warnings, *notes)), steps)


def release_steps(hosts: Iterable[Host]) -> list[Step]:
    return [ReleaseHost(host=host.name) for host in hosts]


def hosts_to_learn_from(fleet: Fleet, steps: Iterable[Step]) -> list[Host]:
    """One host of each kind whose slots the steps only guess at. A single VM on a single host is no guess."""
    arrivals = Counter(step.arrives_on for step in steps)
    kinds: dict[str, list[Host]] = {}
    for host in sorted(fleet.hosts.values(), key=lambda host: host.planned):
        if host.slots_unknown and host.hardware and arrivals[host.name]:
            kinds.setdefault(host.hardware.kind, []).append(host)
    return [hosts[0] for hosts in kinds.values() if sum(arrivals[host.name] for host in hosts) > 1]


def advice(draft: Draft) -> list[str]:
    """The planned hosts that nobody sells, and that somebody would have to install."""
    hosts = (draft.fleet.hosts[step.host] for step in draft.steps if isinstance(step, AddHost))
    wanted = Counter((h.purchase.offer, h.cpu, h.memory, h.zone) for h in hosts if h.purchase and not h.hardware)
    return [
        f"add {count} {'host' if count == 1 else 'hosts'} of shape {offer} ({show_cpu(cpu)}, {show_mib(memory)})"
        + (f" in zone {zone}" if zone else "")
        for (offer, cpu, memory, zone), count in wanted.items()
    ]
