"""A guest's replication jobs: where its copies are, and the sync that holds up its migration."""

from __future__ import annotations

from dataclasses import dataclass

from ...common.failures import NoEffect
from ...common.waiting import ticks
from ...interface import Json
from ..client import Api, path
from .facts import Facts
from .listing import Guest


@dataclass(frozen=True)
class Job:
    target: str
    synced: bool  # at least once, so the target has a copy
    removing: bool


def jobs_of(facts: Facts, guest: Guest) -> list[Job]:
    """The cluster knows the jobs, and only the guest's own node how far they have got."""
    defined: list[Json] = facts.once("replication", lambda: facts.api.get("/cluster/replication"))
    jobs = [job for job in defined if str(job["guest"]) == guest.vmid]
    where = path("nodes", guest.node, "replication")
    states = facts.once(where, lambda: facts.api.get_if_offered(where)) if jobs else None
    by_id = {state["id"]: state for state in states or ()}
    rows = [job | by_id.get(job.get("id"), {}) for job in jobs]
    return [Job(row["target"], states is None or int(row.get("last_sync", 0)) > 0, "remove_job" in row) for row in rows]


def is_syncing(api: Api, guest: Guest) -> bool:
    """A sync holds the guest's migration lock, and shows only as a process in the state of its job."""
    states = api.get_if_offered(path("nodes", guest.node, "replication"), guest=guest.vmid)
    return any(state.get("pid") for state in states or ())


def await_sync(api: Api, guest: Guest, timeout: float) -> None:
    for _ in ticks(timeout):
        if not is_syncing(api, guest):
            return
    raise NoEffect(
        "timeout", f"gave up after {timeout:g} s of waiting for the replication of guest {guest.vmid} to end"
    )
