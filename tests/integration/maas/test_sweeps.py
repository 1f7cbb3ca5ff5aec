"""Every job, cut off after each of its writes or robbed of each reply, and then run again."""

import json
from itertools import count

import pytest
from integration.maas.helpers import (
    CORDON_TAGS,
    HOST_1,
    HOST_2,
    PROD,
    add_made,
    add_member,
    entry,
    litter,
    marks,
    quick_site,
    records,
    states,
)

from ansible_collections.berth.placement.plugins.module_utils._providers.maas import power
from support.modules import call

pytestmark = pytest.mark.sweep

DB = entry("db", control_plane="prod")
WRITES = ("POST", "PUT", "DELETE")


def cut_off(maas, _method):
    """From now on no write has any effect, which is all that MAAS sees of a run's death."""
    for method in WRITES:
        maas.faults.reply(method, "", text="the run is dead", times=None)


def lose_reply(maas, method):
    maas.faults.drop(method, "", after_effect=True)


def bury(maas):
    """Lets writes through again, and spares the next run the minute that it would watch the dead lease for."""
    maas.faults.answers.clear()
    maas.settle()
    for name, tag in maas.tags.items():
        if name.startswith("berth-lease-"):
            tag.comment = json.dumps({**json.loads(tag.comment), "lifetime": 0})


def strike(maas, mishap, write):
    """Orders the mishap for one write. The list that it returns is empty until that has come."""
    seen, struck = count(), []

    def before(method):
        if next(seen) == write:
            struck.append(mishap(maas, method))

    for method in WRITES:
        maas.faults.call(method, "", lambda method=method: before(method), times=None)
    return struck


@pytest.fixture
def mishaps(request, serve, servers, monkeypatch):
    """Yields a new site for each write of a job, as the mishap at that write has left it."""
    if request.param is cut_off:
        monkeypatch.setattr(power, "_WAIT_AFTER_UNCLEAR", 0)

    def each(prepare, module, **options):
        for write in count():
            maas = quick_site()
            site = serve(maas)
            prepare(maas, site)
            struck = strike(maas, request.param, write)
            result = call(module, **site.connection, concurrency=1, **options)
            if not struck:
                assert ("failed" not in result, write >= 4) == (True, True)
                return
            assert request.param is cut_off or "failed" not in result, result["msg"]
            bury(maas)
            yield maas, site
            servers.close()  # each one has a clock that ticks

    return each


# A run that only loses a reply gets to its end, so there is nothing half done to go back from.
AGAIN_OR_BACK = pytest.mark.parametrize(
    ("mishaps", "again"), [(cut_off, True), (lose_reply, True), (cut_off, False)], indirect=["mishaps"]
)
EITHER = pytest.mark.parametrize("mishaps", [cut_off, lose_reply], indirect=True)


def nothing(maas, site):
    pass


@EITHER
def test_provisioning_is_finished_by_a_rerun(mishaps):
    for maas, site in mishaps(nothing, "vm", vms=[DB]):
        site.provision(DB)

        assert (states(maas), maas.orphans, litter(maas)) == ([("db", HOST_1, "Deployed", "on")], [], [])
        assert maas.machine("db").tags >= {*PROD, *records(maas)}


@pytest.mark.parametrize("mishaps", [cut_off], indirect=True)
def test_provisioning_is_undone_by_deprovisioning(mishaps):
    for maas, site in mishaps(nothing, "vm", vms=[entry("db")]):
        site.delete("db")

        assert (maas.vms, maas.orphans, records(maas)) == ([], [], [])


@EITHER
def test_deprovisioning_is_finished_by_a_rerun(mishaps):
    def prepare(maas, site):
        add_member(maas, "db", HOST_1)
        add_made(maas, "web", HOST_2, hostname="web-r1a2b")

    for maas, site in mishaps(prepare, "vm", vms=["db", "web"], state="absent"):
        site.delete("db", "web")

        assert (maas.vms, maas.orphans, records(maas)) == ([], [], [])


@AGAIN_OR_BACK
def test_a_cordon_is_finished_or_lifted_whole(mishaps, again):
    for maas, site in mishaps(nothing, "host_maintenance", hosts=HOST_1, state="cordoned"):
        if again:
            assert [one["owner"] for one in site.cordon(HOST_1)["hosts"][0]["cordons"]] == ["manual"]
            assert maas.hosts[HOST_1].node.tags == CORDON_TAGS
        site.restore(HOST_1)

        assert (maas.hosts[HOST_1].node.tags, records(maas)) == (set(), [])


def with_guests(maas, site):
    for tag in CORDON_TAGS:  # making them is part of the cordon's sweep
        maas.add_tag(tag)
    maas.add_vm("on", HOST_1)
    maas.add_vm("off", HOST_1, power="off")


AS_BEFORE = ([("off", HOST_1, "Deployed", "off"), ("on", HOST_1, "Deployed", "on")], set(), [])


@AGAIN_OR_BACK
def test_a_shutdown_leaves_no_vm_off_for_good(mishaps, again):
    for maas, site in mishaps(with_guests, "host_maintenance", hosts=HOST_1, state="drained", allow="shutdown"):
        if again:
            site.drain(HOST_1, allow="shutdown")
            assert maas.machine("on").power == "off"
        site.restore(HOST_1)

        assert (states(maas), maas.hosts[HOST_1].node.tags, records(maas)) == AS_BEFORE


@EITHER
def test_a_restore_is_finished_by_a_rerun(mishaps):
    def prepare(maas, site):
        with_guests(maas, site)
        site.drain(HOST_1, allow="shutdown")

    for maas, site in mishaps(prepare, "host_maintenance", hosts=HOST_1, state="in_service"):
        site.restore(HOST_1)

        assert (states(maas), maas.hosts[HOST_1].node.tags, records(maas)) == AS_BEFORE


@EITHER
def test_a_replacement_always_leaves_a_vm_up_and_is_finished_by_a_rerun(mishaps):
    drain = {"hosts": HOST_1, "state": "drained", "allow": "replace", "vms": [DB]}
    up_at_each_deletion = []

    def prepare(maas, site):
        add_member(maas, "db", HOST_1)
        for tag in CORDON_TAGS:
            maas.add_tag(tag)

        def look():
            up_at_each_deletion.append([vm.status for vm in maas.vms])

        maas.faults.call("DELETE", "machines/", look, times=None)

    for maas, site in mishaps(prepare, "host_maintenance", **drain):
        assert "Deployed" in [vm.status for vm in maas.vms]
        site.call("host_maintenance", **drain)

        (new,) = maas.vms
        assert (new.host, new.status, maas.orphans, litter(maas)) == (HOST_2, "Deployed", [], [])
        assert (marks(maas, new)["name"], "awaits" in marks(maas, new)) == ("db", False)
        assert new.tags >= PROD
    assert {tuple(statuses) for statuses in up_at_each_deletion} == {("Deployed", "Deployed")}
