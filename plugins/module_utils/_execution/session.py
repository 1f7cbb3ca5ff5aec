"""The writes of one run while it holds the lease."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from .._engine.errors import BerthError
from .._engine.model import NO_NAMES, Names
from .._engine.model.request import Request
from .._engine.plan.draft import Draft
from .._engine.steps import AwaitHost, Step
from .._providers.common.intents import Intent
from .._providers.common.waiting import ticks
from .._providers.interface import CanAddHosts, Provider, Resizable, Resizer, UnprovenStarts
from .cancelling import check, see_step_through
from .executor import Booting, Progress, Report, await_boots, await_hosts, execute
from .handlers import HANDLERS, require_handler
from .handlers.work import Work
from .outcome import Repeats
from .patience import Patience
from .survey import Survey

# What a step meets if another run has taken over, and changed the site under it.
_SURPRISES = ("api_error", "task_failed", "vm_changed")


class Session:
    def __init__(
        self,
        provider: Provider,
        guard: Callable[[], None],
        requests: Mapping[str, Request],
        concurrency: int,
        timeout: float,
    ) -> None:
        self._provider = provider
        self._guard = guard
        self._requests = requests
        self._concurrency = concurrency
        self._timeout = timeout
        self._records = provider.records(guard)
        self._lag = ticks(provider.traits.lag)  # spent once, however often the site is read
        self._unproven = provider if isinstance(provider, UnprovenStarts) else None
        self._host_names: dict[str, str] = {}

    def tidied(self, survey: Callable[[], Survey]) -> Survey:
        """A survey with nothing left in it of earlier runs that is void. They are certainly over now."""
        repeats = Repeats()
        while True:
            found = survey()
            stale_records = [*(intent.record_name for intent in found.pending.void), *self._provider.stale_records()]
            for name in stale_records:
                repeats.note([f"delete the record {name}"])
                self._records.delete(name)
            # What such a run asked for may be there, and not listed yet.
            late = found.pending.unseen and self._provider.traits.lag and next(self._lag, None) is not None
            if not (stale_records or late):
                return found

    def forget(self, intents: Iterable[Intent]) -> None:
        for intent in intents:
            self._records.delete(intent.record_name)

    def execute(
        self, found: Survey, draft: Draft, steps: Sequence[Step], progress: Progress, patience: Patience | None = None
    ) -> list[Booting]:
        """With `patience`, a step whose VM is locked is put off. Otherwise the writer waits for it, or fails."""
        for step in steps:
            require_handler(step)
        provider, guard = self._provider, self._guard
        writer, resizer = provider.writer(guard, self._timeout), self._resizer()
        market = provider.market(guard, self._timeout) if isinstance(provider, CanAddHosts) else None
        work = Work(draft, self._requests, found.pending, self._records, writer, resizer, market)
        self._host_names = work.added_hosts
        return execute(steps, partial(self._attempt, work, patience), self._concurrency, progress, self._needs)

    def run(self, found: Survey, draft: Draft, steps: Sequence[Step], say: Callable[[str], None]) -> list[Report]:
        """Executes steps that create no VM, and reports on each. A host that was added is given its real name."""
        progress = Progress(len(steps), say)
        self.execute(found, draft, steps, progress)
        reports = (progress.reports.get(step.id) or Report(step) for step in steps)
        return [replace(one, step=self._with_real_name(one.step)) for one in reports]

    def _needs(self, step: Step) -> Names:
        return self._unproven.start_needs(step.vm_id or "") if self._unproven and step.mode == "restart" else NO_NAMES

    def _attempt(self, work: Work, patience: Patience | None, step: Step) -> str | None:
        if patience and (vm := work.vms.get(step.vm_id or "")):
            company = [vm, *(work.vms[id] for id in sorted(vm.mobility.moves_with) if id in work.vms)]
            if locks := patience.locks_on(company):
                raise locks[0]
        try:
            return HANDLERS(work, step)
        except BerthError as error:
            if error.code in _SURPRISES and (loss := self._loss_of_lease()):
                raise BerthError(loss.code, f"{error}; {loss}") from None
            raise

    def _loss_of_lease(self) -> BerthError | None:
        try:
            self._guard()
        except BerthError as error:
            return error if error.code == "lease_lost" else None
        return None

    def _resizer(self) -> Resizer | None:
        def guard() -> None:
            see_step_through()  # any of a resizer's writes may be the one that stops the VM
            self._guard()

        return self._provider.resizer(guard, self._timeout) if isinstance(self._provider, Resizable) else None

    def _with_real_name(self, step: Step) -> Step:
        name = self._host_names.get(step.host or "")
        return step.with_host_named(name) if name else step


def boot(
    provider: Provider, booting: Sequence[Booting], requests: Mapping[str, Request], timeout: float, progress: Progress
) -> None:
    """The one kind of write that needs no lease: these VMs hold their room already."""
    by_id = {one.vm_id: requests[one.step.vm or ""] for one in booting}
    await_boots(booting, provider.writer(check, timeout).boot(by_id), progress)


def wait_for_hosts(provider: Provider, steps: Sequence[AwaitHost], timeout: float, progress: Progress) -> None:
    """It needs no lease either, and may take hours."""
    if not isinstance(provider, CanAddHosts):
        raise AssertionError("only a provider that adds hosts has pending ones")
    await_hosts(steps, provider.market(check, timeout).ready, timeout, progress)
