"""The slot that an instance had before a resize or a move. Once its type or host is gone, AWS does not tell."""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ...._engine.errors import BerthError
from ...._engine.model import Vm
from ...common import records
from ...common.intents import moves_in
from ..marks import ORIGIN
from ..read.instances import NO_HOST
from ..record_store import ParameterRecords
from .controls import Slot


def spent(found: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """The origins among these records that have outlived the intent that they go with."""
    begun = {intent.vm_id for intent in moves_in(found)}
    return [name for name, content in found.items() if name.startswith(ORIGIN) and content.get("vm_id") not in begun]


class Origins:
    def __init__(self, store: ParameterRecords) -> None:
        self._store = store

    def note(self, vm: Vm) -> None:
        """An earlier run's record stays, since the instance may be half way by now."""
        if vm.host == NO_HOST or self._records_of(vm):
            return
        content = {"vm_id": vm.id, "host": vm.host, "instance_type": vm.instance_type}
        self._store.create(ORIGIN + secrets.token_hex(8), content)  # SSM refuses a name that was deleted lately

    def of(self, vm: Vm) -> Slot | None:
        for name, content in self._records_of(vm).items():
            if not (content.get("host") and content.get("instance_type")):
                raise records.unreadable(f"the record {name}")
            return Slot(content["host"], content["instance_type"])
        return None

    def forget(self, vm: Vm) -> None:
        with suppress(BerthError):  # the next run tidies it away, and the outcome of the step matters more
            for name in self._records_of(vm):
                self._store.delete(name)

    def _records_of(self, vm: Vm) -> dict[str, dict[str, Any]]:
        found = self._store.last_seen().items()
        return {name: content for name, content in found if name.startswith(ORIGIN) and content.get("vm_id") == vm.id}
