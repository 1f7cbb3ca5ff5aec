"""Records, kept as SSM parameters. EC2 has no write with a condition, and creating a parameter is atomic."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from ..common import records
from ..common.waiting import ticks
from ..interface import Guard
from .client import Api, Refused
from .marks import ORIGIN
from .read import listing
from .read.memory import Memory

PATH = "/berth"


class ParameterRecords:
    """A listing may lag, so this run's own writes are laid over it. Only its writer ever changes a record."""

    def __init__(self, api: Api, memory: Memory, guard: Guard = None) -> None:
        self._ssm = api.ssm
        self._memory = memory
        self._own = memory.records
        self._guard = guard
        # SSM takes three writes a second. Steps queue for them, so that they cannot crowd out the lease's renewal.
        self._turn = memory.writing_a_record if guard else nullcontext()

    def list(self) -> dict[str, dict[str, Any]]:
        found = self._memory.listed_records = self._read()
        return self._with_own_writes(found)

    def last_seen(self) -> dict[str, dict[str, Any]]:
        """The same, without a new read."""
        return self._with_own_writes(self._memory.listed_records)

    def create(self, name: str, content: Mapping[str, Any]) -> bool:
        try:
            self._put(name, content, overwrite=False)
        except Refused as error:
            if error.reason != "ParameterAlreadyExists":
                raise
            # The first try may have got through with its reply lost. No two callers write the same content.
            if not error.after_unclear or self._once_listed(name) != content:
                return False
            self._own[name] = dict(content)
        return True

    def update(self, name: str, content: Mapping[str, Any]) -> None:
        self._put(name, content, overwrite=True)

    def delete(self, name: str) -> None:
        try:
            with self._turn:
                self._ssm.write(
                    "delete_parameter", self._guard, lambda: name not in self._read(), Name=f"{PATH}/{name}"
                )
        except Refused as error:
            if not error.not_found:
                raise
        self._own[name] = None

    def _read(self) -> dict[str, dict[str, Any]]:
        found = {}
        for parameter in self._ssm.pages("get_parameters_by_path", "Parameters", Path=PATH, MaxResults=10):
            if (name := parameter["Name"].removeprefix(f"{PATH}/")).startswith((*records.SITE_KINDS, ORIGIN)):
                found[name] = records.decode(parameter["Value"], f"SSM parameter {parameter['Name']}")
        return found

    def _with_own_writes(self, found: Mapping[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        return {name: content for name, content in {**found, **self._own}.items() if content is not None}

    def _once_listed(self, name: str) -> dict[str, Any] | None:
        return next(filter(None, (self.list().get(name) for _ in ticks(listing.LONGEST_LAG))), None)

    def _stored(self, name: str, value: str) -> bool:
        return self._read().get(name) == records.decode(value, name)

    def _put(self, name: str, content: Mapping[str, Any], overwrite: bool) -> None:
        # SSM takes two opening braces for a reference to another parameter. Outside a string, JSON never has them.
        value = records.encode(content).replace("{{", r"{\u007b")
        parameter = {"Name": f"{PATH}/{name}", "Value": value, "Type": "String", "Overwrite": overwrite}
        with self._turn:
            self._ssm.write("put_parameter", self._guard, lambda: self._stored(name, value), **parameter)
        self._own[name] = dict(content)
