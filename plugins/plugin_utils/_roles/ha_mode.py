"""Proxmox's HA maintenance mode. No API call switches it, so Ansible runs ha-manager on a node."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ...module_utils._providers.common import clock
from .._terminal.layout import one_line
from .hooks import Hooks
from .run import Result, Run, TaskFailedError, refusal
from .stages import Stage, Step
from .task_files import Tasks

_POLL_SECONDS = 3


def switching(run: Run, hooks: Hooks, hosts: Sequence[str], on: bool) -> list[Stage]:
    if not hosts:
        return []
    given = {
        "nodes": [
            {"name": host, "label": one_line(host), "delegate": hooks.names["ha_delegates"][host]} for host in hosts
        ],
        "command": "enable" if on else "disable",
        "become": run.settings.flag("berth_ha_become"),
    }
    return [
        Tasks(f"Ask HA to switch maintenance mode {'on' if on else 'off'}", "switch_ha", given),
        Step("Wait until HA has switched", partial(_wait, hosts, on)),
    ]


def _wait(hosts: Sequence[str], on: bool, run: Run) -> None:
    """A read that fails is tried again, like one that shows the old mode."""
    timeout = run.settings.number("berth_wait_timeout")
    seen: Result = {}
    for attempt in range(timeout // _POLL_SECONDS + 2):
        if attempt:
            clock.sleep(_POLL_SECONDS)
        seen = run.call("fleet_info", {"inspect": False, "policy": {}}, tolerate=lambda _: True)
        if not seen["failed"] and _in_mode(seen["fleet"]) & set(hosts) == set(hosts if on else ()):
            return
    if seen["failed"]:
        raise TaskFailedError(seen)
    mode = "on" if on else "off"
    raise refusal(f"HA did not switch maintenance mode {mode} for {', '.join(hosts)} in {timeout} s", code="timeout")


def _in_mode(fleet: Result) -> set[str]:
    return {host["name"] for host in fleet["hosts"] if any(one["native"] for one in host.get("cordons", ()))}


def foretelling(run: Run, notes: Sequence[str], hosts: Sequence[str]) -> list[Stage]:
    """Shows the notes. In a dry run the switch counts as a change beside the plan's, which takes a task."""
    if run.dry_run and hosts:
        return [Step("Show what HA is to do", partial(_foretell, notes))]
    run.show(notes)
    return []


def _foretell(notes: Sequence[str], run: Run) -> None:
    run.foretell(notes, changes=True)
