"""The role `rolling_maintenance`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ...module_utils._providers.common import clock
from .._terminal.layout import site_line
from .drain import Drain
from .hooks import AFTER_MOVE, AFTER_RESTORE, BEFORE_DRAIN, BEFORE_MOVE, DONE_CHECK, MAINTENANCE_TASKS, Hooks
from .moves import Mover, names
from .policies import with_optional_overrides
from .restore import Restore
from .run import Result, Run, refusal
from .stages import Stage, Step
from .survey import Survey
from .task_files import Tasks, keeping

HOOK_VARIABLES = (MAINTENANCE_TASKS, DONE_CHECK, BEFORE_DRAIN, BEFORE_MOVE, AFTER_MOVE, AFTER_RESTORE)

# Any other text is a no. Taken for a yes, it would leave the host unpatched.
_YES = ("true", "yes", "on", "1")


def start(run: Run) -> list[Stage]:
    """Takes up where an earlier run left off. The last stage plans the waves, which the role's second loop takes."""
    settings = run.settings
    if settings.flag("berth_release_hosts"):
        raise refusal("berth_release_hosts: must be false, since a host that is released cannot be maintained")
    # An override that matches nothing must not keep a rerun from restoring hosts. The planning of the waves refuses it.
    policy = with_optional_overrides(settings.get("berth_policy"), ("host_overrides", "vm_overrides"))
    fleet = run.call("fleet_info", {"inspect": False, "policy": policy})["fleet"]
    survey = Survey.of(fleet, settings.get("berth_hosts"), str(settings.get("berth_owner")).strip())
    hooks = Hooks.of(settings, HOOK_VARIABLES)
    if MAINTENANCE_TASKS not in hooks and not run.dry_run:
        raise refusal(f"{MAINTENANCE_TASKS}: missing; name the task file to run for each host")
    ha_hosts = survey.candidates if settings.flag("berth_ha_maintenance") else []
    hooks.find(settings, fleet["site"], survey.candidates, ha_hosts=ha_hosts)
    rolling = Rolling(survey, hooks, site_line(fleet))
    return [*([] if run.dry_run else rolling.resume(run)), Step("Split the hosts into waves", rolling.plan_waves)]


def _health(run: Run, tolerate: Callable[[Result], bool] = lambda _: False, **options: Any) -> Result:
    usual = {
        "owner": run.settings.get("berth_owner"),
        "ignore_warnings": run.settings.get("berth_ceph_ignore_warnings"),
        "wait_timeout": run.settings.number("berth_wait_timeout"),
        "lease_wait": run.settings.number("berth_lease_wait"),
    }
    return run.call("site_health", usual | options, tolerate=tolerate)


def _clear_noout(run: Run) -> None:
    _health(run, check_ceph=False, noout=False)


class Rolling:
    def __init__(self, survey: Survey, hooks: Hooks, site: str) -> None:
        self._survey, self._hooks, self._site = survey, hooks, site
        self._done: list[str] = []

    @property
    def _unfinished(self) -> list[str]:
        return [host for host in self._survey.resumed if host not in self._done]

    def resume(self, run: Run) -> list[Stage]:
        survey = self._survey
        # A host may still be rebooting, and the hooks will want to reach it. Or it is off, and the hooks start it.
        if not set(survey.resumed) <= set(survey.online):
            wait = min(run.settings.number("berth_resume_wait"), run.settings.number("berth_wait_timeout"))
            run.show(["Giving the hosts that were left drained time to come up"])
            _health(run, _timed_out, hosts=survey.resumed, check_ceph=False, wait_timeout=wait)
        if DONE_CHECK not in self._hooks:
            if not self._unfinished:
                _clear_noout(run)
            return []
        stages: list[Stage] = []
        for host in survey.candidates:
            stages.append(Tasks("Forget the answer for the last host", "forget_done"))
            stages += self._hooks.for_hosts(DONE_CHECK, [host])
            stages.append(Step(f"Note whether {host} is done", partial(self._note_answer, host)))
        return [*stages, Step("Restore the hosts that are done", self._restore_done, plans=True)]

    def _note_answer(self, host: str, run: Run) -> None:
        if str(run.settings.get("berth_host_done")).strip().lower() in _YES:
            self._done.append(host)

    def _restore_done(self, run: Run) -> list[Stage]:
        stages: list[Stage] = []
        if finished := [host for host in self._done if host in self._survey.resumed + self._survey.half_restored]:
            _await_return(run, finished, excused=self._unfinished)
            stages += Restore(run.settings, finished).start(run)
        if not self._unfinished:
            # Whatever berth_ceph_noout says now: an earlier run may have ended between its restore and this.
            stages.append(Step("Clear noout, if an earlier run left it set", _clear_noout))
        return stages

    def plan_waves(self, run: Run) -> list[Stage]:
        split = self._split(run)
        waves = [Wave(run, hosts, self._survey.resumed, self._hooks) for hosts in split["waves"]]
        offline = self._survey.left_offline
        result = {"waves": split["waves"], "resumed": self._survey.resumed, "skipped": self._done, "offline": offline}
        kept = run.keep("berth_rolling_result", result)
        lines = [
            self._site,
            *split["summary"].splitlines(),
            *(f"{host} is done already" for host in self._done),
            *(f"{host} is offline, and is left out" for host in offline),
        ]
        if run.dry_run and waves:
            lines += waves[0].await_spare(run)["summary"].splitlines()
        if run.dry_run and DONE_CHECK in self._hooks:
            lines.append(f"{DONE_CHECK} does not run in check mode")
        shown = Step("Show the waves", partial(_show_waves, lines, bool(waves)))
        return [kept, shown, *(stage for wave in waves if not run.dry_run for stage in wave.stages(run))]

    def _split(self, run: Run) -> Result:
        settings = run.settings
        if not (to_do := [host for host in self._survey.candidates if host not in self._done]):
            return {"waves": [], "summary": "Nothing to do."}
        options = settings.options("allow", "host_offers", "owner") | {
            "hosts": to_do,
            "max_hosts": settings.number("berth_max_hosts"),
            "make_room": settings.flag("berth_make_room"),
            "native_maintenance": settings.flag("berth_ha_maintenance"),
            "vms": settings.replacements(),
        }
        return run.call("maintenance_waves", options)


def _timed_out(failure: Result) -> bool:
    return bool(failure.get("waiting_for"))


def _show_waves(lines: Sequence[str], any_wave: bool, run: Run) -> None:
    run.foretell(lines, any_wave)


def _await_return(run: Run, hosts: list[str], excused: Sequence[str] = (), booted_after: float | None = None) -> None:
    stable_for = run.settings.number("berth_stable_for")
    _health(run, hosts=hosts, excused_hosts=list(excused), stable_for=stable_for, booted_after=booted_after)


class Wave:
    """Where no hook and no ha-manager comes between them, the drain is one task, and the restore another."""

    def __init__(self, run: Run, hosts: list[str], resumed: Sequence[str], hooks: Hooks) -> None:
        self._hosts, self._resumed, self._hooks = hosts, resumed, hooks
        self._drain, self._restore = Drain(run.settings, hosts), Restore(run.settings, hosts)
        self._sets_noout = run.settings.flag("berth_ceph_noout")
        self._tasks_began = 0.0

    def stages(self, run: Run) -> list[Stage]:
        def is_plain(role: Mover) -> bool:
            return not role.hooks and not run.settings.flag("berth_ha_maintenance")

        hosts = ", ".join(self._hosts)
        waiting, draining = f"Wait until the site can spare {hosts}", f"Drain {hosts}"
        stages: list[Stage] = []
        if self._sets_noout:
            stages.append(Step(waiting, self._set_noout))
        else:
            draining = f"{waiting}, and drain"
        if is_plain(self._drain):
            stages += [Step(draining, self._drain_and_check), keeping(Drain.fact)]
        else:
            stages.append(Step(draining, self._start_drain, plans=True))
            stages.append(Step(f"Check that the site can still spare {hosts}", self._check))
        stages += self._hooks.for_hosts(MAINTENANCE_TASKS, self._hosts)
        restoring = f"Wait for a healthy return of {hosts}, and restore"
        if is_plain(self._restore):
            stages += [Step(restoring, self._restore_whole), keeping(Restore.fact)]
        else:
            stages.append(Step(restoring, self._start_restore, plans=True))
        if self._sets_noout or self._hosts[0] in self._resumed:
            stages.append(Step("Clear noout", _clear_noout))
        return stages

    def await_spare(self, run: Run) -> Result:
        """A host that an earlier run left broken may be why Ceph is unwell, and its tasks may be the cure.

        Any boot will do here: it makes a provider that cannot tell say so now, and not after the tasks.
        """
        return _health(
            run,
            hosts=[host for host in self._hosts if host not in self._resumed],
            excused_hosts=[host for host in self._hosts if host in self._resumed],
            booted_after=0 if run.settings.flag("berth_expect_reboot") else None,
            noout=self._sets_noout or None,
        )

    def _set_noout(self, run: Run) -> None:
        self.await_spare(run)

    def _start_drain(self, run: Run) -> list[Stage]:
        if not self._sets_noout:
            self.await_spare(run)
        return self._drain.start(run)

    def _drain_and_check(self, run: Run) -> None:
        self._start_drain(run)
        self._check(run)

    def _check(self, run: Run) -> None:
        result = self._drain.final_result()
        drained = names(host for host in result["hosts"] if host["state"] == "drained")
        if not result["complete"] or sorted(drained) != sorted(self._hosts):
            hosts = ", ".join(self._hosts)
            raise refusal(f"The drain of {hosts} is incomplete, so {MAINTENANCE_TASKS} was not run", code="not_drained")
        self.await_spare(run)  # a drain can take an hour, in which another host may have failed
        self._tasks_began = clock.wall()

    def _start_restore(self, run: Run) -> list[Stage]:
        must_reboot = run.settings.flag("berth_expect_reboot")
        _await_return(run, self._hosts, booted_after=self._tasks_began if must_reboot else None)
        return self._restore.start(run)

    def _restore_whole(self, run: Run) -> None:
        self._start_restore(run)
