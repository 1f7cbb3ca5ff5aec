"""What site_check and the other modules tell of reserves and of VMs with one copy, with provider `file`."""

import json

import pytest

from support.fleets import host, site, vm
from support.modules import Site, findings


@pytest.fixture
def modules(tmp_path):
    fleet = site([host("a", disk=100, own_memory="6G"), host("b", disk=100)], [vm("x", "a", disk=10)])
    (file := tmp_path / "fleet.json").write_text(json.dumps(fleet))
    return Site({"provider": "file", "fleet_file": str(file)})


def test_checks_and_results_show_the_reserve(modules):
    assert findings(modules.call("site_check"), "reserve") == [("ok", "6 GiB of memory is kept free of VMs on a")]
    assert "a: 1 VM, 54 GiB and 15 cores free, 6 GiB reserved" in modules.call("fleet_info")["summary"]
    assert modules.drain("a", check=True)["hosts"][0]["reserved_memory"] == 6144


def test_failover_is_not_called_ok_for_a_vm_without_a_second_copy(modules):
    assert findings(modules.call("site_check"), "failover") == [
        ("warning", "there is no second copy of the local disks of x")
    ]
    assert modules.call("fleet_info")["failover"] == {"at_risk": [], "stranded": {}, "no_second_copy": {"a": ["x"]}}
