"""The action `delete`: removes a VM with its disks."""

from __future__ import annotations

from dataclasses import dataclass

from ..model import Vm
from .on_vm import InPlace
from .step import Now


@dataclass(frozen=True, kw_only=True)
class DeleteVm(InPlace):
    action = "delete"
    noun = "deletion"
    removes_vm = True

    @property
    def harm(self) -> str:
        return "rebuilt" if self.reason == "replace" else "deleted"

    def _is_done_to(self, vm: Vm, now: Now) -> bool:
        return False
