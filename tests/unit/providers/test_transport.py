"""The client and the retry policy that the HTTP providers share."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._providers.common import (
    http_session,
    json_client,
    retries,
    waiting,
)
from ansible_collections.berth.placement.plugins.module_utils._providers.common.failures import Unreachable
from lab.faults import SPOILED
from lab.serving import LoopbackServer, Reply


class Fixed(LoopbackServer):
    def __init__(self, reply):
        super().__init__()
        self.reply, self.seen = reply, []

    def answer(self, incoming):
        self.seen.append(incoming)
        return self.reply


@pytest.fixture
def pauses(clock):
    return clock.pauses


def send(*request):
    return json_client.JsonClient(verify=True).send(*request)


def failing(*errors):
    left = list(errors)

    def attempt():
        if left:
            raise left.pop(0)
        return "done"

    return attempt


@pytest.mark.parametrize("how", SPOILED)
def test_a_spoiled_reply_ends_in_an_error(how):
    with Fixed(SPOILED[how]) as server:
        try:
            outcome = send("GET", server.url, 0.3).json()
        except json_client.NoAnswer as error:
            outcome = error
    assert outcome is json_client.NOT_JSON or not outcome.cannot_connect
    assert how != "reset" or "ConnectionResetError" in str(outcome)


def test_a_reply_has_a_largest_size(monkeypatch):
    monkeypatch.setattr(http_session, "_LARGEST_REPLY", 1000)
    with Fixed(Reply(200, "OK", b" " * 100_000)) as server, pytest.raises(json_client.NoAnswer):
        send("GET", server.url, 30)


def test_no_redirect_is_followed():
    with Fixed(Reply(200, "OK")) as other, Fixed(Reply(307, "Moved", headers={"Location": other.url})) as server:
        assert send("POST", server.url, 30).status == 307
    assert other.seen == []


def test_pauses_grow_and_end_at_the_deadline(pauses):
    with pytest.raises(Unreachable):
        retries.retrying(failing(*[Unreachable("down")] * 99), lambda _: True, 30)
    assert pauses[:5] == sorted(pauses[:5])
    assert len(pauses) < 20
    assert sum(pauses) == pytest.approx(30)


def test_only_passing_failures_are_retried(pauses):
    with pytest.raises(Unreachable):
        retries.retrying(failing(Unreachable("down")), lambda _: False, 30)
    assert pauses == []


def test_retry_after_is_honoured_or_else_the_failure_stands(pauses):
    assert retries.retrying(failing(Unreachable("busy", 7)), lambda _: True, 30) == "done"
    with pytest.raises(Unreachable):
        retries.retrying(failing(Unreachable("busy", 31)), lambda _: True, 30)
    assert pauses == [7]


@pytest.mark.parametrize(
    ("text", "seconds"), [(" 3", 3), ("Sun, 06 Nov 1994 08:49:47 GMT", 10), ("", None), ("soon", None), ("-1", None)]
)
def test_retry_after_is_a_number_or_a_date(text, seconds):
    assert json_client.retry_after({"Retry-After": text, "Date": "Sun, 06 Nov 1994 08:49:37 GMT"}) == seconds


def test_a_cancelled_run_does_not_sit_out_an_outage():
    def cancel():
        raise KeyboardInterrupt

    with waiting.interrupted_by(cancel), pytest.raises(KeyboardInterrupt):
        retries.retrying(failing(Unreachable("down")), lambda _: True, 60)
