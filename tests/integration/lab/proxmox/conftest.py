"""Fixtures for the lab's own tests, which send bad requests on purpose."""

import pytest

from lab.proxmox import Server, schema
from lab.proxmox.client import Client
from lab.proxmox.sites import ceph_site


@pytest.fixture
def version():
    return 9


@pytest.fixture
def site(version):
    # The samples change only on settle(), so no test depends on the clock.
    return ceph_site(version, task_seconds=0.005, sample_seconds=3600, ha_seconds=3600)


@pytest.fixture
def api(site):
    with Server(site) as server:
        yield Client(server)


@pytest.fixture
def reference_data():
    if not schema.available():
        pytest.skip(f"{schema.VARIABLE} does not point at Proxmox's schema, which its licence keeps out of this tree")
