"""One changing run from first read to last: plan, take the lease, read and plan again, execute, confirm.

The lease is not held while new VMs boot. If steps wait for a boot, they run in a further round, which takes the
lease again and holds the rest of the plan against a fresh read.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from .._engine.decide import Decision, Saved, decide
from .._engine.effects import fleet_after
from .._engine.errors import BerthError
from .._engine.model import Fleet
from .._engine.ordering import joined
from .._engine.plan import Draft, Plan, Step
from .._engine.planners.goal import Goal
from .._engine.policy import Policy
from .._engine.request import Request
from .._engine.scope import Scope
from .._providers.base import Provider
from .._providers.waiting import ticks, timed_out
from .actions import Actions
from .executor import Booting, Progress, Report, await_boots, combined_error, execute
from .lease import Lease, latest
from .survey import Survey, survey, survey_for

# Failures that another run's half-done work can cause, and that may be gone once it is over.
_MAY_PASS = ("blocked", "no_fit", "name_taken", "ambiguous_name", "not_found", "stale_plan", "step_not_ready")


@dataclass(frozen=True)
class Task:
    goal: Goal
    purpose: str  # names this run to others who wait for the lease
    requests: Mapping[str, Request] = field(default_factory=dict)
    all_or_nothing: bool = True
    saved: Saved | None = None
    check_mode: bool = False
    concurrency: int = 4
    wait_timeout: float = 3600
    lease_wait: float = 600


def refusal(plan: Plan, all_or_nothing: bool) -> BerthError | None:
    """Why a plan may not run. A blocked host stops it whatever `all_or_nothing` says."""
    if not any(all_or_nothing or blocker.vm is None for blocker in plan.blockers):
        return None
    only_new_vms = all(blocker.host is None for blocker in plan.blockers)
    return BerthError("no_fit" if only_new_vms else "blocked", "\n".join(blocker.message for blocker in plan.blockers))


def _with_vms_of(steps: Sequence[Step], scope: Scope) -> Scope:
    """Whether a step is done can be told only if its VM is looked for, wherever it is by then."""
    return replace(scope, references=scope.references.union(step.vm for step in steps if step.vm))


class Run:
    """Its attributes say how far it got, whether `carry_out` returned or raised."""

    def __init__(self, provider: Provider, policy: Policy, task: Task, say: Callable[[str], None]) -> None:
        self._provider = provider
        self._policy = policy
        self._say = say
        self._progress = Progress(0, say)
        self._scope = _with_vms_of(task.saved.plan.steps, task.goal.scope) if task.saved else task.goal.scope
        self._recovered: list[Report] = []
        self.task = task
        self.decision: Decision | None = None

    def carry_out(self) -> Fleet:
        """Returns the fleet as it is afterwards or, in check mode, as it would be."""
        if self.task.check_mode:
            decision = self._approved(self._decide(self._survey()))
            return fleet_after(decision.draft, decision.to_run)
        if idle := self._nothing_to_do():
            return self._left_empty(idle.draft, idle.draft.fleet)
        decision = self._first_round()
        self._scope = _with_vms_of(decision.draft.steps, self._scope)
        while left := [step.id for step in decision.to_run if step.id not in self._progress.reports]:
            self._further_round(Saved(replace(decision.plan, steps=decision.draft.steps), only_steps=left))
        scope = replace(self._scope, placing=False, specs=())
        after = survey(self._provider, self._policy, scope, self.task.goal.to_inspect).fleet
        return self._left_empty(decision.draft, after)

    @property
    def reports(self) -> list[Report]:
        """Every step with its state, numbered as in `plan`."""
        if self.decision is None:
            return self._recovered
        decision = self.decision
        first = self._recovered + [Report(step) for step in decision.recovery.steps]
        then = [
            self._progress.reports.get(step.id) or Report(step, "skipped" if step.id in decision.done else "pending")
            for step in decision.draft.steps
        ]
        if decision.saved:  # the saved plan keeps its numbers, so the steps that precede it have none
            return [replace(report, step=replace(report.step, id=0, after=())) for report in first] + then
        steps = joined([report.step for report in first], decision.draft.steps)
        return [replace(report, step=step) for report, step in zip(first + then, steps, strict=True)]

    @property
    def plan(self) -> Plan | None:
        if self.decision is None:
            return None
        return replace(self.decision.plan, steps=tuple(report.step for report in self.reports if report.step.id))

    def _survey(self) -> Survey:
        return survey_for(self._provider, self._policy, self.task.goal, self._scope)

    def _decide(self, found: Survey) -> Decision:
        self.decision = None
        self.decision = decide(found.fleet, self._policy, self.task.goal, self.task.saved)
        return self.decision

    def _approved(self, decision: Decision) -> Decision:
        if error := refusal(decision.plan, self.task.all_or_nothing):
            raise error
        if steps := [*decision.recovery.steps, *decision.to_run]:
            self._provider.authorize(decision.draft, steps, self.task.requests)
        return decision

    def _nothing_to_do(self) -> Decision | None:
        """A first look, without the lease. It ends a run that has no work, or that could never succeed."""
        records = self._provider.records()
        lease_before = latest(records)
        found = self._survey()
        try:
            decision = self._approved(self._decide(found))
        except BerthError as error:
            disturbed = found.pending.by_vm or not lease_before[1].get("released") or latest(records) != lease_before
            if disturbed and error.code in _MAY_PASS:
                return None
            raise
        return None if decision.recovery.steps or decision.to_run or self._provider.litter() else decision

    def _first_round(self) -> Decision:
        lease = Lease(self._provider.records(), self.task.purpose)
        with lease.held(self.task.lease_wait, self._say):
            found, decision = self._recover(lease)
            self._progress = Progress(len(self._approved(decision).to_run), self._say)
            booting = self._execute(lease, found, decision.draft, decision.to_run, self._progress)
        self._boot(booting)
        return decision

    def _further_round(self, rest: Saved) -> None:
        lease = Lease(self._provider.records(), self.task.purpose)
        with lease.held(self.task.lease_wait, self._say):
            found = self._tidied(lease)
            decision = self._approved(decide(found.fleet, self._policy, self.task.goal, rest))
            for step in decision.draft.steps:
                if step.id in decision.done and step.id in (rest.only_steps or ()):
                    self._progress.add(Report(step, "skipped"))
            booting = self._execute(lease, found, decision.draft, decision.to_run, self._progress)
        self._boot(booting)

    def _tidied(self, lease: Lease) -> Survey:
        """A survey with nothing left in it of earlier runs that is void. They are certainly over now."""
        while True:
            found = self._survey()
            spent = [*(intent.record_name for intent in found.pending.void), *self._provider.litter()]
            if not spent:
                return found
            for name in spent:
                self._provider.records(lease.check).delete(name)

    def _recover(self, lease: Lease) -> tuple[Survey, Decision]:
        """Finishes the moves of earlier runs, and decides on what that leaves."""
        while True:
            found = self._tidied(lease)
            decision = self._decide(found)
            recovery = decision.recovery
            if not recovery.steps:
                return found, decision
            self._provider.authorize(recovery, recovery.steps, {})
            self.decision = replace(decision, recovery=replace(recovery, steps=()))
            progress = Progress(len(recovery.steps), self._say)
            self._execute(lease, found, recovery, recovery.steps, progress)
            self._recovered += [progress.reports.get(step.id) or Report(step) for step in recovery.steps]
            self._raise_failures()

    def _execute(
        self, lease: Lease, found: Survey, draft: Draft, steps: Sequence[Step], progress: Progress
    ) -> list[Booting]:
        writer = self._provider.writer(lease.check, self.task.wait_timeout)
        actions = Actions(writer, self._provider.records(lease.check), draft, self.task.requests, found.pending.by_vm)
        return execute(steps, actions.run, self.task.concurrency, progress)

    def _boot(self, booting: Sequence[Booting]) -> None:
        """The VMs that were made are brought up even if another step has failed."""
        if booting:
            self._say(f"waiting for {', '.join(one.step.vm or '' for one in booting)} to come up")
            requests = {one.vm_id: self.task.requests[one.step.vm or ""] for one in booting}
            writer = self._provider.writer(lambda: None, self.task.wait_timeout)
            await_boots(booting, writer.boot(requests), self._progress)
        self._raise_failures()

    def _raise_failures(self) -> None:
        if error := combined_error(self.reports):
            raise error

    def _left_empty(self, draft: Draft, fleet: Fleet) -> Fleet:
        """A drain is over only when a fresh read shows its hosts empty."""
        if any(report.state == "pending" for report in self.reports):  # `only_steps` has left some for later
            return fleet
        leaving = {vm.id for vm in draft.left_to_ha if fleet.hosts[vm.host].in_native_maintenance}
        if leaving:
            fleet = self._wait_for_ha(draft, leaving)
        expected = {blocker.vm_id for blocker in draft.blockers} | {vm.id for vm in draft.left_to_ha}
        if strays := [vm for vm in fleet.vms_on(draft.draining) if vm.running and vm.id not in expected]:
            names = ", ".join(f"{vm.name} on {vm.host}" for vm in strays)
            raise BerthError("not_drained", f"Every step is done, but something else has put {names}. Drain again.")
        return fleet

    def _wait_for_ha(self, draft: Draft, leaving: set[str]) -> Fleet:
        names = ", ".join(vm.name for vm in draft.left_to_ha if vm.id in leaving)
        self._say(f"waiting for HA to move {names}")
        for _ in ticks(self.task.wait_timeout):
            fleet = survey(self._provider, self._policy, self._scope).fleet
            vms = (fleet.vms[id] for id in leaving if id in fleet.vms)
            if not any(vm.host in draft.draining or vm.mobility.migrating for vm in vms):
                return fleet
        raise timed_out(self.task.wait_timeout, f"HA to move {names}")
