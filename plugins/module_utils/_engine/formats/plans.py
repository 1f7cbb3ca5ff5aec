"""Reads a saved plan."""

from __future__ import annotations

from typing import Any

from ..errors import InputError
from ..plan.draft import ACTIONS, HOST_ACTIONS, MODES, PLAN_VERSION, POWER_OFF, RESIZE_MODES, Blocker, Plan, Step
from ..text import is_starred
from . import fields, sizing, verbatim


def _vm_name(value: object, path: str) -> str:
    """As its provider spells it, which need not be a name that Berth would accept from a user."""
    return str(value) if isinstance(value, str) and not is_starred(value) else fields.name(value, path)


_STEP_KEYS = {
    "id": fields.integer(1),
    "action": fields.choice(ACTIONS),
    "mode": fields.choice((*RESIZE_MODES, POWER_OFF)),
    "size": sizing.size,
    "after": fields.items(fields.integer(1)),
    "minimum_hours": fields.integer(1),
    "vm": _vm_name,
    **dict.fromkeys(("vm_id", "vm_uid", "host", "from", "to", "offer", "zone", "reason"), fields.name),
}
_BLOCKER_KEYS: dict[str, fields.Reader[Any]] = {
    "vm": _vm_name,
    **dict.fromkeys(("vm_id", "host"), fields.name),
    "reason": fields.text,
    "message": verbatim.stored(fields.text),  # it starts with a name
    "impossible": fields.boolean,
}

# The keys that each action needs, beside `id` and `action`.
_NEEDS = {
    **{action: {"host"} for action in HOST_ACTIONS},
    "add_host": {"host", "offer"},
    "create": {"vm", "host"},
    "move": {"vm", "vm_id", "from", "to", "mode", "reason"},
    "resize": {"vm", "vm_id", "host", "size", "mode"},
}
_NEEDS_OTHERWISE = {"vm", "vm_id", "host"}
_MODES = {"move": MODES, "resize": RESIZE_MODES, "stop": (POWER_OFF,)}


def read_plan(value: object, path: str = "plan") -> Plan:
    value = verbatim.as_listed(fields.unwrapped(value, "plan"), path)
    fields.require_version(value, path, PLAN_VERSION)
    keys = {
        "version": fields.integer(),
        "site": fields.name,
        "site_name": fields.name,
        "steps": fields.items(_step),
        "blockers": fields.items(_blocker),
    }
    values = fields.record(value, path, keys, required=("version", "site"))
    del values["version"]
    return Plan(**values)


def _step(value: object, path: str) -> Step:
    values = fields.record(value, path, _STEP_KEYS, required=("id", "action"))
    action = values["action"]
    needed = _NEEDS.get(action, _NEEDS_OTHERWISE)
    if action == "resize" and "to" in values:
        needed = needed - {"host"} | {"from", "to"}
    optional = {"id", "action", "after"} | ({"vm_id", "vm_uid", "reason"} if "vm" in needed else set())
    optional |= {"add_host": {"zone", "minimum_hours"}, "stop": {"mode"}}.get(action, set())
    faults = [f"{path}.{key}: missing; a {action} step needs it" for key in sorted(needed - values.keys())]
    faults += [f"{path}.{key}: a {action} step has no such key" for key in sorted(values.keys() - needed - optional)]
    if (modes := _MODES.get(action)) and values.get("mode", modes[0]) not in modes:
        faults.append(f"{path}.mode: a {action} needs one of: {', '.join(modes)}")
    if faults:
        raise InputError(*faults)
    return Step(source=values.pop("from", None), target=values.pop("to", None), **values)


def _blocker(value: object, path: str) -> Blocker:
    return Blocker(**fields.record(value, path, _BLOCKER_KEYS, required=("reason", "message")))
