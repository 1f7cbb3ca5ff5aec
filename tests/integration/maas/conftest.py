from contextlib import ExitStack

import pytest

from lab.maas import Server
from lab.maas.sites import empty_site
from support.modules import Site


@pytest.fixture
def version():
    return "3.7"


@pytest.fixture
def serve():
    """Serves a MAAS, and afterwards holds every request that it got against what Berth must never send."""
    served = []
    with ExitStack() as servers:

        def start(maas, **server_options):
            served.append(maas)
            url = servers.enter_context(Server(maas, **server_options)).url
            return Site({"provider": "maas", "api_url": url, "api_token": maas.api_key})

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
    return empty_site(version)


@pytest.fixture
def site(maas, serve):
    return serve(maas)
