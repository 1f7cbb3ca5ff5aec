"""The lease against a clock that the test moves, so that margins can be held to the second."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from ansible_collections.berth.placement.plugins.module_utils._execution import lease
from ansible_collections.berth.placement.plugins.module_utils._providers.common import clock


class Site(clock.Clock):
    """Records and clocks in one. A look takes 10 ms, and `others` gives other runs' records at a time."""

    def __init__(self):
        self.time, self.rate, self.offset = 0.0, 1, 0
        self.others = lambda now: {}
        self.written = {}

    def list(self):
        self.time += 0.01
        return self.others(self.time) | self.written

    def create(self, name, content):
        if name in self.others(self.time):
            return False
        self.written[name] = dict(content)
        return True

    def update(self, name, content):
        self.written[name] = dict(content)

    def delete(self, name):
        self.written.pop(name, None)

    def now(self):
        return self.offset + self.time * self.rate

    def sleep(self, seconds, check):
        self.time += seconds / self.rate


@pytest.fixture
def site():
    site = Site()
    with clock.replaced_by(site):
        yield site


def held(site, wait):
    return lease.Lease(site, "test").held(wait, lambda line: None)


@pytest.mark.parametrize(("rate", "offset"), [(1, 0), (1, 10**9), (1, -(10**9)), (1.33, 86400), (0.5, -86400)])
def test_a_holder_that_is_cut_off_has_stopped_by_the_time_that_a_waiter_takes_over(site, rate, offset):
    """The holder can neither renew nor see the waiter's lease, so only its own clock can stop it."""
    holder = lease.Lease(site, "holder")
    with holder.held(0, print):
        holder.check()
        seen = dict(site.written)
        site.rate, site.offset = rate, offset
        with held(site, 600):
            assert 60 <= site.time * rate < 63
        site.rate, site.offset, site.written = 1, 0, seen

        with pytest.raises(BerthError, match="could not be renewed in time"):
            holder.check()


@pytest.mark.parametrize("wait", [0, 1, 59, 600])
@pytest.mark.parametrize("turn", [5, 10**6], ids=["many holders", "one holder"])
def test_a_waiter_gives_up_at_lease_wait_and_not_before(site, wait, turn):
    site.others = lambda now: {f"lease-{1 + int(now // turn)}": {"holder": "another", "beat": now // 10}}

    with pytest.raises(BerthError, match="held by another"), held(site, wait):
        pass

    assert wait <= site.time < wait + 0.1
    assert site.written == {}


@pytest.mark.parametrize("turn", [4, 4.02, 6.03, 10.05, 30.15])
def test_a_waiter_is_not_starved_by_newcomers_that_take_the_lease_soon_after_each_release(site, turn):
    site.others = lambda now: {f"lease-{1 + int(now // turn)}": {"beat": now, "released": now % turn > turn - 0.3}}

    with held(site, 600):
        assert site.time < 9 * turn


def test_a_lease_that_cannot_be_confirmed_is_not_left_standing(site):
    def fail_once_taken(now):
        if site.written:
            raise BerthError("unreachable", "no answer")
        return {}

    site.others = fail_once_taken

    with pytest.raises(BerthError, match="no answer"), held(site, 0):
        pass

    assert site.written["lease-1"]["released"]
