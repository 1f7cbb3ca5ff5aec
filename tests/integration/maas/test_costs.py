"""How many requests a job makes, and how many machines MAAS lists for it. docs/maas.md quotes these figures."""

import threading

import pytest
from integration.maas.helpers import HOST_1, add_made, add_member, counting, entry, quick_site, sent

from lab.maas import Maas


def site_of(hosts):
    """Two VMs a host, and a control plane of three. Five hosts are in the zone `few`."""
    maas = Maas("3.7", stage_seconds=0.001)
    for number in range(1, hosts + 1):
        host = maas.add_host(f"lxd-host-{number}", zone="few" if number <= 5 else "many").name
        add_made(maas, f"web-{number}", host)
        maas.add_vm(f"legacy-{number}", host)
    for number in (1, 2, 3):
        add_member(maas, f"cp-{number}", f"lxd-host-{number}")
    return maas


def test_requests_do_not_grow_with_the_site_and_only_needed_machines_are_listed(serve):
    for hosts in (10, 500):
        maas = site_of(hosts)
        site, costs = serve(maas), {}
        jobs = {
            "select": ("vm_host_select", {"vms": [entry("new", count=3)]}),
            "select in a zone": ("vm_host_select", {"vms": [entry("new", zone="few")]}),
            "select a member": ("vm_host_select", {"vms": [entry("cp-4", control_plane="prod")]}),
            "provision again": ("vm", {"vms": [entry("web-7")]}),
            "look up": ("vm_info", {"name": "legacy-7"}),
            "plan a drain": ("host_maintenance", {"hosts": "lxd-host-7", "state": "drained", "allow": "shutdown"}),
            "export": ("fleet_info", {}),
        }
        for job, (module, options) in jobs.items():
            with counting(maas) as costs[job]:
                site.call(module, check=job == "plan a drain", **options)

        assert costs == {
            "select": [7, hosts],
            "select in a zone": [7, 5],
            "select a member": [8, hosts + 3],
            "provision again": [8, 2],
            "look up": [7, 2],
            "plan a drain": [8, 3],
            "export": [7, 3 * hosts + 3],
        }
        assert maas.writes == []


def test_a_list_of_ids_too_long_for_one_request_is_split(serve):
    maas = Maas("3.7")
    for number in range(900):
        maas.add_host(f"host-{number}")

    assert serve(maas).select(entry("web"))["host"] == "host-0"
    assert [request.machines_listed for request in maas.requests if "id" in request.params] == [701, 199]


def polls_after(maas, op):
    last = maas.requests.index(sent(maas, op)[-1])
    return [request for request in maas.requests[last:] if request.path == "machines/"]


@pytest.mark.parametrize("job", ["boot", "power"])
def test_one_request_polls_a_whole_batch(serve, job, clock):
    maas, size = quick_site(), 6
    site, op = serve(maas), {"boot": "deploy", "power": "power_off"}[job]
    gate = maas.faults.hold_stage({"boot": "deploying", "power": "power"}[job], times=None)
    whole = threading.Semaphore(3)

    def release_after_three_whole_polls():
        """No VM ends before then, which also shows that they are waited for side by side."""
        last = maas.requests[-1]
        if len(sent(maas, op)) == size and len(last.params.get("id", ())) == size and not whole.acquire(False):
            gate.release()

    maas.faults.call("GET", "^machines/", release_after_three_whole_polls, times=None)
    if job == "boot":
        site.provision(entry("web", count=size), wait_timeout=30)
    else:
        for number in range(size):
            maas.add_vm(f"web-{number}", HOST_1)
        with clock.stopped():
            site.drain(HOST_1, allow="shutdown", concurrency=size, wait_timeout=30)

    sizes = [request.machines_listed for request in polls_after(maas, op)]
    assert sizes[sizes.index(size) :][:4] == [size] * 4
