"""The work of the modules that are about VMs: vm_host_select, vm, vm_info and cp_tag."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..._engine.analysis.unmatched import Stakes
from ..._engine.decide import decide
from ..._engine.formats import fields
from ..._engine.formats.export import write_vm
from ..._engine.goals.goal import Goal
from ..._engine.goals.hosts.host_steps import advice
from ..._engine.goals.named import existing, unseen_warnings
from ..._engine.goals.place import Place
from ..._engine.goals.remove import Remove
from ..._engine.goals.resize.goal import opted_in
from ..._engine.goals.scope import Scope
from ..._engine.goals.update_marks import Adopt, Membership
from ..._engine.model import ANY_STORAGE, Fleet, Vm
from ..._engine.model.request import Request
from ..._engine.model.units import cores, gib
from ..._engine.plan.idle_hosts import emptied_hosts
from ..._engine.speed import altered
from ..._engine.steps import AddHost, CreateVm, DeleteVm
from ..._execution.intents import has_id
from ..._execution.survey import survey, survey_for
from ..._execution.task import refusal
from ..results import described_host, shortened
from ..runner import Call

Found = Sequence[tuple[Request, Vm]]


def select(call: Call) -> None:
    policy, requests = call.policy, call.requests()
    goal = Place(requests, selecting=True, explain=call.options["explain"])
    offers = tuple(call.offers)
    fleet = survey_for(call.provider, policy, goal, goal.scope).fleet
    call.check_names(fleet, requests)
    decision = decide(replace(fleet, offers=offers), policy, goal)
    draft = decision.draft
    explanation = {request.name: draft.findings.explanation[request.name] for request in requests}
    call.result |= {"plan": decision.plan.as_dict(), "explanation": explanation}
    if call.options["explain"]:
        call.result["verdicts"] = dict(draft.findings.verdicts)
    if error := refusal(decision.plan, call.options["all_or_nothing"]):
        raise error
    call.warnings += [*draft.warnings, *(blocker.message for blocker in draft.blockers)]
    landed = {step.vm: step.host for step in draft.steps if isinstance(step, CreateVm) and not step.vm_id}
    new = {name: altered(vm, host=landed[name]) for name, vm in draft.new_vms.items() if name in landed}
    found = [(one, vm) for one in requests if (vm := new.get(one.name) or existing(draft.fleet, one))]
    lines = shortened([f"{name}: {reason.partition(';')[0]}" for name, reason in explanation.items()])
    advised = advice(draft)
    to_buy = (step for step in draft.steps if isinstance(step, AddHost) and draft.fleet.hosts[step.host].hardware)
    lines += shortened([step.describe() for step in to_buy]) + [f"Advice: {line}" for line in advised]
    call.result |= {
        "placements": _placements(found),
        "hosts": _hosts(draft.fleet, found),
        "summary": "\n".join(lines) or "No VMs were asked for.",
        **({"advice": advised} if advised else {}),
    }
    if len(requests) == 1:
        call.result["host"] = found[0][1].host if found else None


def ensure(call: Call) -> None:
    state = call.options["state"]
    requests = call.requests(sized=state == "present")
    goals: dict[str, Goal] = {
        "present": Place(requests),
        "adopted": Adopt(requests),
        "absent": Remove(requests, call.allow),
    }
    run, decision, fleet = call.change(goals[state], f"vm ({state})", requests)
    created = {step.vm for step in (report.step for report in run.journal.reports) if isinstance(step, CreateVm)}
    found = [] if state == "absent" else _found(fleet, requests)
    drift = [difference for request, vm in found for difference in _drift(request, vm)]
    surplus = _surplus(fleet, requests)
    call.result |= {
        "placements": _placements(found),
        "hosts": _hosts(fleet, found),
        "emptied_hosts": [host.name for host in emptied_hosts(fleet, decision.draft.serving, decision.draft.fleet)],
        "vms": [_described(request, vm, vm.name in created) for request, vm in found],
        "control_planes": _control_planes(found),
        "drift": drift,
        "surplus": surplus,
    }
    notes = [f"Drift: {one['name']} has {one['key']} {one['actual']}, not {one['wanted']}" for one in drift]
    notes += [f"Surplus: {name} is beyond `count`, and was left alone" for name in surplus]
    if state == "absent":
        deleted = (step.vm_in(decision.draft) for step in decision.to_run if isinstance(step, DeleteVm))
        call.result["kept_disks"] = kept = {vm.name: list(vm.kept_disks) for vm in deleted if vm and vm.kept_disks}
        notes += [f"Left and still billed: {', '.join(disks)} of {name}" for name, disks in kept.items()]
    call.result["summary"] = "\n".join([call.result["summary"], *shortened(notes)])


def _found(fleet: Fleet, requests: Sequence[Request]) -> Found:
    return [(request, vm) for request in requests if (vm := existing(fleet, request))]


def _placements(found: Found) -> dict[str, str]:
    return {vm.name: vm.host for _, vm in found}


def _hosts(fleet: Fleet, found: Found) -> list[dict[str, Any]]:
    return [described_host(fleet.hosts[name]) for name in sorted({vm.host for _, vm in found})]


def _described(request: Request, vm: Vm, created: bool) -> dict[str, Any]:
    # A VM on a host that is down cannot be asked for its address.
    requested = [request.ip] if request.ip and vm.uid is None else []
    return {
        "name": vm.name,
        "id": vm.id if has_id(vm) else None,
        "host": vm.host,
        **({"hostname": vm.hostname} if vm.hostname else {}),
        "addresses": list(vm.addresses) or requested,
        "control_plane": vm.rules.control_plane,
        "groups": [request.family] if request.family else [],
        "created": created,
    }


def _control_planes(found: Found) -> dict[str, list[str]]:
    members = defaultdict(list)
    for request, vm in found:
        if request.rules.control_plane and vm.marks.rules.control_plane == request.rules.control_plane and has_id(vm):
            members[request.rules.control_plane].append(vm.id)
    return dict(members)


def _drift(request: Request, vm: Vm) -> Iterator[dict[str, Any]]:
    """Where a VM differs from its request. What is not asked for, or not known, is not compared."""
    comparisons: dict[str, tuple[Any, Any]] = {
        "cpu": (cores(request.cpu), cores(vm.cpu)),
        "memory": (request.memory, vm.memory),
        "instance_type": (request.instance_type, vm.instance_type),
        "disk": (gib(request.disk or 0), gib(vm.boot_disk or 0)),
        "image": (request.image, vm.marks.image),
        "storage": (request.storage, sorted(vm.disks.keys() - {ANY_STORAGE})),
        "network": (request.network, sorted(vm.networks)),
        "addresses": (request.ip, list(vm.addresses) or (["dhcp"] if vm.uid else [])),
    }
    if request.instance_type:  # which settles these two
        del comparisons["cpu"], comparisons["memory"]
    if opted_in(vm) and vm.rules.bounds and vm.rules.bounds.hold(vm.size):  # its size is vm_autoscale's to set
        comparisons = {key: pair for key, pair in comparisons.items() if key not in ("cpu", "memory", "instance_type")}
    for key, (wanted, actual) in comparisons.items():
        values = actual if isinstance(actual, list) else [actual]
        if wanted and actual and wanted not in values:
            yield {
                "name": vm.name,
                "key": key,
                "wanted": wanted,
                "actual": ", ".join(actual) if values is actual else actual,
            }


def _surplus(fleet: Fleet, requests: Sequence[Request]) -> list[str]:
    families, asked = {request.family for request in requests}, {request.name for request in requests}
    numbered = (re.fullmatch(r"(.+)-[1-9]\d*", vm.name) for vm in fleet.vms.values() if vm.owned)
    return [member[0] for member in numbered if member and member[1] in families and member[0] not in asked]


def look_up(call: Call) -> None:
    policy, options = call.policy, call.options
    name = None if options["name"] is None else fields.name(options["name"], "name")
    vm_id = None if options["id"] is None else fields.name(options["id"], "id")
    if options["url"] is not None:
        vm_id = call.provider.id_in(options["url"])

    def has_the_name(vm: Vm) -> bool:
        return name in (vm.name, vm.hostname) and not vm.nameless

    def matches(fleet: Fleet) -> list[Vm]:
        return [vm for vm in fleet.vms.values() if vm.id == vm_id or (name and has_the_name(vm))]

    scope = Scope(references=frozenset(filter(None, (name, vm_id))), untied=True)
    fleet = survey(call.provider, policy, scope, matches).fleet
    call.check_names(fleet, stakes=Stakes.NONE if fleet.elastic else Stakes.HOSTS)
    vms = matches(fleet)
    if name is not None:
        if not vms and fleet.nameless():
            raise fleet.not_found(name, "name")
        call.warnings += unseen_warnings(fleet)
    described = [{"addresses": [], **write_vm(vm), "reachable": fleet.hosts[vm.host].online} for vm in vms]
    states = {True: "running", False: "stopped"}
    lines = [
        f"{vm.name} (id {vm.id}): {states[vm.running] if fleet.hosts[vm.host].online else 'unreachable'} on {vm.host}"
        for vm in vms
    ]
    call.result |= {"vms": described, "summary": "\n".join(lines) or f"There is no VM '{name or vm_id}'."}


def tag_members(call: Call) -> None:
    options = call.options
    cluster, present = fields.name(options["cluster"], "cluster"), options["state"] == "present"
    if options["exclusive"] and not present:
        raise fields.refuse(True, "exclusive", "false with `state: absent`; to remove every member, use `vms: []`")
    goal = Membership(cluster, sorted(fields.names(call.listed("vms"), "vms")), present, options["exclusive"])
    _, _, fleet = call.change(goal, f"cp_tag ({cluster})")
    members = [vm for vm in fleet.vms.values() if vm.rules.control_plane == cluster]
    call.result["members"] = [
        {"name": vm.name, "id": vm.id, "host": vm.host, "zone": fleet.hosts[vm.host].zone} for vm in members
    ]
    listed = ", ".join(f"{vm.name} on {vm.host}" for vm in members) or "no members"
    call.result["summary"] += f"\nControl plane {cluster}: {listed}"
