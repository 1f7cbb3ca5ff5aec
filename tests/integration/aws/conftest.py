from contextlib import ExitStack

import pytest

from lab.aws import Server
from lab.aws.sites import empty_site
from support.modules import Site


@pytest.fixture
def serve():
    with ExitStack() as servers:

        def start(aws):
            url = servers.enter_context(Server(aws)).url
            return Site({"provider": "aws", **aws.connection(url)})

        yield start


@pytest.fixture
def aws():
    """An account with a default VPC and an image, and no hosts."""
    return empty_site()


@pytest.fixture
def site(aws, serve):
    return serve(aws)
