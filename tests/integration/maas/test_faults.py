"""Trouble that needs a scene of its own. test_fault_sweeps.py has the kinds that can strike any request."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import getitem

import pytest
from integration.maas.helpers import HOST_1, HOST_2, add_made, add_member, entry, litter, records, sent, states

from lab.maas import client
from support.modules import call
from support.soak import sample

WEB = entry("web")


def test_reads_back_off_and_wait_as_long_as_they_are_asked_to(maas, site, clock):
    pauses = clock.pauses
    maas.faults.reply("GET", "vm-hosts", 502, times=4)
    maas.faults.throttle("GET", "vm-hosts", 7)

    site.call("fleet_info")

    assert (len(pauses), sorted(set(pauses)), pauses[-1]) == (5, pauses, 7)


@pytest.mark.parametrize(("path", "skip", "seconds"), [("version", 0, 3), ("vm-hosts", 1, 30)])
def test_a_run_waits_for_an_outage_once_and_not_for_each_request(maas, site, clock, path, skip, seconds):
    def go_down():
        for method in ("GET", "POST", "PUT", "DELETE"):
            maas.faults.reply(method, "", 502, times=None)

    maas.faults.call("GET", path, go_down, skip=skip)

    site.provision(WEB, fails="unreachable")

    assert sum(clock.pauses) == pytest.approx(seconds, abs=0.01)


def test_a_wait_that_is_too_long_is_not_begun(maas, site):
    maas.faults.throttle("GET", "vm-hosts", 3600)

    assert "run it again later" in site.call("fleet_info", fails="api_error")["msg"]


def test_a_boot_gives_up_on_an_outage_at_its_deadline(maas, site, clock):
    maas.faults.call("PUT", "berth-lease", lambda: maas.faults.reply("GET", "^machines/", 502, times=None))

    assert "run it again" in site.provision(WEB, wait_timeout=1, fails="unreachable")["msg"]


def test_a_write_that_was_lost_on_its_way_is_sent_again_only_after_a_read(maas, site):
    web = add_made(maas, "web", HOST_1)
    maas.faults.drop("DELETE", "machines/")

    site.delete("web")

    own = [(one.method, one.status) for one in maas.requests if one.path == f"machines/{web.system_id}/"]
    assert own[-3:] == [("DELETE", 0), ("GET", 200), ("DELETE", 204)]


def test_a_compose_that_outlasts_its_request_is_waited_for(maas, site, clock):
    gate = maas.faults.hold_stage("composing")
    maas.faults.call("POST", "op=compose", lambda: maas.faults.call("GET", "^machines/", gate.release, skip=2))

    site.provision(WEB, api_timeout=1)

    assert (states(maas), len(sent(maas, "compose"))) == ([("web", HOST_1, "Deployed", "on")], 1)


def test_a_compose_that_was_rolled_back_keeps_its_intent(maas, site):
    """The hypervisor may have the VM all the same."""
    maas.faults.reply("POST", "op=compose", 409, headers={"Retry-After": "5"}, times=None)

    assert f"{HOST_1} may have the VM" in site.provision(WEB, fails="unclear_reply")["msg"]
    assert len(records(maas, "intent-")) == 1


def test_a_rerun_that_is_turned_away_keeps_the_intent_of_a_compose_that_timed_out(maas, site):
    maas.faults.compose_timeout()
    site.provision(WEB, fails="unclear_reply")
    intents = records(maas)
    maas.faults.throttle("POST", "op=compose", 3600)

    site.provision(WEB, fails="api_error")

    assert (len(intents), records(maas)) == (1, intents)


def lose_host_in_mid_compose(maas, site, clock):
    gate = maas.faults.hold_stage("composing")
    maas.faults.compose_timeout()
    with ThreadPoolExecutor() as pool, clock.stopped():
        run = pool.submit(site.provision, WEB, fails="unclear_reply")
        assert gate.reached.wait(30)
        maas.hosts[HOST_1].node.power = "off"
        gate.release()
    return run.result()


def test_a_vm_whose_host_is_lost_in_mid_compose_is_made_on_another_with_a_warning(maas, site, clock):
    assert f"{HOST_1} may have the VM" in lose_host_in_mid_compose(maas, site, clock)["msg"]

    result = site.provision(WEB)

    assert (states(maas), litter(maas)) == ([("web", HOST_2, "Deployed", "on")], [])
    assert result["warnings"] == [f"MAAS has no record of web; if {HOST_1} has the VM, delete it there"]


def test_a_host_that_is_removed_just_before_the_compose_leaves_no_intent(maas, site):
    maas.faults.call("POST", "op=compose", lambda: maas.hosts.pop(HOST_1))

    assert "No Pod matches" in site.provision(WEB, fails="api_error")["msg"]
    assert (records(maas), site.provision(WEB)["placements"]) == ([], {"web": HOST_2})


@pytest.mark.parametrize("body", ["{}", "null", '""', "[" * 100_000], ids=["object", "null", "text", "deep"])
def test_an_answer_without_machines_is_not_taken_to_mean_that_there_are_none(maas, site, body):
    add_made(maas, "web", HOST_1)
    maas.faults.reply("GET", "^machines/", 200, body, times=None)

    site.delete("web", fails="unreachable")

    assert maas.writes == []


def places(value, path=()):
    """The path of every part of an answer. The first item stands for its list."""
    inner = value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
    for key, part in inner:
        yield (*path, key)
        yield from places(part, (*path, key))


MISSING = object()


def with_part(answer, place, value):
    copy = json.loads(json.dumps(answer))
    holder = reduce(getitem, place[:-1], copy)
    if value is MISSING:
        del holder[place[-1]]
    else:
        holder[place[-1]] = value
    return json.dumps(copy)


@pytest.mark.soak
@pytest.mark.parametrize("path", ["version/", "users/", "vm-hosts/", "virtual-machines/", "tags/", "machines/"])
def test_no_part_of_an_answer_that_is_missing_or_of_another_type_ends_in_a_traceback(maas, site, path):
    add_member(maas, "db", HOST_1)
    reader = client.Client(site.connection["api_url"], maas.api_key)
    answer = reader.get(path, **({"op": "whoami"} if path == "users/" else {})).body
    answer = sorted(answer, key=lambda one: not one["pod"]) if path == "machines/" else answer
    cases = [(place, value) for place in places(answer) for value in (MISSING, None, "x", 1.5, [[]], {"x": 1})]
    codes = set()
    for place, value in sample(cases, 15):
        maas.faults.clear()
        maas.faults.reply("GET", f"^{path}", 200, with_part(answer, place, value), times=None)

        codes.add(call("fleet_info", **site.connection).get("error", {}).get("code"))

    assert {"unreachable"} <= codes <= {None, "unreachable", "unsupported_version"}
