"""The work of site_health: look at the site until it is healthy, then switch noout."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..._engine.analysis.unmatched import check_owner
from ..._engine.errors import BerthError, InputError, certain
from ..._engine.formats import fields
from ..._engine.goals.scope import Scope
from ..._engine.steps import SwitchNoout
from ..._engine.steps.noout import Noout
from ..._execution.noout import NooutRun, holders
from ..._execution.survey import survey
from ..._providers.common import clock
from ..._providers.common.waiting import Streak, ticks
from ..._providers.interface import Ceph, CephKeeper, HostProber
from ..call import Call
from ..health.ceph import ceph_lacks
from ..health.hosts import hosts_lack

# What an API does while its own host, or the Ceph monitor behind it, goes down and comes up.
_MAY_PASS = ("unreachable", "unclear_reply", "api_error", "no_quorum")
_LONGEST_PAUSE = 5.0
# Counts change at every look while Ceph recovers, which would flood the output.
_SECONDS_BETWEEN_LINES = 15


def await_health(call: Call) -> None:
    watch = _Watch(call)
    lacks = []
    if call.check_mode:
        lacks = watch.look()
    else:
        watch.wait()
    lines = [f"Would wait for {lack}" for lack in lacks] or ["Nothing to wait for."]
    call.result |= {"healthy": not lacks, "waiting_for": lacks}
    if noout := watch.switch_noout():
        call.result["noout"] = {"set": noout.on, "owners": sorted(noout.owners)}
        lines.append(f"{'Afterwards ' if call.check_mode else ''}{noout.describe()}.")
    call.result["summary"] = "\n".join(lines)


class _Watch:
    def __init__(self, call: Call) -> None:
        options = call.options
        self._call = call
        self._hosts = fields.names(call.listed("hosts"), "hosts")
        self._excused = fields.names(call.listed("excused_hosts"), "excused_hosts")
        self._ignored = frozenset(map(str.upper, fields.names(call.listed("ignore_warnings"), "ignore_warnings")))
        self._owner = fields.name(options["owner"], "owner")
        self._timeout = fields.integer()(options["wait_timeout"], "wait_timeout")
        self._stable_for = fields.integer()(options["stable_for"], "stable_for")
        self._lease_wait = fields.integer()(options["lease_wait"], "lease_wait")

    def wait(self) -> None:
        health, said_at = Streak(), -math.inf
        for spent in ticks(math.inf, _LONGEST_PAUSE):
            asked_at = clock.now()
            if lacks := self._patient_look():
                health.end()
            elif health.extend(asked_at) >= self._stable_for:
                return
            if lacks and spent >= self._timeout:
                self._call.result |= {"healthy": False, "waiting_for": lacks}
                raise BerthError("unhealthy", f"gave up after {self._timeout} s of waiting for {'; '.join(lacks)}")
            if spent - said_at >= _SECONDS_BETWEEN_LINES:
                said_at = spent
                self._call.voice.say(f"waiting for {'; '.join(lacks) or f'health to last {self._stable_for} s'}")

    def _patient_look(self) -> list[str]:
        self._call.warnings.clear()  # those of an earlier look are out of date
        try:
            return self.look()
        except BerthError as error:
            if error.code not in _MAY_PASS:
                raise
            return [f"the API to answer ({error})"]

    def look(self) -> list[str]:
        # Ceph first, so that a missing privilege is told at once and not when the hosts are back.
        of_ceph = self._ceph_lacks()
        return list(dict.fromkeys([*self._hosts_lack(), *of_ceph]))

    def _ceph(self) -> Ceph | None:
        provider = self._call.provider
        return provider.ceph() if isinstance(provider, CephKeeper) else None

    def _ceph_lacks(self) -> list[str]:
        provider, options = self._call.provider, self._call.options
        if not options["check_ceph"]:
            return []
        ceph = self._ceph()
        self._call.result["has_ceph"] = ceph is not None
        if ceph is None:
            return []
        if options["noout"]:
            ceph.authorize_noout()
        return ceph_lacks(ceph.state(), self._ignored, self._excused, own_noout=bool(holders(provider.records())))

    def _hosts_lack(self) -> Iterator[str]:
        provider, policy = self._call.provider, self._call.policy
        booted_after = self._call.options["booted_after"]
        if booted_after is not None and not isinstance(provider, HostProber):
            raise InputError(f"booted_after: provider `{self._call.options['provider']}` cannot tell a host's uptime")
        if not self._hosts | self._excused:
            return
        fleet = survey(provider, policy, Scope(hosts=self._hosts, gentle=True, untied=True)).fleet
        fleet.require_hosts(self._hosts, "hosts")
        fleet.require_hosts(self._excused, "excused_hosts")
        yield from hosts_lack(provider, [fleet.hosts[name] for name in sorted(self._hosts)], booted_after)

    def switch_noout(self) -> Noout | None:
        """The flag as this leaves it, or None if there was no call to look at it."""
        if self._call.options["noout"] is None or not isinstance(self._call.provider, CephKeeper):
            return None
        failure = None
        for _ in ticks(0 if self._call.check_mode else self._timeout, _LONGEST_PAUSE):
            try:
                return self._switch_once(self._call.options["noout"])
            except BerthError as error:
                if error.code not in _MAY_PASS:
                    raise
                failure = error
        raise certain(failure)

    def _switch_once(self, wanted: bool) -> Noout | None:
        call = self._call
        site = call.provider.records()
        if not wanted:
            check_owner(self._owner, holders(site), "claim on `noout`")
        if not (wanted or self._owner in holders(site)) or not (ceph := self._ceph()):
            return None
        ceph.authorize_noout()
        run = NooutRun(call.provider, call.policy, ceph, self._owner, wanted, self._timeout)
        step = run.plan()
        if call.check_mode:
            self._note(step)
        elif step.is_needed:
            step = run.carry_out(self._lease_wait, call.voice.say, self._note)
        return step.outcome

    def _note(self, step: SwitchNoout) -> None:
        """Puts the change in the result before it is made, since a step that fails may have got part of the way."""
        if step.is_needed:
            diff = {"before": f"{step.before.describe()}\n", "after": f"{step.outcome.describe()}\n"}
            self._call.result |= {"changed": True, "diff": diff}
