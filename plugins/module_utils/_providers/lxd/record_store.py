"""Records, kept as unused profiles in a project of their own.

Creating a profile is atomic, one request lists them all, and they can be read and written while a member is dead.
"""

from __future__ import annotations

import secrets
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ..._engine.model import Cordon
from ..common import records
from ..common.failures import Unclear
from ..interface import Guard, Json
from .client import Api, Call, path
from .replies import Refused

PROJECT = "berth"

_KEY = "user.berth.record"
_IN_PROJECT = {"project": PROJECT}
_DESCRIPTION = "Berth's records: its lease, cordons and unfinished work"


def cordons_in(listed: Mapping[str, Json]) -> dict[str, list[Cordon]]:
    by_host = defaultdict(list)
    for name, content in listed.items():
        if name.startswith("cordon-"):
            host, cordon = records.read_cordon(content, _where(name))
            by_host[host].append(cordon)
    return by_host


class ProfileRecords:
    def __init__(self, api: Api, guard: Guard = None) -> None:
        self._api = api
        self._guard = guard

    def list(self) -> dict[str, Json]:
        found = self._api.find("/profiles", recursion=1, project=PROJECT)
        profiles = (one for one in (found and found.data) or () if one["name"].startswith(records.SITE_KINDS))
        return {one["name"]: records.decode(_text(one), _where(one["name"])) for one in profiles}

    def create(self, name: str, content: Mapping[str, Any]) -> bool:
        """The stamp tells this call's profile from another's, if the request is refused by a copy of itself."""
        stamp = f"Berth's record {secrets.token_hex(8)}"
        body = {"name": name, "description": stamp, "config": {_KEY: records.encode(content)}}
        call = Call("POST", "/profiles", body, _IN_PROJECT)

        def attempt() -> bool:
            try:
                self._api.write(call, self._guard, lambda: (self._find(name) or {}).get("description") == stamp)
            except Refused as error:
                if error.status != 409 and "already exists" not in error.text:
                    raise
                return False
            return True

        try:
            return attempt()
        except Refused as error:
            if error.status not in (404, 500):
                raise
        except Unclear:
            if self._has_project():
                raise
        self._make_project()
        return attempt()

    def update(self, name: str, content: Mapping[str, Any]) -> None:
        text = records.encode(content)
        call = Call(
            "PUT", path("profiles", name), {"description": "Berth's record", "config": {_KEY: text}}, _IN_PROJECT
        )
        self._api.write(call, self._guard, lambda: _text(self._find(name) or {}) == text)

    def delete(self, name: str) -> None:
        call = Call("DELETE", path("profiles", name), query=_IN_PROJECT)
        self._api.write(call, self._guard, lambda: self._find(name) is None)

    def _find(self, name: str) -> Json | None:
        found = self._api.find(path("profiles", name), project=PROJECT)
        return found.data if found else None

    def _has_project(self) -> bool:
        return self._api.find(path("projects", PROJECT)) is not None

    def _make_project(self) -> None:
        body = {"name": PROJECT, "description": _DESCRIPTION, "config": {"features.profiles": "true"}}
        if not self._has_project():
            self._api.write(Call("POST", "/projects", body), self._guard, self._has_project)


def _text(profile: Json) -> str:
    return str((profile.get("config") or {}).get(_KEY, ""))


def _where(name: str) -> str:
    return f"the profile {name} of project {PROJECT}"
