"""Fixtures for the MAAS lab's own tests, which send bad requests on purpose."""

import pytest

from lab.maas import Server
from lab.maas.client import Client
from lab.maas.sites import busy_site


@pytest.fixture
def version():
    return "3.4"


@pytest.fixture
def maas(version):
    # Stages end only on settle(), so no test depends on the clock.
    site = busy_site(version, stage_seconds=3600)
    site.compose_seconds = 0
    return site


@pytest.fixture
def api(maas):
    with Server(maas) as server:
        yield Client(server.url, maas.api_key)


@pytest.fixture
def guest(maas, api):
    return Client(api.url, maas.add_user("guest"))


@pytest.fixture
def compose(maas, api):
    def send(host="lxd-host-1", **form):
        return api.post(f"vm-hosts/{maas.hosts[host].id}/?op=compose", **form)

    return send


@pytest.fixture
def act(maas, api):
    def send(hostname, op, **form):
        return api.post(f"machines/{maas.machine(hostname).system_id}/?op={op}", **form)

    return send
