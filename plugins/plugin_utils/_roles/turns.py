"""Carries a plan out stage by stage, with the move hooks around each VM's turn.

The tasks are laid out beforehand, and each turn then picks its VM: one that is locked lets the others go first. After
a failure, only the stages that bring service back have a turn.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Protocol

from ...module_utils._engine.formats.plans import read_plan
from ...module_utils._providers.common import clock
from .._terminal.layout import one_line
from .debts import Debts, hook_failure
from .hooks import AFTER_MOVE, BEFORE_MOVE, Hooks, Vm, has_failed
from .run import Result, Run, TaskFailedError, refusal
from .stages import Stage, Step

_POLL_SECONDS = 10
# After these, no further call could do anything.
_FINAL = ("cancelled", "lease_lost", "lease_busy", "login_failed")


class Role(Protocol):
    hooks: Hooks
    debts: Debts
    preview: Result
    result: Result

    def title(self, stage: Result) -> str: ...

    def host_of(self, vm: Vm) -> str: ...

    def apply_steps(self, run: Run, ids: Sequence[int]) -> None: ...


class Turns:
    def __init__(self, role: Role) -> None:
        self._role, self._hooks, self._debts = role, role.hooks, role.debts
        self._steps = {step.id: step for step in read_plan(role.preview["plan"]).steps}
        self._waiting: list[Result] = list(role.preview["stages"])
        self._left_out: set[int] = set()
        self._current: Result | None = None

    def stages(self) -> list[Stage]:
        stages: list[Stage] = []
        after = ""
        for stage in self._waiting:
            title = self._role.title(stage)
            if not stage["vms"]:
                stages.append(Step(title, partial(self._take_plain, stage, after)))
                after = ""
                continue
            first, second = (self._hooks.guarded(hook) for hook in (BEFORE_MOVE, AFTER_MOVE))
            stages.append(Step("Pick the next VM", partial(self._begin, title, after)))
            stages += [first] if BEFORE_MOVE in self._hooks else []
            stages.append(Step(title, partial(self._take, first.given["ticket"])))
            stages += [second] if AFTER_MOVE in self._hooks else []
            after = second.given["ticket"]
        return [*stages, Step("Note how the last hook ended", partial(self._end, after))] if after else stages

    def _take_plain(self, stage: Result, after: str, run: Run) -> None:
        self._close_turn(after, run)
        self._debts.settle(run)
        self._waiting = [one for one in self._waiting if one is not stage]
        if self._is_due(stage):
            self._apply(run, stage)
        else:
            self._left_out.update(stage["steps"])
        self._stop_if_failed(run)

    def _begin(self, title: str, after: str, run: Run) -> None:
        self._close_turn(after, run)
        self._current = stage = self._pick(run)
        self._report_calls(run, BEFORE_MOVE, stage["vms"] if stage else ())
        if (own := self._role.title(stage) if stage else "Pass, as no VM can go") != title:
            run.report["next_title"] = one_line(own)

    def _take(self, before: str, run: Run) -> None:
        if (stage := self._current) is None:
            self._report_calls(run, AFTER_MOVE, ())
            return
        if has_failed(run.settings, before):
            self._debts.failures.append(hook_failure(BEFORE_MOVE, stage["vms"]))
            outcome = "cancelled"
        else:
            outcome = "done" if self._apply(run, stage) else "failed"
        if outcome != "done":
            try:
                self._debts.note_outcome(run, outcome)
            except TaskFailedError as error:  # the hook can run all the same
                self._debts.failures.append(error.result)
        self._report_calls(run, AFTER_MOVE, [self._after(vm, outcome) for vm in stage["vms"]])

    def _after(self, vm: Vm, outcome: str) -> Vm:
        built = vm["action"] == "replace" and outcome == "done"
        replacement = {"replacement": self._role.result["replacements"][vm["name"]]} if built else {}
        return {**vm, "outcome": outcome, **replacement}

    def _end(self, after: str, run: Run) -> None:
        self._close_turn(after, run)
        self._debts.raise_failures(run)

    def _close_turn(self, after: str, run: Run) -> None:
        if self._current and has_failed(run.settings, after):
            self._debts.failures.append(hook_failure(AFTER_MOVE, self._current["vms"]))
        elif self._current:
            self._debts.note_passed()
        self._current = None
        self._stop_if_failed(run)

    def _stop_if_failed(self, run: Run) -> None:
        if self._debts.failures and not any(map(self._restores_service, self._waiting)):
            self._debts.raise_failures(run)

    def _report_calls(self, run: Run, hook: str, vms: Sequence[Vm]) -> None:
        run.report["calls"] = self._hooks.calls(hook, ((self._role.host_of(vm), vm) for vm in vms))

    def _apply(self, run: Run, stage: Result) -> bool:
        ids = [id for id in stage["steps"] if self._steps[id].restores_service or not self._debts.failures]
        try:
            self._role.apply_steps(run, ids)
        except TaskFailedError as error:
            self._debts.failures.append(error.result)
            done = {step.get("id") for step in error.result.get("steps", ()) if step["state"] in ("done", "skipped")}
            self._left_out.update(id for id in ids if id not in done and not self._steps[id].vm)
            if error.result.get("error", {}).get("code") in _FINAL and not stage["vms"]:
                self._debts.raise_failures(run)
            elif error.result.get("error", {}).get("code") in _FINAL:
                self._waiting = []
            return False
        return True

    def _restores_service(self, stage: Result) -> bool:
        return any(self._steps[id].restores_service for id in stage["steps"])

    def _is_due(self, stage: Result) -> bool:
        """Whether it may run, and all that it waits for has had its turn."""
        if self._debts.failures and not self._restores_service(stage):
            return False
        ahead = self._left_out.union(*(one["steps"] for one in self._waiting if one is not stage))
        return all(ahead.isdisjoint(self._steps[id].after) for id in stage["steps"])

    def _pick(self, run: Run) -> Result | None:
        """The first stage whose VMs are free, with their debt recorded. No hook runs for a VM that has to wait."""
        plain = next((number for number, stage in enumerate(self._waiting) if not stage["vms"]), len(self._waiting))
        stages, deadline = self._waiting[:plain], clock.now() + run.settings.number("berth_wait_timeout")
        shown: dict[str, str] = {}
        while True:
            locks: dict[str, str] = {}
            for stage in filter(self._is_due, stages):
                if not (locked := self._debts.owe(run, self._as_debts(stage), unless_locked=True)):
                    self._waiting = [one for one in self._waiting if one is not stage]
                    return stage
                locks |= locked
            if not locks:
                return None
            if clock.now() >= deadline:
                stages = self._give_up(run, stages, locks)
                continue
            run.show(f"waiting for {name}, which is locked ({lock})" for name, lock in locks.items() - shown.items())
            shown = locks
            clock.sleep(_POLL_SECONDS)

    def _as_debts(self, stage: Result) -> list[Vm]:
        uids = {self._steps[id].vm_id: getattr(self._steps[id], "vm_uid", None) for id in stage["steps"]}
        return [{**vm, "uid": uids.get(vm["id"]), "for_host": self._role.host_of(vm)} for vm in stage["vms"]]

    def _give_up(self, run: Run, stages: list[Result], locks: dict[str, str]) -> list[Result]:
        """Returns the other stages. A VM that cannot return is up and well where it is, so that only warns."""
        stuck = [stage for stage in stages if any(vm["name"] in locks for vm in stage["vms"])]
        waited = run.settings.number("berth_wait_timeout")
        for stage in stuck:
            held = (f"{vm['name']} is still locked ({locks[vm['name']]})" for vm in stage["vms"] if vm["name"] in locks)
            message = f"{', '.join(held)} after {waited} s"
            if all(self._steps[id].reason == "return" for id in stage["steps"]):
                run.warn(f"{message}, and stays where it is. A later restore tries again")
                self._left_out.update(stage["steps"])
            else:
                self._debts.failures.append(refusal(f"{message}. Run it again to finish", code="blocked").result)
        self._waiting = [stage for stage in self._waiting if stage not in stuck]
        return [stage for stage in stages if stage not in stuck]
