"""The role `cordon`."""

from __future__ import annotations

from .one_call import call_and_publish
from .run import Run
from .stages import Stage


def start(run: Run) -> list[Stage]:
    options = run.settings.options("hosts", "owner", "reason") | {"state": "cordoned"}
    return call_and_publish(run, "host_maintenance", options, "berth_cordon_result")
