"""Finds the host of an instance that names none. Without host affinity, a stop may drop its `HostId`."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from ...common.intents import moves_in
from ...interface import Json
from ..marks import ORIGIN, marks_of
from .listing import GONE, Listing, host_of, needs_a_host, state_of


def with_lost_hosts(listing: Listing, live: Collection[str], records: Mapping[str, Json]) -> Listing:
    """The listing with each instance that Berth has stopped on the host that it was stopped on."""
    lost = (one for one in listing.instances.values() if needs_a_host(one) and not host_of(one))
    found = {
        one["InstanceId"]: {**one, "Placement": {**one["Placement"], "HostId": host}}
        for one in lost
        if state_of(one) not in GONE and (host := _last_host(one, live, records))
    }
    return replace(listing, instances=listing.instances | found)


def _last_host(instance: Json, live: Collection[str], records: Mapping[str, Json]) -> str | None:
    marks = marks_of(instance)[0]
    its = {name: content for name, content in records.items() if content.get("vm_id") == instance["InstanceId"]}
    origins = [content.get("host") for name, content in its.items() if name.startswith(ORIGIN)]
    targets = [intent.host for intent in moves_in(its)]
    # A home says where it was only while it is on its way from there.
    known = list(filter(None, [*origins, marks.stopped_for, marks.home, *targets] if targets else [marks.stopped_for]))
    return next((host for host in known if host in live), known[0] if known else None)
