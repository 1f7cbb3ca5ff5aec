"""VM hosts that have died, or have been deleted."""

import pytest
from integration.maas.helpers import HOST_1, HOST_2, HOST_3, add_made, add_member, entry, litter, records, steps

from support.modules import blockers

WEB = entry("web")
REPLACE = {"allow": "replace", "vms": [WEB]}


def kill(maas, host, **state):
    maas.faults.cut_off(host)
    vars(maas.hosts[host].node).update(state or {"power": "off"})


@pytest.mark.parametrize("state", [{"power": "off"}, {"power": "error", "status": "Broken"}])
def test_its_vms_are_rebuilt_elsewhere(maas, site, state):
    add_made(maas, "web", HOST_1)
    kill(maas, HOST_1, **state)

    result = site.drain(HOST_1, **REPLACE)

    assert steps(result) == [("cordon", HOST_1), ("create", "web"), ("delete", "web")]
    assert ([(vm.host, vm.status) for vm in maas.vms], litter(maas)) == ([(HOST_2, "Deployed")], [])
    assert (result["hosts"][0]["state"], "delete that VM there" in result["warnings"][0]) == ("drained", True)
    assert [job["changed"] for job in (site.drain(HOST_1, **REPLACE), site.provision(WEB))] == [False, False]


def test_a_control_plane_gets_its_lost_member_back(maas, site):
    for number, host in enumerate((HOST_1, HOST_2, HOST_3), 1):
        add_member(maas, f"cp-{number}", host)
    maas.add_host("lxd-host-4")
    kill(maas, HOST_1)

    site.drain(HOST_1, allow="replace", vms=[entry("cp", count=3, control_plane="prod")])

    assert sorted(vm.host for vm in maas.vms) == [HOST_2, HOST_3, "lxd-host-4"]


def test_a_vm_that_was_stopped_for_a_reboot_waits_until_the_host_is_given_up(maas, site):
    old = add_made(maas, "web", HOST_1)
    site.drain(HOST_1, allow="shutdown")
    assert site.drain(HOST_1, **REPLACE)["changed"] is False
    kill(maas, HOST_1)
    assert site.drain(HOST_1, allow="replace,shutdown", vms=[WEB])["changed"] is False

    site.drain(HOST_1, **REPLACE)

    assert [(vm.host, vm.power, vm is old) for vm in maas.vms] == [(HOST_2, "on", False)]


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({"vms": [WEB]}, "`allow: [replace]` rebuilds the VM"),
        ({"allow": "shutdown"}, "With its entry in `vms`"),
        ({"allow": "replace"}, "needs its entry in `vms`"),
        ({"allow": "replace", "vms": [entry("web", memory="500GiB")]}, "for its replacement, 0 of 2 hosts fit"),
        (REPLACE | {"policy": {"vm_overrides": [{"name": "web", "move": "never"}]}}, "the platform's own tools"),
    ],
)
def test_a_blocker_says_what_to_do_next(maas, site, given, advice):
    add_made(maas, "web", HOST_1)
    kill(maas, HOST_1)

    result = site.drain(HOST_1, fails="blocked", **given)

    assert (blockers(result), maas.writes) == ({"web": "host_offline"}, [])
    assert advice in result["msg"]


def test_a_host_that_only_does_not_answer_keeps_its_vm(maas, site, clock):
    old = add_made(maas, "web", HOST_1)
    kill(maas, HOST_1, power="on")

    assert "mark the host's machine broken" in site.drain(HOST_1, fails="unreachable", **REPLACE)["msg"]
    assert old in maas.vms

    kill(maas, HOST_1, status="Broken")
    assert steps(site.drain(HOST_1, **REPLACE)) == [("delete", "web")]


@pytest.mark.parametrize("namesake", [False, True])
def test_a_deleted_host_is_forgotten_by_its_name_or_beside_a_namesake_by_its_id(maas, site, namesake):
    site.cordon(HOST_1)
    gone = maas.hosts.pop(HOST_1)
    if namesake:
        gone.node.hostname = "retired"
        maas.add_host(HOST_1)

    (name,) = site.call("fleet_info")["fleet"]["stray_cordons"]
    site.call("host_maintenance", hosts=[name], state="absent")

    assert (name, records(maas)) == (str(gone.id) if namesake else HOST_1, [])
