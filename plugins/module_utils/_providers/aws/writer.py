"""The changes that Berth makes to instances, and cordons."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ..._engine.model import Cordon, Fleet, Marks, Vm
from ..._engine.request import Request
from ..base import Booted, Claim
from ..records import cordon_record
from ..waiting import ticks, timed_out
from . import hosts, instances, launching, tags
from .api import Api, Guard, Refused
from .listing import instances_by_id, state_of
from .moving import Mover
from .specs import Specs
from .tagging import Tagger


class AwsWriter:
    def __init__(self, api: Api, specs: Specs, guard: Guard, timeout: float, warnings: list[str]) -> None:
        self._api = api
        self._guard = guard
        self._timeout = timeout
        self._tagger = Tagger(api, guard, timeout)
        self._launcher = launching.Launcher(api, specs, guard, timeout)
        self._mover = Mover(api, guard, timeout, warnings)

    def set_cordon(self, host: str, cordon: Cordon) -> None:
        key = hosts.cordon_key(cordon.owner)
        self._tagger.change(host, tags.write_record(key, cordon_record(host, cordon)), record=key)

    def lift_cordon(self, host: str, owner: str) -> None:
        self._tagger.change(host, {}, record=hosts.cordon_key(owner))

    def write_marks(self, vm: Vm, marks: Marks) -> None:
        record = instances.marks_record(marks, vm.id) if marks != Marks() else {}
        self._tagger.change(vm.id, tags.pairs(marks.tags) | record, tags.pairs(vm.marks.tags), tags.MARKS)

    def claim_id(self, vm: Vm, avoid: Collection[str]) -> str:
        """It is the claim's token that finds the instance."""
        return vm.name

    def create(self, claim: Claim, request: Request, vm: Vm, host: str, fleet: Fleet) -> str:
        return self._launcher.launch(claim, request, vm, fleet.hosts[host].zone or "")

    def boot(self, requests: Mapping[str, Request]) -> Iterator[Booted]:
        return launching.boot(self._api, requests, self._timeout)

    def discard(self, claim: Claim) -> None:
        if found := launching.claimed(self._api, claim):
            self._terminate(found["InstanceId"])

    def delete(self, vm: Vm) -> None:
        self._terminate(vm.id)

    def move(self, vm: Vm, target: str, mode: str) -> None:
        self._mover.move(vm, target, mode)

    def stop(self, vm: Vm) -> None:
        self._mover.stop(vm)

    def start(self, vm: Vm) -> None:
        self._mover.start(vm)

    def _terminate(self, instance_id: str) -> None:
        try:
            self._api.ec2.write("terminate_instances", self._guard, InstanceIds=[instance_id])
        except Refused as error:
            if not error.not_found or instances_by_id(self._api, [instance_id]):
                raise
            return
        for _ in ticks(self._timeout):
            if all(state_of(one) == "terminated" for one in instances_by_id(self._api, [instance_id]).values()):
                return
        raise timed_out(self._timeout, f"{instance_id} to terminate")
