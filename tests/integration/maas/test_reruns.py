"""Runs that find another's work half done, or meet it while it goes on."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from integration.maas.helpers import HOST_1, HOST_2, HOST_3, add_made, entry, litter, records, sent, states

from lab.maas import composing, lifecycle
from lab.maas.model import STATUSES
from support.modules import blockers, call

WEB = entry("web")
REPLACE = {"allow": "replace", "vms": [entry("old")]}
FINISHED_BY = {
    "New": ["commission", "allocate", "deploy"],
    "Failed commissioning": ["commission", "allocate", "deploy"],
    "Commissioning": ["allocate", "deploy"],
    "Testing": ["allocate", "deploy"],
    "Ready": ["allocate", "deploy"],
    "Releasing": ["allocate", "deploy"],
    "Disk erasing": ["allocate", "deploy"],
    "Allocated": ["deploy"],
    "Deploying": [],
    "Failed deployment": ["release", "allocate", "deploy"],
    "Releasing failed": ["release", "allocate", "deploy"],
    "Failed disk erasing": ["release", "allocate", "deploy"],
}
PASSES_TO = dict.fromkeys(("Commissioning", "Testing", "Releasing", "Disk erasing"), "Ready") | {
    "Deploying": "Deployed"
}
IN_USE = [status for status in STATUSES if status == "Deployed" or "rescue mode" in status.lower()]


def operations(maas):
    return [request.op for request in maas.writes if request.path.startswith("machines/")]


def lease(maas):
    return next(json.loads(tag.comment) for name, tag in maas.tags.items() if name.startswith("berth-lease-"))


@pytest.mark.parametrize("status", FINISHED_BY)
def test_a_rerun_takes_a_vm_on_from_its_status(maas, site, status):
    web = add_made(maas, "web", HOST_2, status=status)
    if status in PASSES_TO:  # once the run has given the lease back, and is waiting
        maas.faults.call("PUT", "berth-lease", lambda: vars(web).update(status=PASSES_TO[status], owner=None))

    result = site.provision(WEB)

    assert (operations(maas), states(maas)) == (FINISHED_BY[status], [("web", HOST_2, "Deployed", "on")])
    assert any("got a new start" in warning for warning in result["warnings"]) == ("failed" in status.lower())


@pytest.mark.parametrize("status", IN_USE)
def test_a_vm_that_is_in_use_is_left_alone(maas, site, status):
    add_made(maas, "web", HOST_2, status=status)

    assert (site.provision(WEB)["changed"], maas.writes) == (False, [])


@pytest.mark.parametrize("status", sorted(set(STATUSES) - {*FINISHED_BY, *IN_USE}))
def test_any_other_status_is_for_a_person_to_see_to(maas, site, status):
    add_made(maas, "web", HOST_2, status=status)

    assert f"MAAS says {status}" in site.provision(WEB, fails="task_failed")["msg"]
    assert operations(maas) == []


def test_a_run_gives_only_one_new_start(maas, site):
    add_made(maas, "web", HOST_2, status="Failed deployment")
    maas.faults.fail_stage("deploying", times=None)

    site.provision(WEB, fails="task_failed")

    assert operations(maas) == ["release", "allocate", "deploy"]


def test_a_new_start_that_another_run_gave_first_is_no_failure(maas, site):
    web = add_made(maas, "web", HOST_2, status="Failed commissioning")
    gate = maas.faults.hold_stage("commissioning")

    def get_there_first():
        with maas.lock:
            lifecycle.commission(maas, web, "admin")
        maas.faults.call("GET", "^machines/", gate.release)

    maas.faults.call("POST", "op=commission", get_there_first)
    site.provision(WEB)

    assert ([request.status for request in sent(maas, "commission")], web.status) == ([400], "Deployed")


@pytest.mark.parametrize("status", ["Allocated", "Failed deployment"])
def test_a_vm_that_somebody_else_has_allocated_is_not_touched(maas, site, status):
    maas.add_user("dev")
    add_made(maas, "web", HOST_2, status=status, owner="dev")

    assert "dev has allocated" in site.provision(WEB, fails="vm_changed")["msg"]
    assert operations(maas) == []


def test_a_compose_that_timed_out_is_never_made_on_a_second_host(maas, site):
    maas.faults.compose_timeout()
    assert f"{HOST_1} may have the VM" in site.provision(WEB, fails="unclear_reply")["msg"]
    maas.add_vm("filler", HOST_1, memory=65536)

    assert "already exists" in site.provision(WEB, fails="unclear_reply")["msg"]
    assert (maas.orphans, len(maas.vms)) == ([(HOST_1, "web")], 1)

    maas.strays.clear()
    assert (site.provision(WEB)["placements"], litter(maas)) == ({"web": HOST_1}, [])


def test_an_intent_for_a_vm_that_names_no_storage_can_be_read(maas, site):
    maas.faults.reply("POST", "op=compose", 504)
    site.provision(entry("web"), fails="unclear_reply")

    assert site.provision(entry("web"))["placements"] == {"web": HOST_1}


def test_a_timed_out_vm_that_a_refresh_has_found_is_taken_on(maas, site):
    maas.faults.compose_timeout()
    site.provision(WEB, fails="unclear_reply")
    with maas.lock:
        composing.refresh(maas, maas.hosts[HOST_1], "admin")

    site.provision(WEB)

    assert (len(sent(maas, "compose")), states(maas), litter(maas)) == (1, [("web", HOST_1, "Deployed", "on")], [])


def test_an_intent_holds_room_and_blocks_a_drain_until_it_is_deleted(maas, site):
    maas.faults.compose_timeout()
    site.provision(entry("web", cpu=16), fails="unclear_reply")

    site.select(entry("db", only_hosts=HOST_1), fails="no_fit")
    assert blockers(site.drain(HOST_1, allow="shutdown", fails="blocked")) == {"web": "unfinished"}
    assert f"if {HOST_1} has the VM, delete it there" in site.delete("web")["warnings"][0]
    assert records(maas) == []


@pytest.mark.parametrize("unlike", [{"host": HOST_2}, {"cores": 4}, {"status": "Deployed"}])
def test_an_intent_proves_nothing_about_a_machine_that_is_unlike_it(maas, site, unlike):
    maas.faults.reply("POST", "op=compose", 504)
    site.provision(WEB, fails="unclear_reply")
    stranger = maas.add_vm("web", **{"host": HOST_1, "status": "Ready"} | unlike)

    site.provision(WEB, fails="name_taken")
    site.delete("web")

    assert (maas.vms, stranger.tags, operations(maas)) == ([stranger], set(), [])


def test_a_host_that_fills_up_under_the_run_leaves_no_intent(maas, site):
    maas.faults.call("POST", "op=compose", lambda: maas.add_vm("theirs", HOST_1, cores=16))

    assert "overcommit ratio" in site.provision(WEB, fails="api_error")["msg"]
    assert records(maas) == []
    assert site.provision(WEB)["placements"] == {"web": HOST_2}


@pytest.fixture
def at_once(site, clock):
    return lambda *batches: clock.at_once(lambda vms: call("vm", **site.connection, vms=vms), batches)


def test_racing_runs_never_overbook_a_nearly_full_site(maas, at_once):
    maas.compose_seconds = 0.03
    for host, taken in ((HOST_1, 10), (HOST_2, 10), (HOST_3, 16)):
        maas.add_vm(f"on-{host}", host, cores=taken)

    results = at_once(*([entry(f"web-{number}", cpu=6)] for number in range(4)))

    assert sorted(result.get("error", {}).get("code", "") for result in results) == ["", "", "no_fit", "no_fit"]
    assert [sum(vm.cores for vm in maas.vms if vm.host == host) for host in maas.hosts] == [16] * 3


def test_racing_runs_make_each_vm_once(maas, at_once):
    maas.compose_seconds = 0.03

    results = at_once(*[[entry("web", count=2)]] * 3)

    assert [result.get("msg") for result in results] == [None] * 3
    assert (len(sent(maas, "compose")), maas.orphans, litter(maas)) == (2, [], [])
    assert [vm.status for vm in maas.vms] == ["Deployed"] * 2


@pytest.mark.parametrize("job", ["provision", "replace"])
def test_the_lease_is_not_held_during_a_boot(maas, site, job, clock):
    add_made(maas, "old", HOST_1)
    gate = maas.faults.hold_stage("deploying")
    jobs = {"provision": lambda: site.provision(WEB), "replace": lambda: site.drain(HOST_1, **REPLACE)}

    with ThreadPoolExecutor() as pool, clock.stopped():
        waiting = pool.submit(jobs[job])
        try:
            assert gate.reached.wait(30)
            assert lease(maas)["released"]
            site.provision(entry("db"), lease_wait=0)
        finally:
            gate.release()

    assert waiting.result()["changed"]


def test_a_run_that_has_lost_the_lease_stops_writing(maas, site):
    theirs = json.dumps({"version": 1, "holder": "another run", "released": False})
    maas.faults.call("POST", "op=compose", lambda: maas.add_tag("berth-lease-99", theirs))

    site.provision(entry("web", count=2), concurrency=1, fails="lease_lost")

    assert (len(maas.vms), records(maas, "vm-")) == (1, [])
    assert "another run" in site.cordon(HOST_3, lease_wait=0, fails="lease_busy")["msg"]


def test_a_saved_plan_is_followed_once_and_only_on_its_own_site(maas, site, serve):
    plan = site.provision(WEB, check=True)["plan"]
    maas.add_vm("filler", HOST_1)

    assert site.provision(WEB, plan=plan)["placements"] == {"web": HOST_1}
    assert not site.provision(WEB, plan=plan)["changed"]
    other = type(maas)("3.7")
    other.add_metal("first")
    other.add_host(HOST_1)
    assert "was made for site" in serve(other).provision(WEB, plan=plan, fails="stale_plan")["msg"]


def test_a_saved_plan_whose_host_has_filled_up_is_stale(maas, site):
    plan = site.provision(WEB, check=True)["plan"]
    maas.add_vm("filler", HOST_1, cores=16)

    site.provision(WEB, plan=plan, fails="stale_plan")

    assert site.provision(WEB, plan=plan, stale_plan="replan")["placements"] == {"web": HOST_2}
