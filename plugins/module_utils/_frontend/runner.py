"""The one runner that every module calls. Check mode, diff and `changed` all come from the plan, here."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NoReturn

from .._engine.analysis.unmatched import NameCheck, Stakes, check_owner, in_deletion
from .._engine.decide import Decision, Saved
from .._engine.errors import BerthError, InputError, certain
from .._engine.formats import fields
from .._engine.formats.json_text import read_json
from .._engine.formats.offers import read_offers
from .._engine.formats.plans import Plan, read_plan
from .._engine.formats.policy import read_policy, write_policy
from .._engine.formats.requests import read_requests
from .._engine.formats.shared_keys import consents, tags
from .._engine.goals.goal import Goal
from .._engine.goals.remove import Remove
from .._engine.goals.restore import Restore
from .._engine.model import Fleet, Names
from .._engine.model.offer import Offer, merged
from .._engine.model.policy import Policy
from .._engine.model.request import Request
from .._engine.text import harmless
from .._execution.bugs import unforeseen
from .._execution.run import Run
from .._execution.task import Task
from .._providers.interface import CanAddHosts, CensusTaker, Provider
from .._providers.registry import BLOCKS, connect
from . import results, secrets
from .module import Module
from .name_checks import bearing_on, stakes_of
from .options import COMMON, PROGRESS_VARIABLE, START_FOLDER_VARIABLE, Spec

Result = dict[str, Any]

# At Python's default of 700, a large batch spends a quarter of its time in the collector.
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


class Call:
    """One call of a module. What it puts in `result` is returned even if the call then fails."""

    def __init__(self, options: Mapping[str, Any], check_mode: bool, environment: Mapping[str, str]) -> None:
        self.options = options
        self.check_mode = check_mode
        self.result: Result = {"changed": False}
        self.warnings: list[str] = []
        self._environment = environment

    @cached_property
    def policy(self) -> Policy:
        read_policy(self.options["policy"])  # so that its faults are told before any of the connection's
        policy = read_policy(self.options["policy"], elastic=self.provider.traits.elastic)
        self.result["policy"] = write_policy(policy)
        return policy

    @cached_property
    def provider(self) -> Provider:
        return connect(self.options, self._environment, self._located, self.warnings)

    def listed(self, option: str) -> object:
        """Ansible splits text at commas and keeps the blanks. Joined again, it is read like any other list."""
        values = self.options[option] or []
        return ",".join(values) if all(isinstance(value, str) for value in values) else values

    @property
    def allow(self) -> Names:
        return consents(self.listed("allow"), "allow")

    def requests(self, sized: bool = True) -> list[Request]:
        requests = read_requests(self.listed("vms"), BLOCKS, sized=sized, run_tags=self._run_tags)
        faults, prepared = fields.Faults(), []
        for request in requests:
            with faults.gather():
                if request.own_host is not None and not (request.instance_type and self._may_buy) and sized:
                    raise InputError(
                        f"{request.path}.own_host: needs hosts that can be allocated, and an `instance_type`"
                    )
                prepared.append(self.provider.prepare(request))
        faults.report()
        return prepared

    @cached_property
    def offers(self) -> list[Offer]:
        offers = read_offers(self.options.get("host_offers") or [])
        for index, offer in enumerate(offers):
            if not self.provider.traits.plans_only and bool(offer.hardware) != self._may_buy:
                wanted = "`instance_type` or `instance_family`" if self._may_buy else "`cpu` and `memory`"
                raise InputError(f"host_offers[{index}]: with provider `{self.options['provider']}`, give {wanted}")
        return [replace(offer, tags=merged(self._run_tags, offer.tags)) for offer in offers]

    @property
    def _may_buy(self) -> bool:
        return isinstance(self.provider, CanAddHosts) or self.provider.traits.plans_only

    @property
    def _run_tags(self) -> Names:
        return tags(self.options.get("tags") or [], "tags")

    def change(self, goal: Goal, purpose: str, requests: Sequence[Request] = ()) -> tuple[Run, Decision, Fleet]:
        """Carries a goal out, or plans it in check mode. Returns the fleet as that leaves it."""
        task = Task(
            goal,
            purpose,
            requests={request.name: request for request in requests},
            offers=self.offers,
            add_hosts_only=self.options.get("add_hosts_only", False),
            all_or_nothing=self.options.get("all_or_nothing", True),
            saved=self._saved(),
            check_mode=self.check_mode,
            concurrency=fields.integer(1, 64)(self.options["concurrency"], "concurrency"),
            wait_timeout=fields.integer(1)(self.options["wait_timeout"], "wait_timeout"),
            lease_wait=fields.integer()(self.options["lease_wait"], "lease_wait"),
            vet=partial(self._vet, goal, requests),
        )
        policy = self.policy
        run = Run(self.provider, policy, task, self.say)
        try:
            fleet = run.carry_out()
        except Exception:
            self.result |= results.of_run(run, succeeded=False)
            raise
        decision = certain(run.journal.decision)
        self.result |= results.of_run(run, succeeded=True)
        self.warnings += [*decision.draft.warnings, *(blocker.message for blocker in decision.draft.blockers)]
        self.warnings += run.purchases.refusals
        return run, decision, fleet

    def _vet(self, goal: Goal, requests: Sequence[Request], fleet: Fleet) -> None:
        if isinstance(goal, Remove):
            self.warnings += in_deletion(fleet, requests)
        if isinstance(goal, Restore):
            cordons = (one for name in goal.hosts & fleet.hosts.keys() for one in fleet.hosts[name].cordons)
            check_owner(goal.owner, {one.owner for one in cordons if not one.native}, "cordon on these hosts")
        self.check_names(fleet, bearing_on(goal, requests, fleet), stakes_of(goal, fleet))

    def check_names(self, fleet: Fleet, requests: Sequence[Request] = (), stakes: Stakes = Stakes.ALL) -> None:
        """Refuses the task's names that match nothing and are at stake, and warns of the others."""
        census = self.provider.census if isinstance(self.provider, CensusTaker) else None
        self.warnings += NameCheck(self.policy, fleet, stakes, requests, self.offers, census).run()

    def given_plan(self) -> Plan | None:
        plan = self.options["plan"]
        if isinstance(plan, str):  # a survey's answer, or `-e` on the command line
            plan = read_json(plan.strip() or "null", "plan")
        return None if plan in (None, {}) else read_plan(plan)

    def _saved(self) -> Saved | None:
        plan, only_steps = self.given_plan(), self.options["only_steps"]
        if plan is None:
            if only_steps is not None:
                raise InputError("only_steps: needs `plan`, whose step ids it names")
            return None
        return Saved(plan, self.options["stale_plan"] == "replan", only_steps)

    def _located(self, path: str) -> str:
        """A relative path is looked for beside the playbook, and then where Ansible was started."""
        beside = os.path.exists(path)  # noqa: PTH110  (pathlib's raises on a name that is too long)
        return path if beside else str(Path(self._environment.get(START_FOLDER_VARIABLE, ""), path))

    def presentable(self, text: str) -> str:
        """For people to read. A provider's words may quote a secret, or hold escape sequences."""
        return harmless(secrets.scrubbed(text, self._secrets))

    @cached_property
    def _secrets(self) -> list[str]:
        return secrets.secrets_of(self.options, self._environment)

    def say(self, line: str) -> None:
        if path := self._environment.get(PROGRESS_VARIABLE):
            # Opened without creating it: a module that runs on another machine has nobody to tell.
            with suppress(OSError), Path(path).open("r+", encoding="utf-8") as progress:
                progress.seek(0, os.SEEK_END)
                progress.write(self.presentable(line).replace("\n", " ") + "\n")


Job = Callable[[Call], None]


def answer(job: Job, call: Call) -> Result:
    """A module's whole result. A failure has `failed`, `msg` and `error`."""
    try:
        job(call)
    except BerthError as error:
        return _finished(call, error)
    return _finished(call)


def _finished(call: Call, error: BerthError | None = None) -> Result:
    result = call.result
    if error:
        result = {"summary": str(error), **result, "failed": True, "msg": str(error), "error": {"code": error.code}}
    texts = [(result, "summary"), (result, "msg"), *((step, "error") for step in result.get("steps", ()))]
    for holder, key in texts:
        if key in holder:
            holder[key] = call.presentable(holder[key])
    warnings = [*secrets.starring_warnings(call.options, result), *dict.fromkeys(call.warnings)]
    call.warnings[:] = map(call.presentable, results.shortened(warnings))
    return result


def run_module(job: Job, spec: Spec, **constraints: Any) -> NoReturn:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    module = Module({**COMMON, **spec}, **constraints)
    call = Call(module.options, module.check_mode, os.environ)
    call.warnings += module.name_warnings
    try:
        result = _finished(call, InputError(*module.faults)) if module.faults else answer(job, call)
    except Exception as error:
        result = _finished(call, unforeseen(error))
    for warning in call.warnings:
        module.warn(warning)
    if not module._diff:
        result.pop("diff", None)
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)
