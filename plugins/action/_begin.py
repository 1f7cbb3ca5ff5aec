# Copyright (c) Berth contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""For Berth's roles only: checks the role's variables, refuses any that no role knows, and returns `dry_run`.

Ansible's own check prints the whole argument spec when it fails, so Berth's playbooks leave the check to this.
`ansible_check_mode` knows only of --check, and is false under the keyword `check_mode: true`.

refuse: the role's own reasons to fail, one a line.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase

from ..module_utils._engine.errors import InputError
from ..plugin_utils._roles.variables import options_of, unknown_variables
from ..plugin_utils._terminal.screen import refused
from ..plugin_utils._values import from_text, is_blank, lines

# The roles pass these through the filter `from_text`, whose failure Ansible would bury in a trace of templates.
_STRUCTURES = (
    "berth_connection",
    "berth_control_planes",
    "berth_delete",
    "berth_metrics",
    "berth_plan",
    "berth_policy",
    "berth_replacements",
    "berth_vms",
)


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset({"refuse"})
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables = task_vars or {}
        role = Path(variables["role_path"]).name
        if unknown := list(unknown_variables(variables, role)):
            return refused(self._task, unknown)
        options = options_of(role)
        given = self._templar.template({name: variables[name] for name in options if name in variables})
        if faults := [*_faults(options, given), *lines(self._task.args.get("refuse"))]:
            return refused(self._task, faults)
        return {"changed": False, "dry_run": bool(self._task.check_mode)}


def _faults(options: Mapping[str, Any], given: dict[str, Any]) -> Iterator[str]:
    for name, option in options.items():
        if option.get("required") and is_blank(given.get(name)):
            about = " ".join(lines(option["description"])).partition(". ")[0]
            yield f"{name}: missing. {about.removesuffix('.')}"
        elif name in _STRUCTURES and name in given:
            yield from _structure_faults(name, given[name])
    optional = {name: {**option, "required": False} for name, option in options.items()}
    yield from ArgumentSpecValidator(optional).validate(given).error_messages


def _structure_faults(name: str, value: object) -> Iterator[str]:
    try:
        found = from_text(value, name)
    except InputError as error:
        yield from error.faults
    else:
        # A module reads the others, and says what is wrong with them.
        if name in ("berth_connection", "berth_control_planes") and not isinstance(found, Mapping):
            yield f"{name}: expected a dictionary, or one as JSON or YAML text"
