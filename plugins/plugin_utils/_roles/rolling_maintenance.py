"""The role `rolling_maintenance`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...module_utils._engine.fit import storage_cluster
from ...module_utils._engine.formats import fields
from ...module_utils._providers.common import clock
from .._terminal.layout import site_line
from . import outcomes
from .debts import Debts
from .drain import Drain
from .hooks import AFTER_MOVE, AFTER_RESTORE, BEFORE_DRAIN, BEFORE_MOVE, DONE_CHECK, MAINTENANCE_TASKS, Hooks
from .moves import Mover, names
from .outcomes import Outcomes
from .policies import with_optional_overrides
from .restore import Restore
from .run import Result, Run, is_blocked, refusal
from .settings import Settings
from .stages import Closing, Stage, Step
from .survey import Survey
from .task_files import Tasks, keeping
from .upgrade import UPGRADE, Upgrade

HOOK_VARIABLES = (MAINTENANCE_TASKS, DONE_CHECK, BEFORE_DRAIN, BEFORE_MOVE, AFTER_MOVE, AFTER_RESTORE)

_FACT = "berth_rolling_result"
# Any other text is a no. Taken for a yes, it would leave the host unpatched.
_YES = ("true", "yes", "on", "1")
_NO = ("false", "no", "off", "0")


def start(run: Run) -> list[Stage]:
    """Takes up where an earlier run left off. The last stage plans the waves, which the role's second loop takes."""
    settings = run.settings
    if settings.flag("berth_release_hosts"):
        raise refusal("berth_release_hosts: must be false, since a host that is released cannot be maintained")
    _wants_noout(settings)
    # An override that matches nothing must not keep a rerun from restoring hosts. The planning of the waves refuses it.
    policy = with_optional_overrides(settings.get("berth_policy"), ("host_overrides", "vm_overrides"))
    fleet = run.call("fleet_info", {"inspect": False, "policy": policy})["fleet"]
    survey = Survey.of(fleet, settings.get("berth_hosts"), str(settings.get("berth_owner")).strip())
    hooks = Hooks.of(settings, HOOK_VARIABLES)
    if MAINTENANCE_TASKS not in hooks:
        _check_without_tasks(run)
    ha_hosts = survey.candidates if settings.flag("berth_ha_maintenance") else []
    hooks.find(settings, fleet["site"], survey.candidates, ha_hosts=ha_hosts)
    progress = Outcomes(survey.candidates, survey.left_offline)
    upgrade = Upgrade(settings, fleet, survey.candidates, progress) if settings.flag(UPGRADE) else None
    rolling = Rolling(survey, Work(hooks, upgrade, progress), site_line(fleet), has_ceph="storage_cluster" in fleet)
    first = rolling.foretell(run) if run.dry_run else rolling.resume(run)
    return [*first, Step("Split the hosts into waves", rolling.plan_waves), Closing(rolling.close)]


def _check_without_tasks(run: Run) -> None:
    if not (run.settings.flag(UPGRADE) or run.dry_run):
        raise refusal(f"{MAINTENANCE_TASKS}: missing; name the task file to run for each host, or set {UPGRADE}=true")
    if run.settings.flag(UPGRADE) and run.settings.flag("berth_expect_reboot"):
        raise refusal(f"berth_expect_reboot: must be false, since {UPGRADE} reboots only the hosts that need it")


def _health(
    run: Run, tolerate: Callable[[Result], bool] = lambda _: False, check: bool = False, **options: Any
) -> Result:
    usual = {
        "owner": run.settings.get("berth_owner"),
        "ignore_warnings": run.settings.get("berth_ceph_ignore_warnings"),
        "wait_timeout": run.settings.number("berth_wait_timeout"),
        "lease_wait": run.settings.number("berth_lease_wait"),
    }
    return run.call("site_health", usual | options, tolerate=tolerate, check=check)


def _wants_noout(settings: Settings) -> bool | None:
    """None: where the login may set it."""
    value = settings.get("berth_ceph_noout")
    word = fields.choice(("auto", *_YES, *_NO))(str(value), "berth_ceph_noout") if value not in ("", None) else "auto"
    return None if word == "auto" else word in _YES


def _clear_noout(run: Run) -> None:
    _health(run, check_ceph=False, noout=False)


@dataclass(frozen=True)
class Work:
    """What is done to each drained host, and the account of how far that has got."""

    hooks: Hooks
    upgrade: Upgrade | None
    progress: Outcomes

    def stages(self, host: str, settings: Settings) -> list[Stage]:
        own_tasks = self.hooks.for_hosts(MAINTENANCE_TASKS, [host])
        return self.upgrade.around(host, own_tasks, settings) if self.upgrade else own_tasks

    def is_done(self, host: str, passed_check: bool) -> bool:
        """Only berth_done_check can tell that the user's own tasks are needless."""
        asks_user = DONE_CHECK in self.hooks or MAINTENANCE_TASKS in self.hooks or not self.upgrade
        return (passed_check or not asks_user) and (not self.upgrade or self.upgrade.is_current(host))


class Rolling:
    def __init__(self, survey: Survey, work: Work, site: str, has_ceph: bool) -> None:
        self._survey, self._work, self._hooks, self._site, self._has_ceph = survey, work, work.hooks, site, has_ceph
        self._passed_check: list[str] = []
        self._done: list[str] = []
        self._waves: list[list[str]] | None = None
        self._preview: list[Result] = []

    def look(self, run: Run) -> list[Stage]:
        return self._work.upgrade.looking(run) if self._work.upgrade else []

    def _skip_the_done(self) -> None:
        self._done = [host for host in self._survey.candidates if self._work.is_done(host, host in self._passed_check)]
        self._work.progress.enter(self._done, outcomes.SKIPPED, only_from=outcomes.NOT_BEGUN)

    @property
    def _unfinished(self) -> list[str]:
        return [host for host in self._survey.resumed if host not in self._done]

    @property
    def _half_restored(self) -> list[str]:
        return [host for host in self._survey.half_restored if host in self._survey.candidates]

    def foretell(self, run: Run) -> list[Stage]:
        Debts(self._hooks).read(run, self._survey.candidates)
        hosts = self._half_restored
        run.foretell((f"{host} is half restored, and is finished first" for host in hosts), hosts)
        return self.look(run)

    def resume(self, run: Run) -> list[Stage]:
        survey = self._survey
        # A host may still be rebooting, and the hooks will want to reach it. Or it is off, and the hooks start it.
        if not set(survey.resumed) <= set(survey.online):
            wait = min(run.settings.number("berth_resume_wait"), run.settings.number("berth_wait_timeout"))
            run.show(["Giving the hosts that were left drained time to come up"])
            _health(run, _timed_out, hosts=survey.resumed, check_ceph=False, wait_timeout=wait)
        stages: list[Stage] = []
        if self._half_restored:
            stages.append(Step("Finish the hosts that are half restored", self._finish_restores, plans=True))
        owes = Debts(self._hooks).read(run, survey.candidates)
        paying = [Step("Find the hooks that are still owed", self._pay, plans=True)] if owes else []
        if DONE_CHECK not in self._hooks and not self._work.upgrade:
            if not self._unfinished:
                _clear_noout(run)
            return stages + paying
        stages += self.look(run)
        for host in survey.candidates if DONE_CHECK in self._hooks else ():
            stages.append(Tasks("Forget the answer for the last host", "forget_done"))
            stages += self._hooks.for_hosts(DONE_CHECK, [host])
            stages.append(Step(f"Note whether {host} is done", partial(self._note_answer, host)))
        return [*stages, Step("Restore the hosts that are done", self._restore_done, plans=True), *paying]

    def _finish_restores(self, run: Run) -> list[Stage]:
        """They were healthy when their cordons were lifted, so their VMs wait for no check."""
        hosts = self._half_restored
        self._work.progress.enter(hosts, outcomes.RESTORE)
        return [*Restore(run.settings, hosts).start(run), Step("Note that they are restored", self._note_restored)]

    def _note_restored(self, run: Run) -> None:
        self._work.progress.enter(self._half_restored, outcomes.NOT_BEGUN)

    def _pay(self, run: Run) -> list[Stage]:
        """The hooks of a wave that is taken up again may fail here, since its drain runs them once more."""
        self._work.progress.enter(self._done, outcomes.DONE, only_from=outcomes.RESTORE)
        debts = Debts(self._hooks)
        debts.read(run, self._survey.candidates)
        stages = debts.paying(run, debts.owed_for(self._unfinished))
        return [*stages, Step("Stop if a hook has failed", debts.raise_failures)] if stages else []

    def _note_answer(self, host: str, run: Run) -> None:
        if str(run.settings.get("berth_host_done")).strip().lower() in _YES:
            self._passed_check.append(host)

    def _restore_done(self, run: Run) -> list[Stage]:
        self._skip_the_done()
        finished = [host for host in self._done if host in self._survey.resumed]
        if finished:
            self._work.progress.enter(finished, outcomes.HEALTH)
            _await_return(run, finished, excused=self._unfinished)
        if not self._unfinished:  # whatever berth_ceph_noout says now
            _clear_noout(run)
        self._work.progress.enter(finished, outcomes.RESTORE)
        return Restore(run.settings, finished).start(run) if finished else []

    def plan_waves(self, run: Run) -> list[Stage]:
        self._work.progress.enter(self._done, outcomes.DONE, only_from=outcomes.RESTORE)
        self._skip_the_done()
        split = self._split(run)
        self._waves, self._preview = split["waves"], split.get("preview", [])
        waves = [Wave(run, hosts, self._survey, self._work, self._has_ceph) for hosts in split["waves"]]
        if waves and not run.dry_run and _wants_noout(run.settings):  # a missing privilege is told before any drain
            _health(run, check=True, check_ceph=False, noout=True)
        kept = run.keep(_FACT, self._result)
        lines = [
            self._site,
            *(self._work.upgrade.lines() if self._work.upgrade else ()),
            *split["summary"].splitlines(),
            *(f"{host} is done already" for host in self._done),
            *(f"{host} is offline, and is left out" for host in self._survey.left_offline),
        ]
        if run.dry_run and waves:
            lines += waves[0].preview(run)["summary"].splitlines()
        if run.dry_run and DONE_CHECK in self._hooks:
            lines.append(f"{DONE_CHECK} does not run in check mode")
        shown = Step("Show the waves", partial(_show_waves, lines, bool(waves)))
        return [kept, shown, *(stage for wave in waves if not run.dry_run for stage in wave.stages(run))]

    @property
    def _result(self) -> Result:
        hosts = {"resumed": self._survey.resumed, "skipped": self._done, "offline": self._survey.left_offline}
        return {"waves": self._waves or [], "preview": self._preview, **hosts}

    def close(self, run: Run, failure: str | None) -> None:
        hosts = [] if run.dry_run else self._work.progress.close()
        run.keep(_FACT, self._result | {"hosts": hosts})
        if not run.dry_run:
            run.show(outcomes.ending(run, hosts, failure, planned=self._waves is not None))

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
            "preview": True,
            "return_vms": settings.flag("berth_return_vms"),
        }
        split = run.call("maintenance_waves", options, tolerate=lambda one: not run.dry_run and _only_by_storage(one))
        if split["failed"]:  # which may be for a daemon that is about to come back
            _health(run, excused_hosts=self._unfinished)
            split = run.call("maintenance_waves", options)
        return split


def _only_by_storage(failure: Result) -> bool:
    return is_blocked(failure) and all(one["reason"] == storage_cluster.REASON for one in failure["blockers"])


def _timed_out(failure: Result) -> bool:
    return bool(failure.get("waiting_for"))


def _show_waves(lines: Sequence[str], any_wave: bool, run: Run) -> None:
    run.foretell(lines, any_wave)


def _await_return(run: Run, hosts: list[str], excused: Sequence[str] = (), **options: Any) -> None:
    _health(
        run, hosts=hosts, excused_hosts=list(excused), stable_for=run.settings.number("berth_stable_for"), **options
    )


class Wave:
    """Where no hook and no ha-manager comes between them, the drain is one task, and the restore another.

    The hosts go down in turns. With Ceph each host has a turn of its own, and Ceph recovers between them. Its flag
    `noout` is set only from the first turn to the end of the last, so a drain or restore that fails never leaves it.
    """

    def __init__(self, run: Run, hosts: list[str], survey: Survey, work: Work, has_ceph: bool) -> None:
        self._hosts, self._work, self._progress, self._has_ceph = hosts, work, work.progress, has_ceph
        self._drain, self._restore = Drain(run.settings, hosts), Restore(run.settings, hosts)
        # A host that an earlier run left broken may be why Ceph is unwell, and its tasks may be the cure.
        self._excused = [host for host in hosts if host in survey.resumed]
        down_first = sorted(hosts, key=lambda host: host in survey.online)
        self._turns = [[host] for host in down_first] if has_ceph else [hosts]
        self._may_hold_noout = bool(self._excused)
        self._tasks_began = 0.0

    def stages(self, run: Run) -> list[Stage]:
        def is_plain(role: Mover) -> bool:
            return not role.hooks and not run.settings.flag("berth_ha_maintenance")

        hosts, last = ", ".join(self._hosts), ", ".join(self._turns[-1])
        draining = f"Wait until the site can spare {hosts}, and drain"
        stages: list[Stage] = []
        if not is_plain(self._drain):
            stages.append(Step(draining, self._start_drain, plans=True))
        else:
            stages += [Step(draining, self._drain_whole), keeping(Drain.fact)]
        for index, turn in enumerate(self._turns):
            if index:
                before = self._turns[index - 1]
                stages.append(Step(f"Wait for a healthy return of {before[0]}", partial(self._end_turn, before)))
            if self._has_ceph or not is_plain(self._drain):
                stages.append(
                    Step(f"Check that the site can still spare {', '.join(turn)}", partial(self._begin, turn))
                )
            for host in turn:
                if host != turn[0]:
                    stages.append(Step(f"Go on to {host}", partial(self._work_on, host)))
                stages += self._work.stages(host, run.settings)
        restoring = f"Wait for a healthy return of {last}, and restore"
        if is_plain(self._restore):
            return [*stages, Step(restoring, self._restore_whole), keeping(Restore.fact)]
        return [*stages, Step(restoring, self._start_restore, plans=True), Step(f"Note the end of {hosts}", self._end)]

    def preview(self, run: Run) -> Result:
        return self._await_spare(run, self._fresh, **self._noout(run))

    @property
    def _fresh(self) -> list[str]:
        return [host for host in self._hosts if host not in self._excused]

    def _await_spare(self, run: Run, stopping: list[str], **options: Any) -> Result:
        """Any boot will do here: it makes a provider that cannot tell say so now, and not after the tasks."""
        return _health(
            run,
            hosts=self._fresh,
            excused_hosts=self._excused,
            stopping_hosts=stopping,
            allow=run.settings.get("berth_allow"),
            booted_after=0 if run.settings.flag("berth_expect_reboot") else None,
            **options,
        )

    def _noout(self, run: Run) -> dict[str, bool]:
        wanted = _wants_noout(run.settings)
        return {"noout": True, "noout_optional": wanted is None} if self._has_ceph and wanted is not False else {}

    def _start_drain(self, run: Run) -> list[Stage]:
        self._progress.enter(self._hosts, outcomes.DRAIN)
        self._await_spare(run, self._fresh)
        return self._drain.start(run)

    def _drain_whole(self, run: Run) -> None:
        self._start_drain(run)
        if not self._has_ceph:
            self._begin(self._hosts, run)

    def _begin(self, turn: list[str], run: Run) -> None:
        result = self._drain.final_result()
        drained = names(host for host in result["hosts"] if host["state"] == "drained")
        if not result["complete"] or sorted(drained) != sorted(self._hosts):
            hosts = ", ".join(self._hosts)
            raise refusal(f"The drain of {hosts} is incomplete, so {MAINTENANCE_TASKS} was not run", code="not_drained")
        self._progress.enter(self._hosts, outcomes.DRAINED, only_from=outcomes.DRAIN)
        # A drain can take an hour, in which another host may have failed.
        health = self._await_spare(run, turn, **self._noout(run))
        if health["changed"] and health["noout"]["owners"]:
            run.show([f"noout is set until {', '.join(self._turns[-1])} is back. If this run ends sooner, rerun it"])
        self._may_hold_noout |= bool(health.get("noout", {}).get("owners"))
        self._tasks_began = clock.wall()
        self._work_on(turn[0], run)

    def _work_on(self, host: str, run: Run) -> None:
        self._progress.enter(self._hosts, outcomes.MAINTAINED, only_from=outcomes.WORK)
        self._progress.enter([host], outcomes.WORK)

    def _end_turn(self, turn: list[str], run: Run) -> None:
        self._progress.enter(turn, outcomes.HEALTH)
        self._excused = [host for host in self._excused if host not in turn]
        _await_return(
            run,
            turn,
            self._excused,
            booted_after=self._tasks_began if run.settings.flag("berth_expect_reboot") else None,
            noout=False if self._may_hold_noout and turn == self._turns[-1] else None,
        )
        self._progress.enter(turn, outcomes.MAINTAINED)

    def _start_restore(self, run: Run) -> list[Stage]:
        self._end_turn(self._turns[-1], run)
        self._progress.enter(self._hosts, outcomes.RESTORE)
        return self._restore.start(run)

    def _restore_whole(self, run: Run) -> None:
        self._start_restore(run)
        self._end(run)

    def _end(self, run: Run) -> None:
        self._progress.enter(self._hosts, outcomes.DONE)
