from contextlib import ExitStack
from functools import cache

import pytest

from ansible_collections.berth.placement.plugins.module_utils._providers.aws import client, provider
from lab.aws import Server
from lab.aws.sites import empty_site
from support.modules import Site


@pytest.fixture(autouse=True)
def _shared_clients(monkeypatch):
    """A test's calls share their boto3 clients, which hold no state but their connections."""
    monkeypatch.setattr(provider, "Api", cache(client.Api))


@pytest.fixture(autouse=True)
def _no_waiting(clock):
    """Every test here goes by the clock that skips."""


@pytest.fixture
def serve():
    with ExitStack() as servers:

        def start(aws):
            url = servers.enter_context(Server(aws)).url
            return Site({"provider": "aws", **aws.connection(url)})

        yield start


@pytest.fixture(scope="session")
def server():
    """One endpoint for the many accounts of a sweep."""
    with Server(empty_site()) as server:
        yield server


@pytest.fixture
def aws():
    """An account with a default VPC and an image, and no hosts."""
    return empty_site(state_seconds=0.01)


@pytest.fixture
def site(aws, serve):
    return serve(aws)
