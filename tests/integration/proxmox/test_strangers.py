"""A guest that only looks like Berth's is never changed."""

from functools import partial

import pytest
from integration.proxmox.jobs import JOBS, run, undisturbed

from support.modules import entry
from support.soak import sample


@pytest.fixture
def version():
    return 9


def swap(cluster, vmid=100):
    """Puts another guest under the id, with the same name, tags and place."""
    with cluster.lock:
        old = cluster.guests[vmid]
        cluster.remove_guest(vmid)
        return cluster.add_vm(vmid, old.name, old.node, running=old.running, tags=";".join(old.tags))


def facts(guest):
    return guest.node, guest.running, guest.stops, dict(guest.config)


SWAPPED = ("provision", "deprovision", "drain-live", "drain-restart", "drain-shutdown", "restore-restart")


@pytest.mark.soak
@pytest.mark.parametrize("name", SWAPPED)
def test_a_new_guest_under_the_id_is_left_alone_after_any_task(serve, name):
    """The first swap comes between the plan and the first write, and the others as each task is seen to end."""
    tasks = {one.path for one in undisturbed(name, serve)[0] if "UPID" in one.path}
    moments = [path.split(":")[5] for path in sorted(tasks) if "qmdestroy" not in path]
    for moment in sample([*([] if name == "provision" else ["plan"]), *moments], 1, seed=name):
        cluster, site = JOBS[name].staged(serve)
        swapped = []

        def meddle(cluster=cluster, swapped=swapped):
            cluster.settle()
            stranger = swap(cluster)
            swapped.extend([stranger, facts(stranger)])

        if moment == "plan":  # the first look at the guest's state follows the plan that is made under the lease
            arm = partial(cluster.faults.call, "GET", "/100/status/current", meddle)
            cluster.faults.call("POST", "/pools", arm)
        else:
            cluster.faults.call("GET", f":{moment}:.*/status", meddle)

        result = run(site, JOBS[name].task)

        cluster.settle()
        assert (moment, cluster.guests.get(100), facts(swapped[0])) == (moment, *swapped)
        assert result.get("error", {}).get("code") in (None, "vm_changed", "not_drained"), result["msg"]


def test_a_delete_succeeds_although_the_id_is_taken_again_at_once(cluster, site):
    site.provision(entry("web"))
    cluster.faults.call("GET", ":qmdestroy:", lambda: (cluster.settle(), cluster.add_vm(100, "theirs", "pve2")))

    site.delete(entry("web"))

    assert cluster.guests[100].name == "theirs"


@pytest.mark.parametrize("name", ["restore-live", "restore-shutdown"])
def test_a_restore_neither_moves_nor_starts_a_clone_or_a_successor(serve, name):
    cluster, site = JOBS[name].staged(serve)
    strangers = [cluster.clone_by_hand(100, 150, "vm"), swap(cluster)]
    before = [facts(guest) for guest in strangers]

    site.restore("pve1")

    assert [facts(guest) for guest in strangers] == before


def test_a_drain_gives_a_clone_marks_of_its_own_and_not_the_originals_name(cluster, site):
    site.provision(entry("web", only_hosts="pve1,pve2"))
    clone = cluster.clone_by_hand(100, 150, "web")
    cluster.move_by_hand(150, "pve3")

    site.drain("pve3")
    site.restore("pve3")
    site.delete(entry("web"))

    assert (list(cluster.guests), clone.node, clone.tags) == ([9000, 150], "pve3", set())


def test_only_an_id_deletes_a_guest_that_berth_did_not_mark(cluster, site):
    site.provision(entry("web"))
    cluster.clone_by_hand(100, 150, "web")
    swap(cluster)
    cluster.add_container(200, "dns", "pve1")

    assert not site.delete({"name": "dns"})["changed"]
    site.delete({"name": "web"}, fails="ambiguous_name")
    site.delete({"id": "150"})
    assert not site.delete({"name": "web"})["changed"]
    assert set(cluster.guests) == {100, 200, 9000}
