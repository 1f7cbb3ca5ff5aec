"""The lab against replies recorded from MAAS's own handlers."""

import json
import os
from pathlib import Path

import pytest


def recorded(name):
    path = Path(os.environ.get("BERTH_REFERENCE_DATA", "/nonexistent"), "maas", f"{name}.json")
    if not path.exists():
        pytest.skip("BERTH_REFERENCE_DATA does not point at the recorded MAAS replies, which are not in this tree")
    return json.loads(path.read_text())


def differences(ours, theirs, where=""):
    # Most fields can be null, and a recording shows only one case.
    if ours is None or theirs is None:
        return
    if type(ours) is not type(theirs):
        yield f"{where}: {ours!r} against {theirs!r}"
    elif isinstance(ours, dict):
        yield from (f"{where}.{key} is on one side only" for key in ours.keys() ^ theirs.keys())
        for key in ours.keys() & theirs.keys():
            yield from differences(ours[key], theirs[key], f"{where}.{key}")
    elif isinstance(ours, list) and ours and theirs:
        yield from differences(ours[0], theirs[0], f"{where}[0]")


@pytest.mark.parametrize("name", ["vm_hosts", "virtual_machines", "tags", "version"])
def test_replies_have_the_recorded_shape(api, name):
    assert list(differences(api.get(f"{name.replace('_', '-')}/").body, recorded(name))) == []


def test_a_vm_has_the_recorded_shape(api):
    assert list(differences(api.get("machines/", hostname="spare-1").body, [recorded("machine_vm")])) == []


def test_a_host_has_the_recorded_shape(api):
    assert list(differences(api.get("machines/", hostname="lxd-host-1").body, [recorded("machine_host")])) == []


def routes(description):
    handlers = [resource["auth"] or resource["anon"] for resource in description["resources"]]
    return {
        (handler["name"], handler["path"], *handler["params"], action["method"], action["op"], action["name"])
        for handler in handlers
        for action in handler["actions"]
    }


def test_every_route_exists_in_maas(api):
    extra = routes(api.get("describe/").body) - routes(recorded("describe"))
    # The recording was cut down, and lacks these handlers altogether.
    assert {route[0] for route in extra} == {"DomainsHandler", "SubnetsHandler", "BootResourcesHandler"}
