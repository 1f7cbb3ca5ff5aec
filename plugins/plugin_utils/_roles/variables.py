"""Which `berth_` variables there are. Ansible passes over a misspelt one, and the role would act without it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from ansible.module_utils.common.yaml import yaml_load

from ...module_utils._engine.errors import InputError

PREFIX = "berth_"

_ROLES = Path(__file__).parents[3] / "roles"
_SURVEY = "berth_survey_"
_OF_NEW_VMS = ("berth_vm_id", "berth_vm_host", "berth_vm_site")
# Each is known only beside the private variable that shows where Berth set it. From anybody else, `berth_host` is a
# misspelt `berth_hosts`, and as an extra variable it would even replace the one that a hook is given.
_SET_BESIDE = {
    "berth_host": "__berth_call",
    "berth_host_name": "__berth_call",
    "berth_vm": "__berth_call",
    "berth_host_done": "__berth_done",
    "berth_awx_stage": "__berth_in_awx",
}


@cache
def options_of(role: str) -> Mapping[str, Any]:
    """The role's variables, from its argument spec."""
    text = (_ROLES / role / "meta" / "argument_specs.yml").read_text(encoding="utf-8")
    options: Mapping[str, Any] = yaml_load(text)["argument_specs"]["main"]["options"]
    return options


def _roles() -> list[str]:
    return sorted(path.parents[1].name for path in _ROLES.glob("*/meta/argument_specs.yml"))


def unknown_variables(variables: Mapping[str, Any], role: str | None = None) -> Iterator[str]:
    """A fault for each variable that looks like Berth's, and that no role takes or sets."""
    own = options_of(role) if role else {}
    # Most runs have only the role's own, and need not read the other specs.
    others = sorted(name for name in map(str, variables) if name.lower().startswith(PREFIX) and name not in own)
    if not others:
        return
    settings = {name for one in _roles() for name in options_of(one)}
    known = settings | _published(variables, settings)
    for name in others:
        is_ours = name.startswith(PREFIX) or name.lower() in settings
        if is_ours and name not in known and not _is_registered(variables[name]):
            yield f"{name}: no role takes this variable; {_hint(name, own, settings)}"


def check_site_variables(sites: Mapping[str, Mapping[str, Any] | None]) -> None:
    """For the `vars` of AWX's sites, by name. Every job of the site would refuse them later."""
    faults = [
        f"berth_awx_sites: {name}: vars.{fault}" for name in sites for fault in unknown_variables(sites[name] or {})
    ]
    if faults:
        raise InputError(*faults)


def _published(variables: Collection[str], settings: Collection[str]) -> set[str]:
    names = {*_OF_NEW_VMS, *(name for name, beside in _SET_BESIDE.items() if beside in variables)}
    names |= {f"{PREFIX}{stem}_result" for role in _roles() for stem in (role, role.partition("_")[0])}
    if "__berth_in_awx" in variables:  # elsewhere nothing would read a survey's answer
        names |= {_SURVEY + name.removeprefix(PREFIX) for name in settings}
    return names


def _is_registered(value: object) -> bool:
    """Whether it is a task's result, which cannot be a misspelt setting."""
    return isinstance(value, Mapping) and "changed" in value


def _hint(name: str, own: Collection[str], settings: Collection[str]) -> str:
    """Names are compared without the prefix, which would make any two look alike."""
    stem, dot, key = name.lower().removeprefix(_SURVEY).removeprefix(PREFIX).partition(".")
    if dot and PREFIX + stem in settings:
        return f"put `{key}` inside the dictionary '{PREFIX}{stem}'"
    for names, cutoff in ((own, 0.8), (settings, 0.8), (own, 0.6), (settings, 0.6)):
        if nearest := get_close_matches(stem, sorted(one.removeprefix(PREFIX) for one in names), 1, cutoff):
            return f"did you mean '{PREFIX}{nearest[0]}'?"
    choices = f"this role takes {', '.join(sorted(own))}. " if own else ""
    return f"{choices}A variable of your own needs a name that does not start with {PREFIX}"
