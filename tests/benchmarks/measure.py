"""Runs one planner on one case under a time limit, and has its answer replayed."""

import resource
import signal
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from . import replay

# Seconds of wall time. Berth's limit is far above its targets, and only ends a run that has gone wrong.
BERTH_LIMIT = 40
PEER_LIMIT = 5

GOOD = "good"
NO_PLAN = "no plan"
BROKE = "broke a rule"
BROKE_ON_THE_WAY = "broke a rule on the way"
NOT_INSTALLED = "not installed"


class NotInstalledError(Exception):
    pass


class _OutOfTime(BaseException):
    """Not an Exception, which a planner might catch."""


@dataclass(frozen=True)
class Result:
    status: str = GOOD
    seconds: float | None = None  # None if no answer came
    answer: Any = None
    peak_mb: float = 0
    moves: int = 0
    hosts: int = 0  # that the moves go to
    uneven: int = 0

    @property
    def good(self):
        return self.status == GOOD


def _cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(planner, case, limit, clock=_cpu_seconds):
    """The planner's answer, not yet judged. Writing its input is neither timed nor limited."""
    try:
        call = planner(case)
        with _wall_limit(limit):
            started = clock()
            answer = call()
            return Result(GOOD, clock() - started, answer, _peak_mb())
    except _OutOfTime:
        return Result(f"no answer in {limit} s")
    except NotInstalledError:
        return Result(NOT_INSTALLED)
    except Exception as error:  # One crash must not cost the whole table.
        print(f"{planner}: {error!r}", file=sys.stderr)
        return Result(f"failed with {type(error).__name__}")


def replayed(planner, case, limit, clock=_cpu_seconds):
    """The result of a planner that answers with moves."""
    result = timed(planner, case, limit, clock)
    if not result.good:
        return result
    moves = result.answer
    return replace(
        result,
        status=status_of(case, moves),
        answer=None,
        moves=len(moves),
        hosts=len({host for _, host in moves}),
        uneven=replay.uneven_groups(case, moves),
    )


def status_of(case, moves):
    if replay.left_over(case, moves):
        return NO_PLAN
    if not replay.faults(case, moves):
        return GOOD
    return BROKE_ON_THE_WAY if replay.ends_well(case, moves) else BROKE


@contextmanager
def _wall_limit(seconds):
    def expire(*_):
        raise _OutOfTime

    previous = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def _peak_mb():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
