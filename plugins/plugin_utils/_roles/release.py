"""Releases the hosts that a drain or a pack has emptied, if Berth allocated them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .run import Result, Run, is_blocked

_NOT_OURS = (
    "is not released, since Berth did not allocate it, and is still billed; "
    "the module dedicated_host releases it by its id"
)


def release_options(run: Run, **which: Any) -> dict[str, Any]:
    return run.settings.limits() | {"state": "absent", "allocated_only": True, **which}


def check_releases(run: Run) -> None:
    """Changes nothing, and fails on a provider that has no hosts to release."""
    run.call("dedicated_host", release_options(run, host_ids=[]), check=True)


def release(run: Run, hosts: Sequence[str]) -> list[str]:
    """Returns those of the hosts that it released, or would. The rest are not Berth's.

    In a dry run the VMs are still there, so the module blocks the hosts that the real run would release.
    """
    if not hosts:
        return []

    def is_expected(failure: Result) -> bool:
        return run.dry_run and is_blocked(failure)

    plan = run.call("dedicated_host", release_options(run, host_ids=list(hosts)), tolerate=is_expected)["plan"]
    return sorted({one.get("host") for one in plan["steps"] + plan["blockers"]} & set(hosts))


def release_notes(run: Run, released: Sequence[str], wanted: Sequence[str] = ()) -> list[str]:
    return [
        *(f"{host}: then release it" if run.dry_run else f"{host} is released" for host in released),
        *(f"{host} {_NOT_OURS}" for host in wanted if host not in released),
    ]
