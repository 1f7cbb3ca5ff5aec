"""Checks answers that hold no moves, waves and N+1, by replaying a drain for each thing that they call possible."""

from dataclasses import replace
from functools import partial

from .measure import BERTH_LIMIT, GOOD, NO_PLAN, status_of, timed
from .planners import baseline, berth

_ROOMIEST = 24


def berth_waves(case, max_hosts=None):
    """Its answer is the number of waves."""
    result = timed(partial(berth.waves, max_hosts=max_hosts), case, BERTH_LIMIT)
    if not result.good:
        return result
    return replace(result, status=waves_status(case, result.answer, max_hosts), answer=len(result.answer))


def peer_waves(planner, case, limit):
    """Its answer is the number of waves, and how many of them Berth's verifier or the replay rejects."""
    result = timed(planner, case, limit)
    if not result.good:
        return result
    if not result.answer:
        return replace(result, status=NO_PLAN)
    drains = [(case.draining(hosts), moves) for hosts, moves in result.answer]
    rejected = sum(bool(berth.verifier_faults(*drain)) or status_of(*drain) != GOOD for drain in drains)
    return replace(result, answer=(len(drains), rejected))


def at_risk(planner, case, limit):
    """Its answer is the number of hosts whose loss it says cannot be absorbed."""
    result = timed(planner, case, limit)
    if not result.good:
        return result
    plainly, risky = _plainly_drained(case, case.hosts), set(result.answer)
    unproved = sum(not _drains(case, [host], make_room=False) for host in case.hosts.keys() - plainly - risky)
    wrong = unproved + len(risky & plainly)
    return replace(result, status=f"{wrong} verdicts not confirmed" if wrong else GOOD, answer=len(risky))


def waves_status(case, waves, max_hosts=None):
    if sorted(host for wave in waves for host in wave) != sorted(case.hosts):
        return "not every host is in one wave"
    if max_hosts and max(map(len, waves)) > max_hosts:
        return "a wave is too large"
    plainly = _plainly_drained(case, [wave[0] for wave in waves if len(wave) == 1])
    failed = sum(not _drains(case, wave) for wave in waves if wave[0] not in plainly)
    return f"{failed} waves do not drain" if failed else GOOD


def _plainly_drained(case, hosts):
    """Those that the baseline drains alone onto a few roomy hosts. Asking Berth once for each would take minutes."""
    roomiest = sorted(case.hosts, key=lambda host: -case.free(host)[1])[:_ROOMIEST]
    parts = {host: case.only([host, *roomiest]).draining([host]) for host in hosts}
    return {host for host, part in parts.items() if status_of(part, baseline.assign_largest_first(part)()) == GOOD}


def _drains(case, hosts, **options):
    part = case.draining(hosts)
    result = timed(partial(berth.drain, **options), part, BERTH_LIMIT)
    return result.good and status_of(part, result.answer) == GOOD
