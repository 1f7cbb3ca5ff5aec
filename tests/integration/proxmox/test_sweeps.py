"""Trouble at each write of each job in turn, and each kind of fault at every request of a job."""

import json
from collections import Counter
from dataclasses import dataclass, field
from itertools import product

import pytest
from integration.proxmox.jobs import (
    JOBS,
    WRITES,
    assert_ends_well,
    at_write,
    bury,
    end_state,
    kill_after,
    run,
    undisturbed,
)

from lab.faults import SPOILED, RequestFault
from lab.proxmox.model import Pool
from lab.serving import Reply
from support.soak import sample

pytestmark = [pytest.mark.sweep, pytest.mark.soak]

# The wait for a write that may still be on its way.
SHORT = {"api_timeout": 2}


def writes_of(name, serve):
    numbers = range(sum(request.method in WRITES for request in undisturbed(name, serve)[0]))
    assert len(numbers) >= 5
    return sample(numbers, 1, seed=name)


@pytest.mark.parametrize("name", sample(JOBS, 8))
def test_a_run_that_is_killed_after_any_write_is_finished_by_a_rerun(serve, name):
    job = JOBS[name]
    for number in writes_of(name, serve):
        cluster, site = job.staged(serve)
        kill_after(number, cluster, site, job.task)

        assert_ends_well(cluster, run(site, job.task), undisturbed(name, serve)[1], number)


@pytest.mark.parametrize("name", sample([name for name, job in JOBS.items() if job.undo], 4))
def test_a_run_that_is_killed_after_any_write_can_be_undone_at_once(serve, name):
    job = JOBS[name]
    for number in writes_of(name, serve):
        cluster, site = job.staged(serve)
        before = end_state(cluster)
        kill_after(number, cluster, site, job.task)

        assert_ends_well(cluster, run(site, job.undo), before, number)


@pytest.mark.parametrize(("name", "lost"), sample(product(JOBS, ["reply", "request"]), 5))
def test_a_run_rides_out_the_loss_of_any_write_or_its_reply(serve, name, lost):
    requests, expected = undisturbed(name, serve)
    for number in writes_of(name, serve):
        cluster, site = JOBS[name].staged(serve)
        at_write(number, cluster, lambda method, to=cluster: to.faults.drop(method, "", after_effect=lost == "reply"))

        assert_ends_well(cluster, run(site, JOBS[name].task, **SHORT), expected, number)
        assert 0 in {request.status for request in cluster.requests}
        assert on_guests(cluster.requests) == on_guests(requests) or lost == "request", "a write was sent twice"


def on_guests(requests):
    return [(one.method, one.path) for one in requests if one.method in WRITES and one.path.startswith("/nodes")]


@pytest.mark.parametrize("name", sample(JOBS, 4, seed=1))
def test_the_refusal_of_any_write_is_told_and_a_rerun_finishes(serve, name):
    job = JOBS[name]
    for number in writes_of(name, serve):
        cluster, site = job.staged(serve)
        at_write(number, cluster, lambda method, to=cluster: to.faults.reply(method, "", text="disk full"))
        first = run(site, job.task)
        if first.get("failed"):  # tidying the lease may fail in silence
            assert (first["error"]["code"], "disk full" in first["msg"]) == ("api_error", True)
        bury(cluster)

        assert_ends_well(cluster, run(site, job.task), undisturbed(name, serve)[1], number)


def holding(data):
    return Reply(200, "OK", json.dumps({"data": data}).encode())


NOT_HANDLED = {"429": Reply(429, "Too Many Requests", headers={"Retry-After": "0"}), "595": Reply(595, "No route")}
UNCLEAR = {
    **{str(status): Reply(status, "Trouble", b"<html></html>", "text/html") for status in (500, 502, 503, 596)},
    **{how: SPOILED[how] for how in ("reset", "cut", "html", "empty")},
    "bare list": Reply(200, "OK", b"[]"),
    "text": holding("ok"),
    "list of text": holding(["ok"]),
    "odd rows": holding([{"type": [], "vmid": "x", "name": {}}]),
}


@dataclass
class EveryOther(RequestFault):
    """Hits each request, and spares the one that repeats it."""

    seen: Counter = field(default_factory=Counter)

    def hits(self, method, path):
        self.seen[path] += method == self.method
        return method == self.method and self.seen[path] % 2 == 1


ALL_ROUND = ("provision", "deprovision", "drain-restart", "drain-ha", "restore-container")


@pytest.mark.parametrize(("name", "kind"), sample(product(ALL_ROUND, [*NOT_HANDLED, *UNCLEAR]), 3, seed=4))
def test_a_run_rides_out_a_fault_at_every_request(serve, name, kind):
    cluster, site = JOBS[name].staged(serve)
    # Only a refusal says that this pool is missing, and no reply to a write gets through here.
    cluster.pools.setdefault("berth", Pool(""))
    reply = {**NOT_HANDLED, **UNCLEAR}[kind]
    for method in ("GET", *WRITES):
        if method in WRITES and kind in UNCLEAR:
            cluster.faults.spoil(method, "", reply, times=None, after_effect=True)
        else:
            cluster.faults.answers.append(EveryOther(method, "", instead=reply, times=None))

    assert_ends_well(cluster, run(site, JOBS[name].task), undisturbed(name, serve)[1], kind)


@pytest.mark.parametrize(("name", "how"), sample(product(ALL_ROUND, ["hang", "trickle"]), 2))
def test_a_run_rides_out_a_read_and_a_write_that_never_end(serve, name, how):
    requests, expected = undisturbed(name, serve)
    cluster, site = JOBS[name].staged(serve)
    reads = [one.path for one in requests if one.method == "GET" and "UPID" not in one.path]
    writes = on_guests(requests)
    cluster.faults.spoil("GET", f"^{reads[len(reads) // (2 if how == 'hang' else 3)]}$", how)
    cluster.faults.spoil(*writes[0 if how == "hang" else -1], how, after_effect=True)

    assert_ends_well(cluster, run(site, JOBS[name].task, **SHORT), expected, how)
    assert all(fault.times <= 0 for fault in cluster.faults.answers)


LASTING = {**NOT_HANDLED, **UNCLEAR, "null": holding(None), "no rows": holding([]), "no keys": holding({})}


@pytest.mark.parametrize(("name", "kind"), sample(product(ALL_ROUND, LASTING), 3))
def test_a_fault_that_lasts_ends_in_a_coded_error_and_a_rerun_finishes(serve, name, kind):
    requests, expected = undisturbed(name, serve)
    cluster, site = JOBS[name].staged(serve)
    number = sorted(LASTING).index(kind) % sum(one.method in WRITES for one in requests[:-40] or requests)
    at_write(number, cluster, lambda _: cluster.faults.spoil("GET", "^/(cluster|nodes)", LASTING[kind], times=None))

    result = run(site, JOBS[name].task, api_timeout=1, wait_timeout=2)
    assert result["error"]["code"] in ("unreachable", "unclear_reply", "timeout", "vm_changed"), result["msg"]
    assert "again" in result["msg"]
    bury(cluster)
    cluster.settle()

    assert_ends_well(cluster, run(site, JOBS[name].task), expected, kind)
