"""Plans and runs the step that switches Ceph's noout flag. It needs no read of the fleet."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from .._engine.decide import verified
from .._engine.model import Fleet
from .._engine.model.policy import Policy
from .._engine.plan.draft import Draft
from .._engine.steps import SwitchNoout
from .._engine.steps.noout import Noout
from .._providers.common import records
from .._providers.interface import Ceph, Provider, Records
from .cancelling import check
from .executor import Progress, execute
from .handlers import HANDLERS
from .handlers.work import Work
from .intents import Pending
from .lease import Lease


def holders(site: Records) -> frozenset[str]:
    """The owners for whom Berth has set the flag."""
    found = ((name, content) for name, content in site.list().items() if name.startswith(records.NOOUT))
    return frozenset(records.read_noout(content, f"record {name}") for name, content in found)


@dataclass(frozen=True)
class NooutRun:
    provider: Provider
    policy: Policy
    ceph: Ceph
    owner: str
    wanted: bool
    timeout: float

    def plan(self) -> SwitchNoout:
        before = Noout(self.ceph.noout(), holders(self.provider.records()))
        return SwitchNoout(id=1, owner=self.owner, wanted=self.wanted, before=before)

    def carry_out(
        self, lease_wait: float, say: Callable[[str], None], on_plan: Callable[[SwitchNoout], None]
    ) -> SwitchNoout:
        """Plans again under the lease, or two owners could each leave the flag to the other, and runs that step."""
        lease = Lease(self.provider.records(), f"site_health (noout for {self.owner})")
        with lease.held(lease_wait, say):
            on_plan(step := self.plan())
            if step.is_needed:
                self._execute(step, lease.check)
        return step

    def _execute(self, step: SwitchNoout, guard: Callable[[], None]) -> None:
        draft = verified(Draft(Fleet(site="", hosts={}, vms={}), self.policy, (step,), noout_for=self.owner))
        site, writer = self.provider.records(guard), self.provider.writer(guard, self.timeout)
        set_noout = partial(self.ceph.set_noout, guard=guard)
        work = Work(draft, {}, Pending({}, [], [], []), site, writer, None, None, set_noout)
        execute(draft.steps, partial(HANDLERS, work), 1, progress := Progress(1, lambda _: None))
        if (report := progress.reports.get(step.id)) is None:  # only a cancelled run does not start it
            check()
        elif report.error:
            raise report.error
