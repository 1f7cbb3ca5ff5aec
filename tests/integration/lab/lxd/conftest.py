import pytest

from lab.lxd import Server
from lab.lxd.sites import empty_site


@pytest.fixture
def simulated():
    """The simulator as the release that the real cluster runs, with the real cluster's way in."""
    lxd = empty_site("5.0.2")
    with Server(lxd) as server:
        lxd.url, lxd.https_url = server.url, server.https_url
        yield lxd


@pytest.fixture(params=["simulated", pytest.param("real_lxd", marks=pytest.mark.real_lxd)])
def site(request):
    return request.getfixturevalue(request.param)
