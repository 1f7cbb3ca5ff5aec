"""A machine that only looks like one of Berth's is never taken for it."""

import json

import pytest
from integration.maas.helpers import HOST_1, HOST_2, add_made, entry, marks, records, sent

from lab.maas import lifecycle
from support.modules import call

WEB = entry("web")


def succeed(maas, old, same_id=True, **fields):
    """Somebody deletes a VM and makes another of its name. MAAS draws ids at random, and may draw the same."""
    with maas.lock:
        lifecycle.delete(maas, old)
        new = maas.add_vm(old.hostname, old.host, **fields)
        if same_id:
            maas.machines[old.system_id] = maas.machines.pop(new.system_id)
            new.system_id = old.system_id
        return new


def assert_untouched(maas, stranger, status="Deployed"):
    assert maas.machines.get(stranger.system_id) is stranger
    assert (stranger.status, stranger.power, stranger.tags) == (status, "on", set())


@pytest.fixture
def web(maas, site):
    site.provision(WEB)
    return maas.machine("web")


def test_a_machine_with_copied_tags_is_not_ours(maas, site, web):
    copy = maas.add_vm("copy", HOST_2, tags=web.tags)

    assert [vm["id"] for vm in site.call("vm_info", name="web")["vms"]] == [web.system_id]
    assert "left alone" in site.delete("copy", "web")["warnings"][0]
    assert maas.vms == [copy]


def test_a_copy_does_not_stand_in_for_an_original_that_is_gone(maas, site, web):
    copy = succeed(maas, web, same_id=False, tags=web.tags)

    site.provision(WEB, fails="name_taken")
    site.delete("web")

    assert maas.vms == [copy]


@pytest.mark.parametrize("same_id", [False, True])
def test_a_new_machine_under_our_name_or_id_is_not_ours(maas, site, web, same_id):
    stranger = succeed(maas, web, same_id, status="Ready")

    site.provision(WEB, fails="name_taken")
    assert "left alone" in site.delete("web")["warnings"][0]

    assert_untouched(maas, stranger, "Ready")
    assert records(maas) == []


@pytest.mark.parametrize("lost", ["tag", "mac"])
def test_a_vm_stays_ours_without_its_tag_or_with_another_mac(maas, site, web, lost):
    if lost == "tag":
        web.tags.clear()
    else:
        web.id += 1000  # the lab makes its addresses from this

    site.delete("web")

    assert maas.vms == []


def test_a_record_from_before_macs_were_kept_counts_and_gains_one(maas, site):
    old = add_made(maas, "web", HOST_1)
    old.tags.clear()

    site.provision(entry("web", tags="new"))

    assert json.loads(maas.tags[f"berth-vm-{old.system_id}"].comment)["mac"] == old.mac(0)
    assert marks(maas, old)["tags"] == ["new"]


@pytest.mark.parametrize("same_id", [False, True])
def test_a_saved_plan_does_not_delete_a_successor(maas, site, web, same_id):
    plan = site.delete("web", check=True)["plan"]
    stranger = succeed(maas, web, same_id)

    result = call("vm", **site.connection, vms=["web"], state="absent", plan=plan)

    assert result.get("error", {}).get("code") == ("stale_plan" if same_id else None)
    assert_untouched(maas, stranger)


def at_the_first_step(maas, event):
    """Only a step reads a single node."""
    maas.faults.call("GET", "^(machines|nodes)/[^/]+/$", event)


@pytest.mark.parametrize(
    "job",
    [
        lambda site, **expected: site.delete("web", **expected),
        lambda site, **expected: site.provision(entry("web", tags="new"), **expected),
        lambda site, **expected: site.drain(HOST_1, allow="shutdown", **expected),
    ],
    ids=["delete", "mark", "stop"],
)
def test_a_machine_that_takes_over_the_id_between_the_plan_and_the_write_is_left_alone(maas, site, web, job):
    at_the_first_step(maas, lambda: succeed(maas, web))

    assert "is another machine's by now" in job(site, fails="vm_changed")["msg"]
    assert_untouched(maas, maas.machine("web"))


def test_a_machine_that_takes_over_the_id_during_the_boot_is_not_deployed(maas, site):
    maas.faults.call("PUT", "berth-lease", lambda: succeed(maas, maas.machine("web"), status="Ready"))

    site.provision(WEB, fails="vm_changed")

    assert_untouched(maas, maas.machine("web"), "Ready")


@pytest.mark.parametrize(("path", "skip"), [("^tags/$", 1), ("op=compose", 0)], ids=["intent", "compose"])
def test_a_twin_that_appears_between_the_plan_and_the_compose_is_not_adopted(maas, site, path, skip):
    maas.faults.call("POST", path, lambda: maas.add_vm("web", HOST_1, status="Ready"), skip=skip)

    site.provision(WEB, fails="name_taken")

    assert_untouched(maas, maas.machine("web"), "Ready")
    assert (records(maas), sent(maas, "allocate")) == ([], [])
