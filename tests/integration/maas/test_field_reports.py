"""Failures that users of similar tools reported, each with the right outcome."""

import pytest
from integration.maas.helpers import HOST_1, PROD, add_made, counting, entry, litter, quick_site, sent


def test_a_host_that_reports_no_cores_is_skipped_with_that_reason(maas, site):
    maas.add_host("a-new-host", cores=0, memory=0, zone="az4")

    assert site.select(entry("web"), policy={"strategy": "pack"})["host"] == HOST_1
    assert "reports 0 cores" in site.select(entry("web", zone="az4"), fails="no_fit")["msg"]


def test_changing_one_tag_costs_the_same_among_230_machines_as_among_4(serve):
    costs = []
    for others in (0, 226):
        maas = quick_site()
        web = add_made(maas, "web", HOST_1)
        for number in range(others):
            maas.add_vm(f"other-{number}", f"lxd-host-{number % 3 + 1}")
        with counting(maas) as cost:
            serve(maas).call("cp_tag", cluster="prod", vms="web")
        assert web.tags >= PROD
        costs.append(cost)

    assert costs == [[36, 9]] * 2


@pytest.mark.parametrize("op", ["compose", "allocate", "deploy", "power_off", "power_on", "delete"])
def test_a_write_that_times_out_but_took_effect_is_found_by_reading_and_not_repeated(maas, site, op):
    method, pattern = ("DELETE", "machines/") if op == "delete" else ("POST", f"op={op}")
    maas.faults.reply(method, pattern, 504, "Gateway Timeout", after_effect=True)

    site.provision(entry("web"))
    site.drain(HOST_1, allow="shutdown")
    site.restore(HOST_1)
    site.delete("web")

    deletions = [request for request in maas.writes if request.method == "DELETE" and "machines/" in request.path]
    assert [request.status for request in (deletions if op == "delete" else sent(maas, op))] == [504]
    assert (maas.vms, maas.orphans, litter(maas)) == ([], [], [])


def test_after_a_500_from_deploy_the_state_is_read_and_deploy_is_tried_again(maas, site):
    maas.faults.reply("POST", "op=deploy", 500)

    site.provision(entry("web"))

    first, second = (index for index, request in enumerate(maas.requests) if request.op == "deploy")
    assert [(request.method, request.machines_listed) for request in maas.requests[first + 1 : second]] == [("GET", 1)]
    assert maas.machine("web").status == "Deployed"


def test_an_operation_without_parameters_is_sent_with_no_body(maas, site):
    add_made(maas, "web", HOST_1, status="Failed deployment")

    site.provision({"name": "web", "cpu": 2, "memory": "4GiB"})

    assert [(request.body, request.status) for op in ("release", "deploy") for request in sent(maas, op)] == [
        (b"", 200)
    ] * 2


def test_deleting_what_is_not_there_changes_nothing(maas, site):
    result = site.delete("web", {"id": "abc234"}, entry("cp", count=3))

    assert (result["changed"], maas.writes) == (False, [])
