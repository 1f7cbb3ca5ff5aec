"""The action of docs/extending.md: `shut_down` stops a VM and leaves it off, with no drain."""

from collections.abc import Iterator
from dataclasses import dataclass

from ansible_collections.berth.placement.plugins.module_utils._engine.fit.movability import out_of_reach
from ansible_collections.berth.placement.plugins.module_utils._engine.fit.quorum import ControlPlanes
from ansible_collections.berth.placement.plugins.module_utils._engine.goals.named import NamedGoal
from ansible_collections.berth.placement.plugins.module_utils._engine.model import NO_NAMES, Fleet, Names, Obstacle, Vm
from ansible_collections.berth.placement.plugins.module_utils._engine.model.policy import Policy
from ansible_collections.berth.placement.plugins.module_utils._engine.plan.draft import Draft
from ansible_collections.berth.placement.plugins.module_utils._engine.plan.ordering import ordered
from ansible_collections.berth.placement.plugins.module_utils._engine.speed import altered
from ansible_collections.berth.placement.plugins.module_utils._engine.steps import Blocker, InPlace, Now
from ansible_collections.berth.placement.plugins.module_utils._engine.verifier.replay import Replay
from ansible_collections.berth.placement.plugins.module_utils._execution.handlers.work import Work


@dataclass(frozen=True, kw_only=True)
class ShutDownVm(InPlace):
    action = "shut_down"
    noun = "shutdown"

    @property
    def harm(self) -> str:
        return "stopped"

    def _effect(self, before: Vm, vm: Vm) -> Vm:
        return altered(vm, running=False)

    def _is_done_to(self, vm: Vm, now: Now) -> bool:
        return not vm.running


def check(replay: Replay, step: ShutDownVm) -> Iterator[str]:
    event = replay.event_of(step)
    if "shutdown" not in replay.consents(event):
        yield "it needs `allow: [shutdown]`"
    if event.vm.mobility.unstoppable:
        yield event.vm.mobility.unstoppable.message


def handle(work: Work, step: ShutDownVm) -> None:
    vm = work.vms[step.vm_id]
    work.writer.stop(vm)
    work.finish(vm, step)


@dataclass(frozen=True)
class ShutDown(NamedGoal):
    allow: Names = NO_NAMES

    def draft(self, fleet: Fleet, policy: Policy) -> Draft:
        planes, steps, blockers = ControlPlanes(fleet), [], []
        for request, vm in self.matches(fleet):
            if vm is None:
                raise fleet.not_found(request.id or request.name, request.path)
            if not vm.running:
                continue
            allow = vm.usable(self.allow | vm.rules.allow)
            consent = None if "shutdown" in allow else Obstacle("needs_consent", "it needs `allow: [shutdown]`")
            if obstacle := out_of_reach(fleet, vm) or vm.mobility.unstoppable or consent or planes.obstacle(vm, allow):
                blockers.append(Blocker.on(vm, obstacle))
            else:
                planes.mark_down(vm)
                steps.append(ShutDownVm.on(vm))
        return ordered(Draft(fleet, policy, blockers=tuple(blockers), allow=self.allow), steps)
