"""One changing run from first read to last: plan, take the lease, read and plan again, execute, confirm.

The lease is not held while new VMs boot or hosts get ready. The steps that wait for those run in a further round,
which takes the lease again and holds the rest of the plan against a fresh read.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from .._engine.decide import Decision, Saved, decide
from .._engine.errors import BerthError
from .._engine.formats.fields import Faults
from .._engine.formats.plans import Plan
from .._engine.goals.goal import Goal
from .._engine.goals.hosts.host_steps import advice, release_steps
from .._engine.goals.scope import Scope
from .._engine.model import NO_NAMES, Fleet
from .._engine.model.offer import Offer
from .._engine.model.policy import Policy
from .._engine.model.request import Request
from .._engine.plan.draft import Draft
from .._engine.plan.effects import fleet_after
from .._engine.plan.idle_hosts import idle_hosts
from .._engine.plan.ordering import ordered
from .._engine.steps import AddHost, AwaitHost, MoveVm, ReleaseHost, StartVm, Step
from .._providers.common.failures import HostNotReady, ReadOnly
from .._providers.interface import CanAddHosts, Provider
from .cancelling import cancellable, check
from .confirming import confirm_drain
from .executor import Booting, Progress, Report, expected
from .journal import Journal
from .lease import Lease, latest
from .outcome import Repeats, accounted_for, step_failures
from .purchases import Purchases
from .session import Session, boot, wait_for_hosts
from .survey import Survey, survey, survey_for

_SHORTFALL = ("blocked", "no_fit", "no_capacity")
# Failures that another run's half-done work can cause, and that may be gone once it is over.
_MAY_PASS = (*_SHORTFALL, "name_taken", "ambiguous_name", "not_found", "stale_plan", "step_not_ready")


@dataclass(frozen=True)
class Task:
    goal: Goal
    purpose: str  # names this run to others who wait for the lease
    requests: Mapping[str, Request] = field(default_factory=dict)
    offers: Sequence[Offer] = ()
    all_or_nothing: bool = True
    add_hosts_only: bool = False
    saved: Saved | None = None
    check_mode: bool = False
    concurrency: int = 4
    wait_timeout: float = 3600
    lease_wait: float = 600
    vet: Callable[[Fleet], None] = lambda _: None  # refuses the task's input, by the site as it is first read


def refusal(plan: Plan, all_or_nothing: bool) -> BerthError | None:
    """Why a plan may not run. A blocked host stops it whatever `all_or_nothing` says."""
    if not any(all_or_nothing or blocker.vm is None for blocker in plan.blockers):
        return None
    only_new_vms = all(blocker.host is None for blocker in plan.blockers)
    return BerthError("no_fit" if only_new_vms else "blocked", "\n".join(blocker.message for blocker in plan.blockers))


def _with_vms_of(steps: Sequence[Step], scope: Scope) -> Scope:
    """Whether a step is done can be told only if its VM is looked for, wherever it is by then."""
    return replace(scope, references=scope.references.union(step.vm for step in steps if step.vm))


class _HostsPending(Exception):
    """Ends a turn with the lease, since nothing more can be planned or done until one of these hosts is ready."""

    def __init__(self, steps: Sequence[Step]) -> None:
        super().__init__()
        self.steps = steps


def _awaits(steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if isinstance(step, AwaitHost)]


def _steps_to_await(hosts: Iterable[str]) -> list[Step]:
    return [AwaitHost(id=id, host=host) for id, host in enumerate(sorted(set(hosts)), start=1)]


def _possible_now(recovery: Draft) -> Sequence[Step]:
    """While a VM that is owed a start waits for its host, only the starts on other hosts go ahead."""
    owed = {step: step.target or step.host or "" for step in recovery.steps if isinstance(step, StartVm | MoveVm)}
    if not (pending := {host for host in owed.values() if recovery.fleet.hosts[host].pending}):
        return recovery.steps
    if starts := [step for step, host in owed.items() if isinstance(step, StartVm) and host not in pending]:
        return starts
    raise _HostsPending(_steps_to_await(pending))


class Run:
    """Its journal says how far it got, whether `carry_out` returned or raised."""

    def __init__(self, provider: Provider, policy: Policy, task: Task, say: Callable[[str], None]) -> None:
        self.task = task
        self.journal = Journal(say)
        self.purchases = Purchases(task.offers)
        self.advice: list[str] = []  # hosts that would help, and that only a person can add
        self.still_billed: list[str] = []  # after a failure, the empty hosts that were bought for this task
        self._provider = provider
        self._policy = policy
        self._say = say
        self._scope = _with_vms_of(task.saved.plan.steps, task.goal.scope) if task.saved else task.goal.scope
        self._serving = NO_NAMES
        self._vetted = False

    def carry_out(self) -> Fleet:
        """Returns the fleet as it is afterwards or, in check mode, as it would be."""
        self._check_offers()
        if self.task.check_mode:
            decision = self._previewed(self._decide(self._survey()))
            return fleet_after(decision.draft, decision.to_run)
        with cancellable():
            try:
                fleet = self._change()
                check()  # even with nothing left to do, or the playbook would go on
            except BerthError as error:
                raise accounted_for(error, self.journal.reports) from None
            except Exception as error:  # a traceback would not say how far the run got
                raise accounted_for(expected(error), self.journal.reports) from error
        return fleet

    def _change(self) -> Fleet:
        if idle := self._nothing_to_do():
            return self._confirmed(idle.draft, idle.draft.fleet)
        try:
            repeats = Repeats()
            while not self._finished(decision := self._first_round()):
                repeats.note([step.describe() for step in decision.to_run], len(self.purchases.bought))
        except BerthError as error:
            raise self._with_the_bill(self._after_late_starts(error)) from None
        scope = replace(self._scope, placing=False, specs=())
        return self._confirmed(
            decision.draft, survey(self._provider, self._policy, scope, self.task.goal.to_inspect).fleet
        )

    def _finished(self, decision: Decision) -> bool:
        """Runs the further rounds. False if the plan has to be made again: others could use a host that was awaited."""
        self._scope = _with_vms_of(decision.draft.steps, self._scope)
        saved, repeats = self.task.saved, Repeats()
        may_replan = saved is None or (saved.replan and saved.only_steps is None)
        while left := self._steps_left(decision):
            repeats.note([step.describe() for step in decision.to_run if step.id in left])
            try:
                self._further_round(Saved(replace(decision.plan, steps=decision.draft.steps), only_steps=left))
            except BerthError as error:
                if not (error.code == "stale_plan" and may_replan and _awaits(decision.to_run)):
                    raise
                self.journal.keep([report for _, report in sorted(self.journal.progress.reports.items())])
                self.journal.decision, self.journal.progress = None, Progress(0, self._say)
                return False
        return True

    def _check_offers(self) -> None:
        faults = Faults()
        for index, offer in enumerate(self.task.offers):
            with faults.gather():
                if isinstance(self._provider, CanAddHosts):
                    self._provider.check_order(offer.hardware, offer.zones, f"host_offers[{index}].", "zones")
        faults.report()

    def _previewed(self, decision: Decision) -> Decision:
        try:
            return self._approved(decision)
        except ReadOnly:
            note = "this login may only read, so whether another may make these changes was not tried"
            self.journal.decision = replace(
                decision, draft=replace(decision.draft, warnings=(*decision.draft.warnings, note))
            )
            return decision

    def _survey(self) -> Survey:
        found = survey_for(self._provider, self._policy, self.task.goal, self._scope)
        if not self._vetted:
            self.task.vet(found.fleet)
            self._vetted = True
        return found

    def _decide(self, found: Survey) -> Decision:
        self.journal.decision = None
        decision = decide(self.purchases.informed(found.fleet), self._policy, self.task.goal, self.task.saved)
        if self.purchases.gives_up_on_something(decision):
            return self._decide(found)
        self.journal.decision, self._serving = decision, decision.draft.serving
        self.advice = advice(decision.draft)
        if self.advice and not self._provider.traits.plans_only:
            return self._without_advice(found)
        return decision

    def _without_advice(self, found: Survey) -> Decision:
        """The hosts are not there. A failure shows the plan that they would make possible."""
        decision = decide(found.fleet, self._policy, self.task.goal)
        if error := refusal(decision.plan, self.task.all_or_nothing):
            raise BerthError(error.code, f"{error}\nTo make room, {', and '.join(self.advice)}.")
        self.journal.decision = decision
        return decision

    def _approved(self, decision: Decision) -> Decision:
        if error := refusal(decision.plan, self.task.all_or_nothing):
            raise self.purchases.explained(error)
        if steps := [*decision.recovery.steps, *decision.to_run]:
            self._provider.authorize(decision.draft, steps, self.task.requests)
        return decision

    def _nothing_to_do(self) -> Decision | None:
        """A first look, without the lease. It ends a run that has no work, or that could never succeed."""
        records = self._provider.records()
        lease_before = latest(records)
        found = self._survey()
        to_tidy = found.pending.orders or found.pending.strays or self._provider.stale_records()
        try:
            decision = self._approved(self._decide(found))
        except BerthError as error:
            disturbed = found.pending.by_vm or not lease_before[1].get("released") or latest(records) != lease_before
            if (disturbed or to_tidy or idle_hosts(found.fleet, self._serving)) and error.code in _MAY_PASS:
                return None
            raise
        return None if decision.recovery.steps or decision.to_run or to_tidy else decision

    def _lease(self) -> Lease:
        return Lease(self._provider.records(), self.task.purpose, lagging=bool(self._provider.traits.lag))

    def _session(self, lease: Lease) -> Session:
        return Session(self._provider, lease.check, self.task.requests, self.task.concurrency, self.task.wait_timeout)

    def _first_round(self) -> Decision:
        repeats = Repeats()
        while True:
            lease = self._lease()
            try:
                with lease.held(self.task.lease_wait, self._say):
                    session = self._session(lease)
                    found, decision = self._get_hosts(session)
                    steps = [] if self.task.add_hosts_only else decision.to_run
                    self.journal.progress = self._progress(decision, len(steps))
                    booting = session.execute(found, decision.draft, steps, self.journal.progress)
            except _HostsPending as pending:
                repeats.note([step.describe() for step in pending.steps])
                self.journal.decision = None
                self.journal.keep(self._awaited(pending.steps))
                self._raise_failures()
            else:
                self._wait(booting, steps)
                return decision

    def _progress(self, decision: Decision, to_run: int) -> Progress:
        """A plan that is run in parts, with hooks between them, is counted as a whole."""
        if decision.selected is None:
            return Progress(to_run, self._say)
        return Progress(len(decision.draft.steps), self._say, earlier=len(decision.done))

    def _steps_left(self, decision: Decision) -> list[int]:
        steps = [] if self.task.add_hosts_only else decision.to_run
        return [step.id for step in steps if step.id not in self.journal.progress.reports]

    def _further_round(self, rest: Saved) -> None:
        lease = self._lease()
        with lease.held(self.task.lease_wait, self._say):
            session = self._session(lease)
            found = session.tidied(self._survey)
            decision = self._approved(decide(found.fleet, self._policy, self.task.goal, rest))
            for step in decision.draft.steps:
                if step.id in decision.done and step.id in (rest.only_steps or ()):
                    self.journal.progress.skip(step)
            booting = session.execute(found, decision.draft, decision.to_run, self.journal.progress)
        self._wait(booting, decision.to_run)

    def _get_hosts(self, session: Session) -> tuple[Survey, Decision]:
        """Adds hosts and plans again, until the plan needs no more."""
        repeats = Repeats()
        while True:
            try:
                found, decision = self._recover(session)
                steps = self.purchases.next_steps(self._approved(decision))
            except BerthError as error:
                # A saved plan that a refusal has overtaken falls short too.
                short = error.code in _SHORTFALL or (error.code == "stale_plan" and self.purchases.refusals)
                if short and self.task.all_or_nothing and self._provider.traits.elastic:
                    self._roll_back(session)
                raise
            if not steps:
                session.forget(found.pending.unanswered)
                return found, decision
            if not (orders := [step for step in steps if isinstance(step, AddHost)]):
                raise _HostsPending(steps)
            # Purchases end at the offers' `max`, and refusals with the offers' zones.
            repeats.note(
                [step.describe() for step in orders], (len(self.purchases.bought), len(self.purchases.refusals))
            )
            self.journal.decision = None
            reports = session.run(found, decision.draft, orders, self._say)
            self.purchases.note(reports)
            self.journal.keep(reports)
            self._raise_failures()

    def _roll_back(self, session: Session) -> None:
        found = self._survey()
        draft = ordered(Draft(found.fleet, self._policy), release_steps(idle_hosts(found.fleet, self._serving)))
        self.journal.keep(session.run(found, draft, draft.steps, self._say))

    def _recover(self, session: Session) -> tuple[Survey, Decision]:
        """Finishes the moves of earlier runs, and decides on what that leaves."""
        repeats = Repeats()
        while True:
            found = session.tidied(self._survey)
            decision = self._decide(found)
            recovery = decision.recovery
            if not recovery.steps:
                return found, decision
            steps = _possible_now(recovery)
            repeats.note([step.describe() for step in steps])
            self._provider.authorize(recovery, steps, {})
            self.journal.decision = replace(decision, recovery=replace(recovery, steps=()))
            self.journal.keep(session.run(found, recovery, steps, self._say))
            self._raise_failures()

    def _wait(self, booting: Sequence[Booting], steps: Sequence[Step]) -> None:
        """For the VMs that were made, which are brought up even if another step has failed, and for a host."""
        if booting:
            self._say(f"waiting for {', '.join(one.step.vm or '' for one in booting)} to come up")
            boot(self._provider, booting, self.task.requests, self.task.wait_timeout, self.journal.progress)
        self._raise_failures()
        if awaits := _awaits(steps):
            self._wait_for_hosts(awaits, self.journal.progress)
            self._raise_failures()

    def _wait_for_hosts(self, steps: Sequence[Step], progress: Progress) -> None:
        self._say(f"waiting for {', '.join(step.host or '' for step in steps)} to be ready")
        wait_for_hosts(self._provider, steps, self.task.wait_timeout, progress)

    def _awaited(self, steps: Sequence[Step]) -> list[Report]:
        self._wait_for_hosts(steps, progress := Progress(len(steps), self._say))
        return list(progress.reports.values())

    def _after_late_starts(self, error: BerthError) -> BerthError:
        """Starts the VMs whose failed moves ended on hosts that were not ready, and adds how that went."""
        failures = ((report.step, report.error) for report in self.journal.reports)
        late = {step.vm_id or "": why.host for step, why in failures if isinstance(why, HostNotReady)}
        lines = [str(error)]
        for vm_id, host in late.items():
            try:
                lines.append(f"{self._start_late(vm_id, host)} is running on {host} again.")
            except BerthError as second:
                lines.append(f"{vm_id} is still STOPPED on {host}, and a rerun starts it: {second}")
        return BerthError(error.code, "\n".join(lines)) if late else error

    def _start_late(self, vm_id: str, host: str) -> str:
        """Returns the VM's name."""
        if error := step_failures(self._awaited(_steps_to_await([host]))):
            raise error
        lease = self._lease()
        with lease.held(self.task.lease_wait, self._say):
            session = self._session(lease)
            found = session.tidied(self._survey)
            if (vm := found.fleet.vms.get(vm_id)) is None or vm.host != host:
                raise BerthError("vm_changed", "it was moved or deleted meanwhile")
            draft = ordered(Draft(found.fleet, self._policy), [StartVm.on(vm, "resume")])
            if error := step_failures(session.run(found, draft, draft.steps, self._say)):
                raise error
        return vm.name

    def _raise_failures(self) -> None:
        if error := step_failures(self.journal.reports):
            raise error
        check()

    def _with_the_bill(self, error: BerthError) -> BerthError:
        if not (self._provider.traits.elastic and self._serving):
            return error
        reports = self.journal.reports
        released = [one.step.host or "" for one in reports if (one.step.action, one.state) == ("release_host", "done")]
        self.still_billed = sorted(self.purchases.bought.keys() - set(released))
        with suppress(BerthError):
            fleet = survey(self._provider, self._policy, self._scope).fleet
            self.still_billed = [host.name for host in idle_hosts(fleet, self._serving)]
        kept = (one for one in reports if isinstance(one.step, ReleaseHost) and one.error)
        lines = [str(error), *(f"{one.step.host}: {one.error}" for one in kept if str(one.error) not in str(error))]
        lines += [line for line in self.purchases.refusals if line not in str(error)]
        lines += [f"Released: {', '.join(released)}."] if released else []
        lines += [f"Empty and still billed: {', '.join(self.still_billed)}."] if self.still_billed else []
        return BerthError(error.code, "\n".join(lines))

    def _confirmed(self, draft: Draft, fleet: Fleet) -> Fleet:
        if any(report.state == "pending" for report in self.journal.reports):  # some are left for a later task
            return fleet

        def read() -> Fleet:
            return survey(self._provider, self._policy, self._scope).fleet

        return confirm_drain(draft, fleet, read, self.task.wait_timeout, self._say)
