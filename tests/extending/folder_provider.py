"""The worked example of docs/extending.md: a provider whose platform is a folder of JSON files.

`hosts/NAME` and `vms/NAME` are entries of a fleet file, and `records/NAME` are Berth's records, cordons among them.
Its test copies this file to `_providers/folder.py`, which is where its imports start from.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from .._engine.errors import InputError
from .._engine.formats import fields
from .._engine.formats.fleet_file import read_fleet
from .._engine.formats.marks import write_marks
from .._engine.goals.scope import Scope
from .._engine.model import Cordon, Fleet, Image, Marks, Vm
from .._engine.model.request import Request
from .._engine.model.units import cores
from .common import login, records
from .interface import Booted, Claim, Guard, Json, Traits

BLOCK_KEYS: Mapping[str, fields.Reader[Any]] = {"note": fields.name}


def connect(
    options: Mapping[str, Any], environment: Mapping[str, str], locate: Callable[[str], str], warnings: list[str]
) -> FolderProvider:
    values = login.merged(login.given(options), login.from_environment({"folder": ["FOLDER_PATH"]}, environment))
    # A site that is not there must not pass for an empty one.
    if "folder" not in values or not Path(root := locate(values["folder"]), "hosts").is_dir():
        raise InputError("folder: expected a folder that holds `hosts`; give it, or set FOLDER_PATH")
    return FolderProvider(Path(root))


class Files:
    """One kind of document. It meets `Records`: a link is made whole or not at all, and by one caller alone."""

    def __init__(self, folder: Path, guard: Guard = None) -> None:
        self._folder = folder
        self._guard = guard or (lambda: None)

    def list(self) -> dict[str, Json]:
        found = {}
        for path in sorted(self._folder.iterdir()):
            try:
                found[path.name] = json.loads(path.read_text())
            except FileNotFoundError:  # another run has just deleted it
                continue
        return found

    def create(self, name: str, content: Mapping[str, Any]) -> bool:
        draft = self._draft(content)
        try:
            os.link(draft, self._folder / name)
        except FileExistsError:
            return False
        finally:
            draft.unlink()
        return True

    def update(self, name: str, content: Mapping[str, Any]) -> None:
        self._draft(content).replace(self._folder / name)

    def delete(self, name: str) -> None:
        self._guard()
        (self._folder / name).unlink(missing_ok=True)

    def _draft(self, content: Mapping[str, Any]) -> Path:
        self._guard()
        with NamedTemporaryFile("w", dir=self._folder.parent, delete=False) as file:
            json.dump(content, file)
        return Path(file.name)


class FolderProvider:
    traits = Traits()

    def __init__(self, root: Path) -> None:
        self._root = root
        self._vms: dict[str, Json] = {}

    def prepare(self, request: Request) -> Request:
        if request.user_data or request.address:
            raise InputError(f"{request.path}: a VM in a folder takes neither `user_data` nor an address")
        return request

    def read(self, scope: Scope, claims: Sequence[Claim]) -> Fleet:
        hosts = {name: {"name": name, "cordons": [], **one} for name, one in Files(self._root / "hosts").list().items()}
        for name, content in self.records().list().items():
            if name.startswith("cordon-"):
                host, cordon = records.read_cordon(content, name)
                hosts.get(host, {"cordons": []})["cordons"].append(asdict(cordon))
        self._vms = Files(self._root / "vms").list()
        vms = [{"name": name, "marks": {}, **one["vm"]} for name, one in self._vms.items()]
        return read_fleet({"site": self._root.name, "hosts": list(hosts.values()), "vms": vms})

    def inspect(self, vms: Sequence[Vm]) -> list[Vm]:
        return list(vms)

    def images(self, requests: Sequence[Request] | None, creating: bool = False) -> tuple[Image, ...]:
        return ()

    def locate(self, claim: Claim) -> str | None:
        return claim.vm_id if self._vms.get(claim.vm_id, {}).get("token") == claim.token else None

    def stale_records(self) -> list[str]:
        return []

    def id_in(self, url: str) -> str:
        raise InputError("url: the VMs of a folder have no URLs; use `name` or `id`")

    def authorize(self, draft: object, steps: object, requests: object) -> None:
        """A folder has no privileges to ask about."""

    def records(self, guard: Guard = None) -> Files:
        return Files(self._root / "records", guard)

    def writer(self, guard: Guard, timeout: float) -> FolderWriter:
        return FolderWriter(Files(self._root / "vms", guard), self.records(guard))


class FolderWriter:
    def __init__(self, vms: Files, records: Files) -> None:
        self._vms = vms
        self._records = records

    def set_cordon(self, host: str, cordon: Cordon) -> None:
        self._records.update(records.cordon_name(host, cordon.owner), records.cordon_record(host, cordon))

    def lift_cordon(self, host: str, owner: str) -> None:
        self._records.delete(records.cordon_name(host, owner))

    def write_marks(self, vm: Vm, marks: Marks) -> None:
        self._change(vm, marks=write_marks(marks), tags=sorted((vm.tags - vm.marks.tags) | marks.tags))

    def claim_id(self, vm: Vm, avoid: Collection[str]) -> str:
        return vm.name

    def create(self, claim: Claim, request: Request, vm: Vm, host: str, fleet: Fleet) -> None:
        """One write makes, marks and starts it, so none is ever half made, and none is left to `boot`."""
        made = {"host": host, "cpu": cores(vm.cpu), "memory": vm.memory, "tags": sorted(vm.marks.tags)}
        block = request.blocks.get("folder", {})
        document = {"vm": made | {"marks": write_marks(vm.marks)}, "token": claim.token, **block}
        if not self._vms.create(claim.vm_id, document) and not self._is_claimed(claim):
            raise InputError(f"{request.path}: the name {vm.name} is taken")

    def boot(self, requests: Mapping[str, Request]) -> Iterator[Booted]:
        return ((vm_id, None) for vm_id in requests)

    def discard(self, claim: Claim) -> None:
        if self._is_claimed(claim):
            self._vms.delete(claim.vm_id)

    def delete(self, vm: Vm) -> None:
        self._vms.delete(vm.id)

    def move(self, vm: Vm, target: str, mode: str) -> None:
        self._change(vm, host=target)

    def stop(self, vm: Vm) -> None:
        self._change(vm, running=False)

    def start(self, vm: Vm) -> None:
        self._change(vm, running=True)

    def _is_claimed(self, claim: Claim) -> bool:
        return bool(self._vms.list().get(claim.vm_id, {}).get("token") == claim.token)

    def _change(self, vm: Vm, **values: object) -> None:
        document = self._vms.list()[vm.id]
        self._vms.update(vm.id, document | {"vm": document["vm"] | values})
