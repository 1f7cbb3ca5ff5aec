"""The work of the module cp_tag."""

from __future__ import annotations

from ..._engine.formats import fields
from ..._engine.goals.update_marks import Membership
from ..call import Call
from ..changing import change


def tag_members(call: Call) -> None:
    options = call.options
    cluster, present = fields.name(options["cluster"], "cluster"), options["state"] == "present"
    if options["exclusive"] and not present:
        raise fields.refuse(True, "exclusive", "false with `state: absent`; to remove every member, use `vms: []`")
    goal = Membership(cluster, sorted(fields.names(call.listed("vms"), "vms")), present, options["exclusive"])
    _, _, fleet = change(call, goal, f"cp_tag ({cluster})")
    members = [vm for vm in fleet.vms.values() if vm.rules.control_plane == cluster]
    call.result["members"] = [
        {"name": vm.name, "id": vm.id, "host": vm.host, "zone": fleet.hosts[vm.host].zone} for vm in members
    ]
    listed = ", ".join(f"{vm.name} on {vm.host}" for vm in members) or "no members"
    call.result["summary"] += f"\nControl plane {cluster}: {listed}"
