"""A fleet described in a YAML or JSON file. It can be planned for, and never changed."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._engine.analysis import unmatched
from .._engine.errors import BerthError, InputError
from .._engine.formats import fields
from .._engine.formats.fleet_file import read_fleet
from .._engine.formats.handwritten import check_handwritten
from .._engine.goals.scope import Scope
from .._engine.model import Fleet, Image, Vm
from .._engine.model.request import Request
from .._engine.plan.draft import Draft
from .._engine.steps import Step
from .file_loading import load
from .interface import Claim, Records, Traits, Writer

BLOCK_KEYS: Mapping[str, fields.Reader[Any]] = {}


def connect(
    options: Mapping[str, Any], environment: Mapping[str, str], locate: Callable[[str], str], warnings: list[str]
) -> FileProvider:
    if not (path := options["fleet_file"]):
        raise InputError("fleet_file: missing; provider `file` needs it")
    return FileProvider(locate(path), warnings)


class FileProvider:
    def __init__(self, path: str, warnings: list[str]) -> None:
        self._warnings = warnings
        document = load(Path(path), "fleet_file")
        self._fleet = read_fleet(document, "fleet_file")
        check_handwritten(document, self._fleet, "fleet_file")
        warnings += unmatched.in_fleet_file(self._fleet)
        self.traits = Traits(elastic=self._fleet.elastic, plans_only=True)

    def prepare(self, request: Request) -> Request:
        return request

    def read(self, scope: Scope, claims: Sequence[Claim]) -> Fleet:
        self._warnings += scope.policy.unmet(self._fleet)
        return replace(self._fleet, images=())

    def inspect(self, vms: Sequence[Vm]) -> list[Vm]:
        return list(vms)

    def images(self, requests: Sequence[Request] | None, creating: bool = False) -> tuple[Image, ...]:
        return self._fleet.images

    def locate(self, claim: Claim) -> str | None:
        return None

    def stale_records(self) -> list[str]:
        return []

    def id_in(self, url: str) -> str:
        raise InputError("url: the VMs of a fleet file have no URLs; use `name` or `id`")

    def authorize(self, draft: Draft, steps: Sequence[Step], requests: Mapping[str, Request]) -> None:
        """Any step may be planned. It is `writer` that refuses."""

    def records(self, guard: Callable[[], None] | None = None) -> Records:
        return _NoRecords()

    def writer(self, guard: Callable[[], None], timeout: float) -> Writer:
        raise _read_only()


class _NoRecords:
    def list(self) -> dict[str, dict[str, Any]]:
        return {}

    def create(self, name: str, content: Mapping[str, Any]) -> bool:
        raise _read_only()

    def update(self, name: str, content: Mapping[str, Any]) -> None:
        raise _read_only()

    def delete(self, name: str) -> None:
        raise _read_only()


def _read_only() -> BerthError:
    return BerthError("read_only", "provider `file` only plans; run this task in check mode (`--check`)")
