"""Berth against a cluster of the real LXD daemon. `make lxd-check` runs these."""

import pytest

from lab.lxd import Server
from support.arenas import RealLxd
from support.modules import Site


@pytest.fixture
def arena(real_lxd):
    with RealLxd(real_lxd) as arena:
        yield arena


@pytest.fixture
def berth(real_lxd):
    """Modules in this process, on the machine's own clock. Their requests are listed, and can be given faults."""
    with Server(real_lxd) as server:
        yield Site({"provider": "lxd", "api_url": server.url})
