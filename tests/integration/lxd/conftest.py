from contextlib import ExitStack

import pytest

from lab.lxd import Server
from lab.lxd.sites import empty_site
from support.modules import Site


@pytest.fixture(autouse=True)
def _no_waiting(clock):
    """Every test here goes by the clock that skips."""


@pytest.fixture
def flavour():
    return "5.21"


@pytest.fixture
def lxd(flavour):
    return empty_site(flavour)


@pytest.fixture
def serve():
    with ExitStack() as running:
        yield lambda lxd: running.enter_context(Server(lxd))


@pytest.fixture
def server(serve, lxd):
    return serve(lxd)


@pytest.fixture
def site(server):
    return Site({"provider": "lxd", "api_url": server.url})
