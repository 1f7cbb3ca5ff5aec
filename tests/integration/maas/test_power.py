"""MAAS's record of a power state can be old, and its hypervisors can be out of reach."""

import pytest
from integration.maas.helpers import (
    HOST_1,
    HOST_2,
    HOST_3,
    add_made,
    add_member,
    entry,
    litter,
    marks,
    records,
    sent,
    states,
)

from support.modules import blockers

both_ways_of_failing = pytest.mark.parametrize("version", ["3.4", "3.7"])


@pytest.fixture
def web(maas):
    return add_made(maas, "web", HOST_1)


def shut_down_after(maas, vm, queries):
    maas.faults.call("GET", f"{vm.system_id}/.op=query_power", lambda: setattr(vm, "live_power", "off"), skip=queries)


@both_ways_of_failing
def test_provision_drain_and_restore_with_default_settings(maas, site):
    del site.connection["policy"]
    for host in maas.hosts.values():
        host.tags.append("new-tag")
    maas.compose_seconds = 0.05
    site.provision(entry("cp", count=3, control_plane="prod"))
    before, first = states(maas), maas.machine("cp-1")

    shut_down_after(maas, first, 3)
    assert site.drain(first.host, allow="shutdown")["complete"]
    maas.faults.cut_off(first.host, times=5)
    site.restore(first.host)

    assert (states(maas), first.power_cuts, maas.orphans, litter(maas)) == (before, 0, [], [])


@both_ways_of_failing
@pytest.mark.usefixtures("clock")
def test_a_start_that_an_outage_of_lxd_swallows_is_sent_again(maas, site, web):
    site.drain(HOST_1, allow="shutdown")
    maas.faults.call("POST", "op=power_on", lambda: maas.faults.cut_off(HOST_1, times=4))

    site.restore(HOST_1)

    assert (web.power, len(sent(maas, "power_on")) > 1, marks(maas, web).get("stopped_for")) == ("on", True, None)


@both_ways_of_failing
def test_an_outage_that_lasts_is_told_in_maass_words_and_a_rerun_starts_the_vm(maas, site, web, clock):
    site.drain(HOST_1, allow="shutdown")
    maas.faults.cut_off(HOST_1)

    assert "Failed to connect to the LXD REST API" in site.restore(HOST_1, fails="unreachable")["msg"]
    maas.faults.clear()
    site.restore(HOST_1)

    assert web.power == "on"


@both_ways_of_failing
@pytest.mark.usefixtures("clock")
def test_a_power_off_that_keeps_failing_fails_the_drain(maas, site, web, version):
    maas.faults.fail_power(times=None)

    message = site.drain(HOST_1, allow="shutdown", fails="task_failed")["msg"]
    assert {"3.4": "rack controller's log", "3.7": "the power driver could not turn web off"}[version] in message

    maas.faults.clear()
    maas.faults.fail_power()
    assert site.drain(HOST_1, allow="shutdown")["complete"]
    assert web.power == "off"


def test_a_guest_that_is_shutting_down_is_waited_for_and_started_again(maas, site, web):
    shut_down_after(maas, web, 5)

    site.drain(HOST_1, allow="shutdown", policy={})
    assert (web.power, sent(maas, "power_off")) == ("off", [])
    site.restore(HOST_1)

    assert web.power == "on"


@pytest.mark.parametrize("saved", [False, True])
def test_a_member_that_is_down_before_its_step_is_still_started_again(maas, site, saved):
    first, _, _ = (add_member(maas, f"cp-{host}", host) for host in (HOST_1, HOST_2, HOST_3))
    plan = site.drain(HOST_1, allow="shutdown", check=True)["plan"]
    first.live_power = "off"

    site.drain(HOST_1, allow="shutdown", plan=plan if saved else None)
    site.restore(HOST_1)

    assert (first.power, first.power_cuts) == ("on", 0)


def test_the_grace_period_is_spent_once_and_then_the_power_is_cut(maas, site):
    vms = [maas.add_vm(name, HOST_1) for name in ("a", "b")]

    site.drain(HOST_1, allow="shutdown", concurrency=1, policy={"shutdown_grace": 1})

    assert [(vm.power, vm.power_cuts) for vm in vms] == [("off", 1)] * 2
    after_the_first = maas.requests[maas.requests.index(sent(maas, "power_off")[0]) :]
    before_the_second = after_the_first[: after_the_first.index(sent(maas, "power_off")[1])]
    assert sum(one.op == "query_power_state" and vms[1].system_id in one.path for one in before_the_second) == 1


def test_the_plans_say_that_power_is_cut_and_user_data_erased(maas, site, web):
    web.user_data = "#cloud-config"
    drain = site.drain(HOST_1, allow="shutdown", check=True)
    site.drain(HOST_1, allow="shutdown")
    restore = site.restore(HOST_1, check=True)

    assert "web: power off" in drain["summary"]
    assert [["user data" in line for line in one["warnings"]] for one in (drain, restore)] == [[True]] * 2
    site.restore(HOST_1)
    assert web.user_data is None


def test_a_vm_that_its_hypervisor_has_started_keeps_its_user_data(maas, site, web):
    site.drain(HOST_1, allow="shutdown")
    web.user_data, web.live_power = "#cloud-config", "on"

    site.restore(HOST_1)

    assert (web.power, web.user_data, marks(maas, web).get("stopped_for")) == ("on", "#cloud-config", None)


def test_a_vm_that_was_deployed_to_memory_is_not_wiped_without_consent(maas, site):
    maas.add_vm("diskless", HOST_1, ephemeral=True)

    assert "erase_local_disks" in site.drain(HOST_1, allow="shutdown", fails="blocked")["msg"]
    assert site.drain(HOST_1, allow="shutdown,erase_local_disks")["complete"]


def test_a_vm_that_runs_although_it_is_on_record_as_off_is_stopped(maas, site):
    vm = maas.add_vm("legacy", HOST_1, power="off", live_power="on")

    assert blockers(site.drain(HOST_1, fails="blocked")) == {"legacy": "needs_rebuild"}
    site.drain(HOST_1, allow="shutdown")
    vm.live_power = "on"
    site.drain(HOST_1, allow="shutdown")

    assert (vm.power, vm.live_power, vm.power_cuts) == ("off", None, 2)


def test_a_member_that_is_off_although_it_is_on_record_as_on_is_not_counted_on(maas, site):
    _, _, third = (add_member(maas, f"cp-{host[-1]}", host) for host in (HOST_1, HOST_2, HOST_3))
    third.live_power = "off"

    assert blockers(site.drain(HOST_1, allow="shutdown", fails="blocked")) == {"cp-1": "quorum"}


@both_ways_of_failing
def test_a_drained_host_stays_drained_while_it_reboots(maas, site, web):
    site.drain(HOST_1, allow="shutdown")
    maas.faults.cut_off(HOST_1)

    assert not site.drain(HOST_1, allow="shutdown")["changed"]


@both_ways_of_failing
def test_a_vm_that_could_not_be_stopped_never_passes_for_stopped(maas, site, web, clock):
    maas.faults.cut_off(HOST_1)

    for _ in range(2):
        site.drain(HOST_1, allow="shutdown", fails="unreachable")
    maas.faults.clear()

    assert site.drain(HOST_1, allow="shutdown")["complete"]
    assert (web.power, web.power_cuts) == ("off", 1)


@both_ways_of_failing
@pytest.mark.parametrize("job", ["delete", "replace"])
def test_nothing_is_deleted_while_the_hypervisor_is_out_of_reach(maas, site, web, job, clock):
    def run(**expected):
        if job == "delete":
            return site.delete("web", **expected)
        return site.drain(HOST_1, allow="replace", vms=[entry("web")], **expected)

    maas.faults.cut_off(HOST_1)
    assert "Failed to connect to the LXD REST API" in run(fails="unreachable")["msg"]
    assert (web in maas.vms, f"berth-vm-{web.system_id}" in records(maas)) == (True, True)

    maas.faults.clear()
    maas.faults.cut_off(HOST_1, times=4)
    run()
    assert (web in maas.vms, maas.orphans, litter(maas)) == (False, [], [])


@both_ways_of_failing
@pytest.mark.parametrize("type", ["lxd", "virsh"])
def test_a_vm_that_its_hypervisor_no_longer_has_can_be_deleted(maas, site, web, type):
    maas.hosts[HOST_1].type, web.destroyed = type, True

    site.delete("web")

    assert (maas.vms, maas.orphans, records(maas)) == ([], [], [])


@both_ways_of_failing
@pytest.mark.parametrize("host", [{"node": "external"}, {"power": "error"}, {"node": None, "type": "virsh"}])
def test_a_host_whose_power_is_not_known_is_usable_while_it_answers(maas, site, host):
    maas.add_host("odd", **host)
    maas.add_vm("stale", "odd", destroyed=True)
    maas.add_vm("legacy", "odd")

    assert site.provision(entry("web", only_hosts="odd"))["placements"] == {"web": "odd"}
    maas.faults.cut_off("odd")
    named = {"host_overrides": [{"name": "odd"}]}
    assert "Failed to" in site.select(entry("db", only_hosts="odd"), policy=named, fails="no_fit")["msg"]


def test_a_host_with_no_vm_to_ask_about_is_usable_when_the_policy_names_it(maas, site):
    maas.add_host("odd", node="external")
    web = entry("web", only_hosts="odd")

    assert "policy.host_overrides" in site.select(web, fails="no_fit")["msg"]
    assert site.provision(web, policy={"host_overrides": [{"name": "odd"}]})["placements"] == {"web": "odd"}
