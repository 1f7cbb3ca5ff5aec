"""Every job, cut off at each of its writes or robbed of each reply, and then run again."""

import pytest
from integration.maas.helpers import quick_site
from integration.maas.jobs import JOBS, UNDOING, assert_settled, before_each_request, bury, finish, requests_of

from support.soak import sample

pytestmark = pytest.mark.sweep


@pytest.fixture
def mishaps(request, serve, servers):
    """Yields a new site for each write of a job, as the mishap at that write has left it, and the run's result."""

    def each(name, mishap):
        writes = [number for number, one in enumerate(requests_of(name)) if one.method != "GET"]
        assert len(writes) >= 4
        for write in sample(writes, 3, seed=request.node.name):
            print(f"struck at request {write}: {requests_of(name)[write]}")
            maas = quick_site()
            site = serve(maas)
            JOBS[name].prepare(maas, site)
            maas.requests.clear()
            before_each_request(maas, lambda number, method, m=maas, at=write: mishap(m, method, number - at))
            yield maas, site, JOBS[name].run(site)
            servers.close()  # each one has a clock that ticks

    return each


def die(maas, method, since):
    """From now on no request arrives, which is all that MAAS sees of a run's death."""
    if since >= 0:
        maas.faults.reply(method, "", 400, "the run is dead")


def lose_reply(maas, method, since):
    if since == 0:
        maas.faults.drop(method, "", after_effect=True)


@pytest.mark.parametrize("name", JOBS)
def test_a_job_that_is_cut_off_is_finished_by_a_rerun(mishaps, name):
    for maas, site, result in mishaps(name, die):
        assert "the run is dead" in result["msg"]

        finish(maas, site, JOBS[name])


@pytest.mark.parametrize("name", UNDOING)
def test_a_job_that_is_cut_off_can_be_undone(mishaps, name):
    for maas, site, _ in mishaps(name, die):
        finish(maas, site, UNDOING[name])


@pytest.mark.parametrize("name", JOBS)
def test_a_lost_reply_is_settled_by_reading_within_the_run(mishaps, name):
    for maas, _, result in mishaps(name, lose_reply):
        assert ("failed" not in result, [one.status for one in maas.writes].count(0)) == (True, 1), result["summary"]

        assert_settled(maas, JOBS[name])
        assert len(maas.writes) == sum(one.method != "GET" for one in requests_of(name))


def test_a_replacement_always_leaves_a_vm_up(mishaps):
    def watch(maas, method, since):
        up.append(any((vm.status, vm.power) == ("Deployed", "on") for vm in maas.vms))
        die(maas, method, since)

    up = []
    for maas, site, _ in mishaps("replace", watch):
        bury(maas)
        before_each_request(maas, lambda _, method, maas=maas: watch(maas, method, -1))
        assert "failed" not in JOBS["replace"].run(site)

    assert set(up) == {True}
