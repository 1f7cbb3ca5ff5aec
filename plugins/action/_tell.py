# Copyright (c) Berth contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""For Berth's roles only: `debug`, `assert` and `set_fact` in one task, which prints plain text.

text: lines to show.
site: the `site` and `site_name` that they are about.
refuse: reasons to fail, one a line. With none, the task passes.
code: the `error.code` of that failure.
note: values to return as `noted`, for `register` to keep as they are now.
decide: the name of a function of `plugin_utils/_roles`, whose answer is returned as `decided`.
given: its arguments.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._engine.errors import InputError
from ..plugin_utils._roles.deletions import deletions
from ..plugin_utils._roles.inventory_names import hook_names, new_vm_names
from ..plugin_utils._roles.policies import with_optional_overrides
from ..plugin_utils._roles.variables import check_site_variables
from ..plugin_utils._terminal.layout import site_line
from ..plugin_utils._terminal.screen import refused, show
from ..plugin_utils._values import lines


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset({"text", "site", "refuse", "code", "note", "decide", "given"})
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments = self._task.args
        if faults := lines(arguments.get("refuse")):
            return refused(self._task, faults, arguments.get("code", "invalid_input"))
        result = {"changed": False, "noted": arguments.get("note", {})}
        if "decide" in arguments:
            try:
                result["decided"] = _decisions(task_vars or {})[arguments["decide"]](**arguments["given"])
            except InputError as error:
                return refused(self._task, [str(error)])
        site = [site_line(arguments["site"])] if "site" in arguments else []
        show(self._task, [*site, *lines(arguments.get("text"))])
        return result


def _decisions(variables: Mapping[str, Any]) -> dict[str, Callable[..., object]]:
    return {
        "deletions": deletions,
        "hook_names": partial(hook_names, variables),
        "new_vm_names": partial(new_vm_names, variables),
        "site_variables": check_site_variables,
        "optional_overrides": with_optional_overrides,
    }
