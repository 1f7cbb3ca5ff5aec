"""Reads a site and plans for one task, as often as its run needs a plan."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._engine.decide import Decision, decide
from .._engine.errors import BerthError
from .._engine.formats.fields import Faults
from .._engine.goals.avoiding_heat import chooses_hosts
from .._engine.goals.hosts.host_steps import advice
from .._engine.model import NO_NAMES, Fleet
from .._engine.model.host_heat import HostHeat
from .._engine.model.policy import Policy
from .._engine.plan.effects import fleet_after
from .._engine.plan.idle_hosts import idle_hosts
from .._engine.steps import Step
from .._providers.common.failures import ReadOnly
from .._providers.interface import CanAddHosts, Provider
from .journal import Journal
from .lease import latest
from .meter import with_heat
from .one_stage import begins_a_drain, decide_stage, stage_of
from .purchases import Purchases
from .survey import Survey, survey, survey_for
from .task import Task, refusal

SHORTFALL = ("blocked", "no_fit", "no_capacity")
# Failures that another run's half-done work can cause, and that may be gone once it is over.
_MAY_PASS = (*SHORTFALL, "name_taken", "ambiguous_name", "not_found", "stale_plan", "step_not_ready")


class Planning:
    """It never writes to the site. Each decision is noted in the journal, so that a failure can show it."""

    def __init__(self, provider: Provider, policy: Policy, task: Task, journal: Journal, purchases: Purchases) -> None:
        self.serving = NO_NAMES  # the VMs that the latest plan is about
        self.patient = task.patient  # until a lock has outlasted the wait
        self._provider = provider
        self._policy = policy
        self._task = task
        self._journal = journal
        self._purchases = purchases
        self._scope = task.goal.scope
        self._vetted = False
        self._heat: Mapping[str, HostHeat] | None = None
        self._stage = stage_of(task, policy)
        self._of_stage: tuple[Survey, Decision] | None = None
        if task.saved:
            self.look_for_vms_of(task.saved.plan.steps)

    def look_for_vms_of(self, steps: Sequence[Step]) -> None:
        """Whether a step is done can be told only if its VM is looked for, wherever it is by then."""
        self._scope = replace(
            self._scope, references=self._scope.references.union(step.vm for step in steps if step.vm)
        )

    def listed_fleet(self) -> Fleet:
        """The fleet as the bulk listings show it."""
        return survey(self._provider, self._policy, self._scope).fleet

    def final_fleet(self) -> Fleet:
        """The fleet for a run's result, without what only placing needs."""
        if self._of_stage:
            decision = self._of_stage[1]
            return fleet_after(decision.draft, decision.to_run)
        scope = replace(self._scope, placing=False, specs=())
        return survey(self._provider, self._policy, scope, self._task.goal.to_inspect).fleet

    def check_offers(self) -> None:
        faults = Faults()
        for index, offer in enumerate(self._task.offers):
            with faults.gather():
                if isinstance(self._provider, CanAddHosts):
                    self._provider.check_order(offer.hardware, offer.zones, f"host_offers[{index}].", "zones")
        faults.report()

    def previewed(self, decision: Decision) -> Decision:
        try:
            return self.approved(decision)
        except ReadOnly:
            note = "this login may only read, so whether another may make these changes was not tried"
            self._journal.decision = replace(
                decision, draft=replace(decision.draft, warnings=(*decision.draft.warnings, note))
            )
            return decision

    def survey(self) -> Survey:
        """Only a run's first read under the lease may be of one stage alone."""
        steps, self._stage = self._stage, ()
        self._of_stage = decide_stage(self._provider, self._policy, self._task, self._scope, steps) if steps else None
        return self._of_stage[0] if self._of_stage else self._whole_survey()

    def _whole_survey(self) -> Survey:
        found = survey_for(self._provider, self._policy, self._task.goal, self._scope, self.patient)
        self._journal.hooks_owed = found.hooks_owed
        if not self._vetted:
            self._task.vet(found.fleet)
            self._vetted = True
        return replace(found, fleet=self._with_heat(found.fleet))

    def _with_heat(self, fleet: Fleet) -> Fleet:
        """It is read once for a run, and not for a saved plan that will be kept to, whose hosts are chosen."""
        chosen = self._task.saved and not self._task.saved.replan
        if self._heat is None and not chosen and chooses_hosts(self._task.goal, fleet):
            self._heat = with_heat(self._provider, fleet).heat
        return replace(fleet, heat=self._heat) if self._heat else fleet

    def decide(self, found: Survey) -> Decision:
        if self._of_stage:
            self._journal.decision = self._of_stage[1]
            return self._of_stage[1]
        self._journal.decision = None
        decision = decide(self._purchases.informed(found.fleet), self._policy, self._task.goal, self._task.saved)
        if self._purchases.gives_up_on_something(decision):
            return self.decide(found)
        self._journal.decision, self.serving = decision, decision.draft.serving
        self._journal.advice = advice(decision.draft)
        if self._journal.advice and not self._provider.traits.plans_only:
            return self._without_advice(found)
        return decision

    def _without_advice(self, found: Survey) -> Decision:
        """The hosts are not there. A failure shows the plan that they would make possible."""
        decision = decide(found.fleet, self._policy, self._task.goal)
        if error := refusal(decision.plan, self._task.all_or_nothing):
            raise BerthError(error.code, f"{error}\nTo make room, {', and '.join(self._journal.advice)}.")
        self._journal.decision = decision
        return decision

    def approved(self, decision: Decision) -> Decision:
        if error := refusal(decision.plan, self._task.all_or_nothing):
            raise self._purchases.explained(error)
        if steps := [*decision.recovery.steps, *decision.to_run]:
            self._provider.authorize(decision.draft, steps, self._task.requests)
        return decision

    def nothing_to_do(self) -> Decision | None:
        """A first look, without the lease. It ends a run that has no work, or that could never succeed."""
        if self._stage and not begins_a_drain(self._stage):  # it is run for its work, and the look would cost as much
            return None
        records = self._provider.records()
        lease_before = latest(records)
        found = self._whole_survey()
        to_tidy = found.pending.orders or found.pending.strays or self._provider.stale_records()
        try:
            decision = self.approved(self.decide(found))
        except BerthError as error:
            disturbed = found.pending.by_vm or not lease_before[1].get("released") or latest(records) != lease_before
            if (disturbed or to_tidy or idle_hosts(found.fleet, self.serving)) and error.code in _MAY_PASS:
                return None
            raise
        return None if decision.recovery.steps or decision.to_run or to_tidy else decision
