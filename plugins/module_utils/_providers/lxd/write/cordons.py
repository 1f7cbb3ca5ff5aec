"""A cordon is a record. It also sets the member's `scheduler.instance`, so that LXD itself places nothing there."""

from __future__ import annotations

from collections.abc import Callable

from ...._engine.model import Cordon
from ...common.records import cordon_name, cordon_record
from ..client import Call, TaskFailed, path
from ..config import Config
from ..read.members import FORMER_SCHEDULER, SCHEDULER, UNSET
from ..record_store import ProfileRecords, cordons_in
from ..replies import Refused
from .instances import Instances

_EDIT_ATTEMPTS = 4
_WRITABLE = ("description", "roles", "failure_domain", "groups")


def set_cordon(site: Instances, host: str, cordon: Cordon) -> None:
    records = ProfileRecords(site.api, site.guard)
    name, content = cordon_name(host, cordon.owner), cordon_record(host, cordon)
    if not records.create(name, content):
        records.update(name, content)
    _edit(site, host, _closed)


def lift_cordon(site: Instances, host: str, owner: str) -> None:
    """The record goes last, since it is what brings a rerun here."""
    records = ProfileRecords(site.api, site.guard)
    if all(cordon.owner == owner for cordon in cordons_in(records.list()).get(host, ())):
        _edit(site, host, _opened)
    records.delete(cordon_name(host, owner))


def _closed(config: Config) -> Config:
    if config.get(SCHEDULER) == "manual":
        return config
    return {**config, SCHEDULER: "manual", FORMER_SCHEDULER: config.get(SCHEDULER) or UNSET}


def _opened(config: Config) -> Config:
    """A value that somebody has set meanwhile stays."""
    opened = dict(config)
    if (former := opened.pop(FORMER_SCHEDULER, None)) and opened.get(SCHEDULER) == "manual":
        del opened[SCHEDULER]
        opened |= {} if former == UNSET else {SCHEDULER: former}
    return opened


def _edit(site: Instances, host: str, change: Callable[[Config], Config]) -> None:
    """A member can only be written whole, and that is refused if its roles have moved since it was read."""
    where = path("cluster", "members", host)

    def done() -> bool:
        config = site.api.get(where).get("config") or {}
        return change(config) == config

    for attempt in range(_EDIT_ATTEMPTS, -1, -1) if site.server.clustered else ():
        found = site.api.find(where)
        if found is None or (wanted := change(config := found.data.get("config") or {})) == config:
            return
        if not attempt:
            raise TaskFailed(f"{host} does not keep its {SCHEDULER}")
        body = {**{key: found.data.get(key) for key in _WRITABLE}, "config": wanted}
        try:
            site.api.write(Call("PUT", where, body, etag=found.etag), site.guard, done)
        except Refused as error:
            if attempt == 1 or not (error.status == 412 or "role" in error.text):
                raise
