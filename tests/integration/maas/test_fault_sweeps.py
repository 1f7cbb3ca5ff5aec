"""Each kind of trouble, at each kind of request of each job."""

import random
import re
from collections import defaultdict

import pytest
from integration.maas.helpers import quick_site
from integration.maas.jobs import JOBS, assert_settled, before_each_request, finish, requests_of

from lab.faults import SPOILED
from lab.serving import Reply
from support.soak import sample

pytestmark = pytest.mark.sweep

SWEPT = ("provision", "shutdown", "replace", "restore", "deprovision")
REPLIES = {
    **SPOILED,
    "429": Reply(429, "Too Many Requests", headers={"Retry-After": "0"}),
    "500": Reply(500, "Internal Server Error", b"it broke", "text/plain"),
    "503": Reply(503, "Service Unavailable", b"<html>No server</html>", "text/html", {"Retry-After": "0"}),
    "404 page": Reply(404, "Not Found", b"<html>No such page</html>", "text/html"),
    "object": Reply(200, "OK", b'{"status": "ok"}'),
    "list": Reply(200, "OK", b'[{"id": null}]'),
}
REFUSALS = ("429", "404 page")  # these say that nothing was done
SLOW = ("hang", "trickle")
# Reading cannot show that it will never take effect, and twice it would do harm.
NEVER_REPEATED = ("compose",)


def targets(seed):
    """For each job and kind of request one number, so that each seed strikes at other moments."""
    numbers = defaultdict(list)
    for name in SWEPT:
        for number, one in enumerate(requests_of(name)):
            record = re.search(r"berth-[a-z]+|$", f"{one.path} {one.params.get('name')}")[0]
            numbers[name, one.method, re.sub(r"/[^/]+/", "/*/", one.path), one.op, record].append(number)
    choose = random.Random(seed).choice
    return [(key[0], choose(found)) for key, found in numbers.items()]


@pytest.fixture
def struck(serve, servers):
    def run(name, at, trouble, **options):
        """The trouble is told how many requests have come since the one that it is meant for."""
        print(f"{name}, struck at request {at}: {requests_of(name)[at]}")
        servers.close()
        maas = quick_site()
        site = serve(maas)
        JOBS[name].prepare(maas, site)
        before_each_request(maas, lambda number, method: number >= at and trouble(maas, method, number - at))
        return maas, site, JOBS[name].run(site, **options)

    return run


def assert_survived(maas, site, name, result, unsettled):
    if unsettled:
        assert (result["error"]["code"], "run it again" in result["msg"]) == ("unclear_reply", True)
        finish(maas, site, JOBS[name])
    else:
        assert "failed" not in result, result["msg"]
        assert_settled(maas, JOBS[name])


@pytest.mark.parametrize("kind", REPLIES)
def test_one_bad_reply_does_not_stop_a_run(struck, kind):
    cases = [
        (name, at, done)
        for name, at in targets(kind)
        for done in (False, True)
        if not (done and (kind in REFUSALS or requests_of(name)[at].method == "GET"))
    ]
    for name, at, done in sample(cases, 1 if kind in SLOW else 3, seed=kind):

        def spoil(maas, method, since, done=done):
            if since == 0:
                maas.faults.spoil(method, "", REPLIES[kind], after_effect=done)

        maas, site, result = struck(name, at, spoil, api_timeout=1 if kind in SLOW else 60)

        unsettled = requests_of(name)[at].op in NEVER_REPEATED and not done and kind not in REFUSALS
        assert_survived(maas, site, name, result, unsettled)


def test_a_run_outlasts_a_restart_of_the_region_controller(struck):
    """A MAAS that has yet to answer at all gets 3 s, which is sure to hold five tries, and six only by chance."""

    def restart(maas, method, since):
        if since == 0:
            maas.faults.spoil(method, "", "reset", after_effect=True)
        elif since <= (5 if at else 4):
            maas.faults.reply(method, "", 502, "Bad Gateway")

    for name, at in sample(targets("restart"), 4):
        maas, site, result = struck(name, at, restart)

        assert_survived(maas, site, name, result, unsettled=False)


def go_down(maas, method, since):
    maas.faults.reply(method, "", 502, "Bad Gateway", after_effect=since == 0)


def revoke_key(maas, method, since):
    maas.faults.reply(method, "", 401, f"Authorization Error: 'Invalid access token: {maas.users['admin'].token}'")


@pytest.mark.parametrize(
    ("trouble", "codes", "advice"),
    [
        (go_down, {"unreachable", "unclear_reply"}, "the region controller is up"),
        (revoke_key, {"login_failed"}, "check the key"),
    ],
    ids=["down", "revoked"],
)
def test_trouble_that_lasts_ends_the_run_with_what_was_done_and_what_to_do(struck, trouble, codes, advice):
    for name, at in sample(targets(advice), 4, seed=advice):
        maas, site, result = struck(name, at, trouble)

        assert result["error"]["code"] in codes
        assert advice in result["msg"]
        assert maas.users["admin"].token not in str(result)
        changed = any(one.method != "GET" and "lease" not in str(one) for one in requests_of(name)[:at])
        assert not changed or (result["changed"] and "Steps done: " in result["msg"])
        finish(maas, site, JOBS[name])
