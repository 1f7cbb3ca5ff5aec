"""The roles' Python, against the lab."""

import pytest

import lab.aws
import lab.proxmox
from lab.proxmox.sites import ceph_site
from support.roles import Player


@pytest.fixture
def site():
    return ceph_site(task_seconds=0.005)


@pytest.fixture
def player(site, tmp_path, clock, no_proxy):
    with lab.proxmox.Server(site) as server:
        connection = {"provider": "proxmox", "api_url": server.url, "api_token": site.token}
        yield Player(tmp_path, connection, site.set_maintenance)


@pytest.fixture
def aws():
    return lab.aws.Aws(state_seconds=0.005)


@pytest.fixture
def aws_player(aws, tmp_path, clock, no_proxy):
    with lab.aws.Server(aws) as server:
        yield Player(tmp_path, {"provider": "aws", **aws.connection(server.url)})
