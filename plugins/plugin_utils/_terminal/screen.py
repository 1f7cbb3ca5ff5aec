"""Prints text as it is. Ansible's default callback would print it as JSON, on one line or in quotes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ansible import constants
from ansible.utils.display import Display

from .layout import one_line, site_line

_NEXT = {
    "blocked": "Blocked, for the reasons above. Remove them, or put the consents that they name in berth_allow",
    "invalid_input": "Correct the input that is named above, and run it again",
    "login_failed": "The login failed, as told above. Check berth_connection, or the provider's environment variables",
    "no_fit": "No host fits, for the reasons above. Ask for less, make room, or add a host",
    "stale_plan": "The plan is stale, as told above. Make a new one in check mode, or set berth_stale_plan=replan",
}
_OTHERWISE = "Stopped, for the reason above"
_KEPT = ("failed", "changed", "error", "warnings", "deprecations")


def show(task: Any, lines: Iterable[str], color: str | None = None) -> None:
    if not task.no_log and (text := "\n".join(map(one_line, lines))):
        Display().display(text, color=color)


def told(task: Any, failure: Mapping[str, Any]) -> dict[str, Any]:
    """Shows why a task failed, and returns the result for Ansible to print.

    In Berth's own playbooks that says only what to do next. Any other play may have a `rescue` that reads all of it.
    """
    if task.no_log or task.ignore_errors or Display().verbosity:
        return dict(failure)
    show(task, [site_line(failure["plan"])] if failure.get("plan") else [])
    show(task, failure["msg"].splitlines(), constants.config.get_config_value("COLOR_ERROR"))
    if not task.get_vars().get("__berth_own_play"):
        return dict(failure)
    kept = {key: value for key, value in failure.items() if key in _KEPT or key.startswith("_ansible_")}
    return kept | {"msg": _NEXT.get(failure["error"]["code"], _OTHERWISE)}
