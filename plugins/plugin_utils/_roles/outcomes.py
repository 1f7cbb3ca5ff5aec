"""How far a rolling maintenance has got with each host, and the table with which the run ends."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._engine.text import brief
from ...module_utils._frontend.words import counted, some
from ...module_utils._providers.common import clock
from .._terminal.layout import aligned
from .run import Result, Run

# The phases that are timed, each with how a host that ends in it has failed.
DRAIN, WORK, HEALTH, RESTORE = "drain", "work", "health", "restore"
_FAILURES = {
    DRAIN: "failed before or in its drain",
    WORK: "failed in its maintenance",
    HEALTH: "not healthy after its maintenance",
    RESTORE: "failed in its restore",
}
# Between those, a host waits for the others of its wave.
DRAINED, MAINTAINED = "drained", "maintained"
NOT_BEGUN, DONE, SKIPPED, OFFLINE = "not_begun", "done", "skipped", "offline"
_WORDS = {
    **_FAILURES,
    DRAINED: "drained, and not maintained",
    MAINTAINED: "maintained, and not restored",
    NOT_BEGUN: "not begun",
    DONE: "done",
    SKIPPED: "nothing to do",
    OFFLINE: "offline, and left out",
}
_MOST_NAMED = 8
_LONGEST_CAUSE = 400


@dataclass
class _Host:
    state: str = NOT_BEGUN
    began: float | None = None
    since: float = 0.0
    seconds: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def enter(self, state: str) -> None:
        now = clock.wall()
        if self.state in (*_FAILURES, DRAINED, MAINTAINED):
            self.seconds[self.state] = self.seconds.get(self.state, 0) + now - self.since
        elif state in _FAILURES:
            self.began = self.began or now
        self.state, self.since = state, now


class Outcomes:
    def __init__(self, hosts: Iterable[str], offline: Iterable[str]) -> None:
        self._hosts = {name: _Host() for name in hosts} | {name: _Host(OFFLINE) for name in offline}

    def enter(self, hosts: Iterable[str], state: str, only_from: str | None = None) -> None:
        for host in (self._hosts.setdefault(name, _Host()) for name in hosts):
            if only_from in (None, host.state):
                host.enter(state)

    def note(self, host: str, note: str) -> None:
        self._hosts[host].notes.append(note)

    def close(self) -> list[Result]:
        """Stops the clocks, and returns each host as the role's result has it."""
        for host in self._hosts.values():
            host.enter(host.state)
        return [
            {
                "name": name,
                "outcome": "failed" if host.state in _FAILURES else host.state,
                "message": ", ".join([_WORDS[host.state], *host.notes]),
                "began": None if host.began is None else round(host.began),
                "seconds": {phase: round(host.seconds[phase]) for phase in _FAILURES if phase in host.seconds},
                "total": round(sum(host.seconds.values())),
            }
            for name, host in self._hosts.items()
        ]


def ending(run: Run, hosts: Sequence[Result], failure: str | None, planned: bool) -> list[str]:
    """The run's last words. Berth sees the failure of a step of its own, and of a user's task only where it stopped."""
    is_through = planned and all(host["outcome"] in (DONE, SKIPPED, OFFLINE) for host in hosts)
    cause = failure or (None if is_through else "a task failed, and its output is above")
    status = run.call("site_status", {"policy": {}}, tolerate=lambda _: True)
    if status["failed"]:
        left = [f"not known, since the site cannot be read: {brief(status['msg'], _LONGEST_CAUSE)}"]
    else:
        owner = str(run.settings.get("berth_owner")).strip()
        left = list(_left_behind(status["status"], owner, [host["name"] for host in hosts]))
    return [*_table(hosts), *_verdict(hosts, left, cause)]


def _table(hosts: Sequence[Result]) -> list[str]:
    if not hosts:
        return []
    rows = [("Host", "Outcome", "Began", *(phase.capitalize() for phase in _FAILURES), "Total")]
    for host in hosts:
        times = [""] * (len(_FAILURES) + 2)
        if host["began"] is not None:
            phases = (_duration(host["seconds"][phase]) if phase in host["seconds"] else "" for phase in _FAILURES)
            times = [time.strftime("%H:%M", time.localtime(host["began"])), *phases, _duration(host["total"])]
        rows.append((host["name"], host["message"], *times))
    return aligned(rows if any(host["began"] is not None for host in hosts) else [row[:2] for row in rows])


def _duration(seconds: int) -> str:
    minutes, seconds = divmod(seconds, 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _verdict(hosts: Sequence[Result], left: Sequence[str], cause: str | None) -> Iterator[str]:
    """`left` is what the site still shows of the run, and `cause` why the run failed, if it did."""
    undone = [host["name"] for host in hosts if host["outcome"] not in (DONE, SKIPPED)]
    if undone:
        yield f"Not done: {some(undone, _MOST_NAMED)} ({len(undone)} of {counted(len(hosts), 'host')})."
    elif left or cause is not None:
        yield "Every host is maintained, but not all is back as it was."
    else:
        yield "All is done."
    if cause is not None:
        yield f"Why: {brief(' '.join(cause.split()), _LONGEST_CAUSE)}"
    yield from (f"Left: {line}" for line in left)
    if cause is not None:
        yield "Mend that, and run the same command again. It goes on where this run stopped."


def _left_behind(status: Mapping[str, Sequence[Mapping[str, Any]]], owner: str, hosts: Sequence[str]) -> Iterator[str]:
    """The part of the site's status that a run of this owner on these hosts answers for."""
    for one in status["cordons"]:
        if one["host"] in hosts if one["native"] else one["owner"] == owner:
            yield one["message"]
    yield from (one["message"] for one in status["noout"] if owner in one["owners"])
    for section, key, words in (("stopped", "stopped_for", "stopped on"), ("away", "home", "away from")):
        by_host = defaultdict(list)
        for vm in (vm for vm in status[section] if vm[key] in hosts):
            by_host[vm[key]].append(vm["name"])
        yield from (f"{words} {host}: {some(vms, _MOST_NAMED)}" for host, vms in by_host.items())
    if owed := [vm["name"] for vm in status["owed"]]:
        yield f"berth_after_move is owed for {some(owed, _MOST_NAMED)}"
