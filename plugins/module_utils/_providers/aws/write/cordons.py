"""Sets and lifts cordons. AWS fills a host that has auto-placement, so that is off for as long as any cordon is on."""

from __future__ import annotations

from ...._engine.model import Cordon, Host
from ...common.records import cordon_record
from ...interface import Guard, Json
from ..client import Api
from ..marks import PAUSED, cordon_key, is_paused, write_record
from ..read import hosts
from ..read.listing import Listing, shows
from ..read.memory import Memory
from .tagging import Tagger


class Cordons:
    """The cordon's own tag changes last, so that a rerun repeats the step if this run dies half way."""

    def __init__(self, api: Api, memory: Memory, listing: Listing, guard: Guard, tagger: Tagger) -> None:
        self._api = api
        self._memory = memory
        self._listed = listing.hosts
        self._account = listing.account
        self._guard = guard
        self._tagger = tagger

    def set(self, host: Host, cordon: Cordon) -> None:
        if hosts.fills_itself(self._listed[host.name], self._account):
            self._tagger.change(host.name, {PAUSED: host.name}, record=PAUSED)
            self._switch(host.name, "off")
        key = cordon_key(cordon.owner)
        self._tagger.change(host.name, write_record(key, cordon_record(host.name, cordon)), record=key)

    def lift(self, host: Host, owner: str) -> None:
        last = all(cordon.owner == owner for cordon in host.cordons)
        if last and is_paused(self._listed.get(host.name, {})):
            self._switch(host.name, "on")
            self._tagger.change(host.name, {}, record=PAUSED)
        self._tagger.change(host.name, {}, record=cordon_key(owner))

    def _switch(self, host: str, state: str) -> None:
        def switched(one: Json) -> bool:
            return one.get("AutoPlacement") == state

        done = shows(self._api, host, switched)
        self._api.ec2.write("modify_hosts", self._guard, done, HostIds=[host], AutoPlacement=state)
        self._memory.expect(host, "settings", switched)
