from contextlib import ExitStack

import pytest
from integration.maas.helpers import quick_site, site_at

from lab.maas import Server

pytest.register_assert_rewrite("integration.maas.jobs")


@pytest.fixture(autouse=True)
def _no_waiting(clock, no_proxy):
    """Every test here goes by the clock that skips."""


@pytest.fixture
def version():
    return "3.7"


@pytest.fixture
def servers():
    with ExitStack() as running:
        yield running


@pytest.fixture
def serve(servers):
    """Serves a MAAS, and afterwards holds every request that it got against what Berth must never send."""
    served = []

    def start(maas, **server_options):
        served.append(maas)
        url = servers.enter_context(Server(maas, **server_options)).url
        return site_at(url, maas)

    yield start
    for request in (request for maas in served for request in maas.requests):
        assert request.op != "refresh"
        assert "force" not in request.params
        assert request.op != "allocate" or request.params["system_id"]
        assert request.method == "GET" or request.op == "compose" or not request.path.startswith(("vm-hosts", "pods"))
        assert request.method == "GET" or "maas-lxd-hcp-op" not in f"{request.path} {request.params}"


@pytest.fixture
def maas(version):
    """Hosts lxd-host-1 to 3 in zones az1 to az3, each of 16 cores, 128 GiB and 1000 GB, and no VMs."""
    return quick_site(version)


@pytest.fixture
def site(maas, serve):
    return serve(maas)
