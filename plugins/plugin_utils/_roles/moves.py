"""What `drain`, `restore` and `rebalance` share: a plan, carried out whole or stage by stage between the move hooks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from .debts import Debts
from .hooks import AFTER_MOVE, Hooks, Vm
from .run import Result, Run, TaskFailedError
from .settings import Settings, listed_names
from .stages import Stage, Step
from .task_files import keeping
from .turns import Turns


def names(things: Iterable[Vm]) -> list[str]:
    return [one["name"] for one in things]


def moved_by_ha(vm: Vm) -> Vm:
    """A guest of `left_to_ha` as the hooks see it. HA chooses its host, so `to` is not known."""
    return {**vm, "to": None, "action": "move", "mode": "ha"}


class Mover(ABC):
    """One run of such a role. `preview` is the result that has the plan, and `result` that of the last real call.

    `hosts` are those of a wave, which takes neither berth_hosts nor berth_plan.
    """

    module: ClassVar[str] = "host_maintenance"
    fact: ClassVar[str]
    hook_variables: ClassVar[tuple[str, ...]]

    def __init__(self, settings: Settings, hosts: Sequence[str] | None = None) -> None:
        self.hooks = Hooks.of(settings, self.hook_variables)
        self.debts = Debts(self.hooks)
        self.hosts = hosts
        self.takes_saved_plan = hosts is None
        self.preview: Result = {}
        self.result: Result = {}

    @abstractmethod
    def start(self, run: Run) -> list[Stage]:
        """Makes and shows the plan, and fails if the run could not finish. Goes on as far as no hook is in the way."""

    @abstractmethod
    def options(self, settings: Settings) -> dict[str, Any]: ...

    def host_of(self, vm: Vm) -> str:
        """The host that a move hook is told of."""
        return str(vm["host"])

    def call(self, run: Run, *, check: bool = False, shown: bool = True, **options: Any) -> Result:
        saved = run.settings.saved_plan() if self.takes_saved_plan else {}
        given = run.settings.limits() | self.options(run.settings) | saved | options
        return run.call(self.module, given, check=check, shown=shown)

    def plan(self, run: Run) -> None:
        self.preview = self.call(run, check=True)

    def plan_and_pay(self, run: Run) -> list[Stage]:
        """Plans, and returns the stages that run the hooks which earlier runs owe.

        Those are run even if no plan can be made. `preview` is empty then, and the last stage fails.
        """
        hosts = self.hosts or listed_names(run.settings.get("berth_hosts"))
        owes = AFTER_MOVE in self.hooks and self.debts.read(run, hosts)
        try:
            self.plan(run)
        except TaskFailedError as error:
            if not owes:
                raise
            self.debts.failures.append(error.result)
            return [*self.debts.paying(run), self.stop_if_failed()]
        # Without the hook it can only warn, which a rolling run has done already.
        if self.preview["hooks_owed"] and AFTER_MOVE not in self.hooks and self.hosts is None:
            self.debts.read(run, hosts)
        return self.debts.paying(run, self.hooked_vms)

    def stop_if_failed(self) -> Step:
        return Step("Stop if anything has failed", self.debts.raise_failures)

    def apply(self, run: Run) -> None:
        self.result = self.call(run)

    @property
    def in_stages(self) -> bool:
        return self.hooks.around_moves and bool(self.preview["stages"])

    @property
    def pending_steps(self) -> list[Result]:
        pending = {step for stage in self.preview["stages"] for step in stage["steps"]}
        return [step for step in self.preview["plan"]["steps"] if step["id"] in pending]

    @property
    def hooked_vms(self) -> list[Vm]:
        staged = [vm for stage in self.preview["stages"] for vm in stage["vms"]]
        return [*staged, *map(moved_by_ha, self.preview.get("left_to_ha", ()))] if self.hooks.around_moves else []

    def find(self, run: Run, hosts: Iterable[str], ha_hosts: Sequence[str] = ()) -> None:
        self.hooks.find(run.settings, self.preview["plan"]["site"], hosts, self.hooked_vms, ha_hosts)

    def move_hook(self, hook: str, vms: Iterable[Vm]) -> list[Stage]:
        return self.hooks.stage(hook, ((self.host_of(vm), vm) for vm in vms))

    def moves(self) -> list[Stage]:
        """Each stage of the plan, between its hooks."""
        return Turns(self).stages()

    def apply_steps(self, run: Run, ids: Sequence[int]) -> None:
        self.result = self.call(run, shown=False, plan=self.preview["plan"], stale_plan="fail", only_steps=list(ids))

    def title(self, stage: Result) -> str:
        steps = [step for step in self.preview["plan"]["steps"] if step["id"] in stage["steps"]]
        subjects = ", ".join(names(stage["vms"] or self.preview["hosts"]))
        if not steps:  # an earlier run built the replacement, and only its hooks are left
            return f"Find the replacement for {subjects}"
        action = steps[0]["action"]
        alike = [step for step in steps if step["action"] == action]
        if action == "delete":
            return f"Delete the old {', '.join(step['vm'] for step in alike)}"
        if verb := {"await_host": "Wait for", "release_host": "Release"}.get(action):
            return f"{verb} {', '.join(step['host'] for step in alike)}"
        return f"{'Build a replacement for' if action == 'create' else action.capitalize()} {subjects}"

    def showing_hosts(self) -> Step:
        return Step("Show where the hosts stand", self._show_hosts)

    def _show_hosts(self, run: Run) -> None:
        run.show(f"{host['name']} is {host['state'].replace('_', ' ')}" for host in self.result["hosts"])

    @property
    def outcome(self) -> Result:
        """The last result, with `changed` covering every call."""
        return self.result | {"changed": True} if self.result else self.preview

    def final_result(self) -> Result:
        return self.outcome

    def ending(self, run: Run, stages: Sequence[Stage]) -> list[Stage]:
        """These stages, and then the publishing. With none, that needs no step of its own."""
        if stages:
            return [*stages, Step("Publish the plan", self._publish), keeping(self.fact)]
        self._publish(run)
        return [keeping(self.fact)]

    def _publish(self, run: Run) -> None:
        self.debts.raise_failures(run)
        run.publish(self.fact, self.final_result(), self.preview["plan"])
