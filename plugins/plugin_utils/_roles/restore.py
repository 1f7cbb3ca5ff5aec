"""The role `restore`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from . import ha_mode
from .hooks import AFTER_MOVE, AFTER_RESTORE, BEFORE_MOVE, Vm
from .moves import Mover, names
from .run import Run, refuse_damaged
from .settings import Settings
from .stages import Stage, Step

HOOK_VARIABLES = (BEFORE_MOVE, AFTER_MOVE, AFTER_RESTORE)

_HA_FIRST = "first switch off HA maintenance mode; the returns are planned after that"


def start(run: Run) -> list[Stage]:
    return Restore(run.settings).start(run)


class Restore(Mover):
    fact = "berth_restore_result"
    hook_variables = HOOK_VARIABLES

    def __init__(self, settings: Settings, hosts: Sequence[str] | None = None) -> None:
        super().__init__(settings, hosts)
        self._ha_hosts: list[str] = []

    def options(self, settings: Settings) -> dict[str, Any]:
        return settings.options("owner", "allow") | {
            "hosts": self.hosts or settings.get("berth_hosts"),
            "state": "in_service",
            "return_vms": settings.flag("berth_return_vms"),
        }

    def plan(self, run: Run) -> None:
        """A real run starts what it can before it fails over a VM that it cannot."""
        self.preview = self.call(run, check=True, all_or_nothing=run.dry_run)

    def host_of(self, vm: Vm) -> str:
        return str(vm.get("to") or vm["host"])

    def start(self, run: Run) -> list[Stage]:
        owed = self.plan_and_pay(run)
        if not self.preview:
            return owed
        if run.settings.flag("berth_ha_maintenance"):
            self._ha_hosts = self._to_take_from_ha(str(run.settings.get("berth_owner")).strip())
        has_work = bool(self.preview["stages"] or self._ha_hosts or self.preview["plan"]["blockers"])
        acts = has_work and not run.dry_run
        if acts:
            refuse_damaged(self.preview["plan"]["steps"] if self.hooks.around_moves else [])
            refuse_damaged(names(self.preview["hosts"]) if AFTER_RESTORE in self.hooks else self._ha_hosts)
        stages = owed + ha_mode.foretelling(run, [f"{host}: {_HA_FIRST}" for host in self._ha_hosts], self._ha_hosts)
        if has_work and (self.hooks or self._ha_hosts):
            self._find(run)
        if acts and self._ha_hosts:
            stages += ha_mode.switching(run, self.hooks, self._ha_hosts, on=False)
            stages.append(Step("Plan the returns", self._plan_returns, plans=True))
        elif acts:
            stages += self._returning(run)
        return self.ending(run, stages)

    def _to_take_from_ha(self, owner: str) -> list[str]:
        """Whoever else has cordoned a host counts on HA keeping away from it too."""
        return names(
            host
            for host in self.preview["hosts"]
            if host["native_maintenance"] and all(one["native"] or one["owner"] == owner for one in host["cordons"])
        )

    def _find(self, run: Run) -> None:
        hosts = names(self.preview["hosts"]) + [vm["to"] for vm in self.hooked_vms if vm["to"]] if self.hooks else []
        self.find(run, hosts, self._ha_hosts)

    def _plan_returns(self, run: Run) -> list[Stage]:
        # A saved plan has been checked by now. Made while HA kept the VMs away, it has none of their returns.
        self.takes_saved_plan = False
        self.plan(run)
        self._find(run)
        return self._returning(run)

    def _returning(self, run: Run) -> list[Stage]:
        if self.in_stages:
            return [*self.moves(), self.showing_hosts(), *self.hooks.late_stage(AFTER_RESTORE)]
        self.apply(run)
        return self.hooks.for_hosts(AFTER_RESTORE, self._came_back)

    def _show_hosts(self, run: Run) -> None:
        super()._show_hosts(run)
        run.report["calls"] = self.hooks.calls(AFTER_RESTORE, ((host, {}) for host in self._came_back))

    @property
    def _came_back(self) -> list[str]:
        """A host counts when only its VMs were left to return, so that a rerun after a failure still reaches the hook.

        For the same reason they all count when nothing was left but to release the hosts that their drain added.
        """
        steps = self.pending_steps
        touched = {*self._ha_hosts, *(step.get(key) for step in steps for key in ("host", "to"))}
        if {step["action"] for step in steps} == {"release_host"}:
            touched.update(names(self.preview["hosts"]))
        return names(host for host in self.result["hosts"] if host["state"] == "in_service" and host["name"] in touched)
