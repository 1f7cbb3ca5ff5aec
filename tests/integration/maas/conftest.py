from contextlib import ExitStack

import pytest
from integration.maas.helpers import quick_site, site_at

from ansible_collections.berth.placement.plugins.module_utils._providers.common import retries, waiting
from ansible_collections.berth.placement.plugins.module_utils._providers.maas import client
from ansible_collections.berth.placement.plugins.module_utils._providers.maas.write import boot, create, power
from lab.maas import Server

pytest.register_assert_rewrite("integration.maas.jobs")


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    """Unlike the variable `no_proxy`, this also spares each request a search of the environment."""
    monkeypatch.setattr("requests.sessions.get_environ_proxies", lambda *_, **__: {})


@pytest.fixture(autouse=True)
def _short_waits(request, monkeypatch):
    """Cuts short the waits that would only run out, and with them their requests. With `clock`, they stay whole."""
    if "clock" in request.fixturenames:
        return
    monkeypatch.setattr(waiting, "_FIRST_PAUSE", 0.002)
    monkeypatch.setattr(retries, "_FIRST_PAUSE", 0.001)
    monkeypatch.setattr(create, "_SECONDS_TO_APPEAR", 0)
    monkeypatch.setattr(power, "_WAIT_FOR_A_CHANGE", 60)  # so that a slow machine sends no request twice


@pytest.fixture
def impatient(monkeypatch):
    """For a fault that does not pass: no run waits for it to."""
    monkeypatch.setattr(client, "_PATIENCE", 0)
    monkeypatch.setattr(client, "_PATIENCE_AT_FIRST", 0)
    monkeypatch.setattr(boot, "_LONGEST_OUTAGE", 0)
    monkeypatch.setattr(power, "_WAIT_AFTER_UNCLEAR", 0)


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
