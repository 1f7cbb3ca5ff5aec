"""Keeps the caller's logins from every test, marks those that `make test` leaves out, and counts the soak's cases."""

import gc
import os
from collections import Counter
from contextlib import nullcontext

import pytest

from ansible_collections.berth.placement.plugins.module_utils._providers.common.clock import replaced_by
from lab.aws.environment import seal_this_process
from lab.lxd.real import RealCluster, why_not
from support import soak
from support.clocks import SkippingClock
from support.cores import on_one_core

# Not a fixture: it has to happen before a test module imports boto3.
seal_this_process()

# Only `make release-check` installs what these fixtures need.
RELEASE_FIXTURES = {"browser", "new_user"}


# At Python's own threshold, a tenth of the time goes into looking through modules and service models for garbage.
gc.set_threshold(100_000, 50)


def pytest_collection_finish():
    gc.freeze()


def pytest_itemcollected(item):
    if RELEASE_FIXTURES.intersection(item.fixturenames):
        item.add_marker("release")
    if "lxd_daemon" in item.fixturenames:
        item.add_marker("real_lxd")


@pytest.fixture(scope="session")
def lxd_daemon():
    """Skips a test where LXD cannot run, except under `make lxd-check`, which is there to run it."""
    if reason := why_not():
        (pytest.fail if os.environ.get("BERTH_REQUIRE_LXD") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared_lxd(lxd_daemon):
    with RealCluster() as cluster:
        yield cluster


@pytest.fixture
def real_lxd(shared_lxd):
    """An empty cluster of the real daemon: m1 with 8 cores and 16 GiB, m2 with 4 and 8, and m3 with 2 and 4."""
    shared_lxd.reset()
    return shared_lxd


@pytest.fixture(autouse=True)
def _one_core(request):
    """Ansible's programs are processes, which can use every core."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "").removeprefix("gw") or os.getpid())
    with nullcontext() if request.node.get_closest_marker("playbook") else on_one_core(worker):
        yield


@pytest.fixture
def clock():
    """Replaces the product's clock by one that skips every wait."""
    with replaced_by(skipping := SkippingClock()):
        yield skipping


@pytest.fixture(autouse=soak.SOAK)
def counted(record_property):
    soak.tried.clear()
    yield
    record_property("cases", sum(soak.tried) or 1)


def pytest_terminal_summary(terminalreporter):
    """The figures of docs/reliability.md."""
    cases = Counter()
    for report in terminalreporter.stats.get("", ()):
        if report.when == "teardown":
            cases[report.nodeid.partition("[")[0]] += dict(report.user_properties).get("cases", 0)
    for test, count in sorted((+cases).items()):
        terminalreporter.write_line(f"{count:>6}  {test}")
