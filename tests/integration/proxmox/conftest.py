from contextlib import ExitStack

import pytest

from lab.proxmox import Server, schema
from lab.proxmox.sites import empty_site
from support.modules import Site


@pytest.fixture(params=[8, 9], ids=["pve8", "pve9"])
def version(request):
    return request.param


@pytest.fixture
def serve():
    """Serves a cluster, and afterwards holds every request that it got against that version's published schema."""
    clusters = []
    with ExitStack() as servers:

        def start(cluster, **server_options):
            clusters.append(cluster)
            url = servers.enter_context(Server(cluster, **server_options)).url
            return Site({"provider": "proxmox", "api_url": url, "api_token": cluster.token})

        yield start
    for cluster in clusters if schema.available() else ():
        assert schema.violations(cluster.requests, cluster.version) == []


@pytest.fixture
def cluster(version):
    """Three nodes of 16 cores and 128 GiB, with Ceph, local storage and a template, and no guests."""
    return empty_site(version)


@pytest.fixture
def site(cluster, serve):
    return serve(cluster)


@pytest.fixture(autouse=True)
def _no_waiting(clock, no_proxy):
    """Every test here goes by the clock that skips."""
