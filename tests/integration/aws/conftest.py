import gc
from contextlib import ExitStack
from dataclasses import replace
from functools import cache

import pytest
from botocore import session

from ansible_collections.berth.placement.plugins.module_utils._providers.aws import client, provider
from ansible_collections.berth.placement.plugins.module_utils._providers.aws.provider import AwsProvider
from ansible_collections.berth.placement.plugins.module_utils._providers.aws.read import listing
from ansible_collections.berth.placement.plugins.module_utils._providers.aws.write import market, room
from lab.aws import Server
from lab.aws.sites import empty_site
from support.modules import Site

shared_loader = cache(session.create_loader)


@pytest.fixture(scope="session", autouse=True)
def _models_in_memory():
    """moto and the service models are so many objects that the collector would take a fifth of the time."""
    empty_site().client("ec2", "http://127.0.0.1")
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture(autouse=True)
def _cheap_clients(monkeypatch):
    """A test's calls share their boto3 clients, which hold no state but their connections."""
    monkeypatch.setattr(session, "create_loader", shared_loader)
    monkeypatch.setattr(provider, "Api", cache(client.Api))


@pytest.fixture(autouse=True)
def _short_waits(request, monkeypatch):
    """Cuts short the waits that would only run out, and with them their requests. With `clock`, they stay whole."""
    if "clock" in request.fixturenames:
        return
    monkeypatch.setattr(client, "_PAUSES", (0,) * len(client._PAUSES))
    monkeypatch.setattr(client, "_THROTTLED_PAUSES", (0,) * len(client._THROTTLED_PAUSES))
    monkeypatch.setattr(AwsProvider, "traits", replace(AwsProvider.traits, lag=0.01))
    monkeypatch.setattr(market, "_SECONDS_AFTER_UNCLEAR", 0)
    monkeypatch.setattr(room, "_PATIENCE", 0)
    monkeypatch.setattr(listing, "LONGEST_LAG", 0.2)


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
