# Copyright (c) Berth contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""For Berth's roles only: `debug`, `assert` and `set_fact` in one task, which prints plain text.

text: lines to show.
refuse: reasons to fail, one a line. With none, the task passes.
code: the `error.code` of that failure.
note: values to return as `noted`, for `register` to keep as they are now.
"""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._terminal.screen import refused, show
from ..plugin_utils._values import lines


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset({"text", "refuse", "code", "note"})
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments = self._task.args
        if faults := lines(arguments.get("refuse")):
            return refused(self._task, faults, arguments.get("code", "invalid_input"))
        show(self._task, lines(arguments.get("text")))
        return {"changed": False, "noted": arguments.get("note", {})}
