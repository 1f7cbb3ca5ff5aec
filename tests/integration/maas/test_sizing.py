"""MAAS cannot resize, but its VMs keep their bounds, hold room for them, and get recommendations."""

from integration.maas.helpers import HOST_1, HOST_2, add_made, entry, marks

from support.modules import blockers

BOUNDS = {"min": {"cpu": 1, "memory": 2048}, "max": {"cpu": 12, "memory": 16384}}
SIZING = {"bounds": BOUNDS, "memory_slot": 2048, "autoscale": {"enabled": True, "load_target": 0.5, "shrink": True}}


def exported(site):
    return {vm["name"]: vm for vm in site.call("fleet_info")["fleet"]["vms"]}


def test_bounds_and_targets_are_kept_in_the_marks_and_read_back(maas, site):
    site.provision(entry("web", **SIZING))

    assert marks(maas, maas.machine("web"))["rules"] == SIZING
    assert {key: exported(site)["web"][key] for key in SIZING} == SIZING
    assert not site.provision(entry("web", **SIZING))["changed"]


def test_an_export_says_that_a_vm_cannot_be_resized(maas, site):
    add_made(maas, "web", HOST_1, {"rules": SIZING})

    sizing = exported(site)["web"]["sizing"]

    assert (sizing["fixed"]["reason"], sizing["whole_cores"]) == ("cannot_resize", True)


def test_room_is_kept_for_the_upper_bound_of_a_vm_that_the_job_does_not_name(maas, site):
    add_made(maas, "web", HOST_1, {"rules": SIZING})
    new = entry("db", cpu=6, only_hosts=HOST_1)

    assert site.select(new)["host"] == HOST_1
    site.provision(new, policy={"reserve_for": "max"}, fails="no_fit")


def test_room_is_kept_for_the_upper_bounds_of_a_batch(site):
    batch = entry("web", count=2, bounds=BOUNDS)

    placed = {
        basis: site.select(batch, policy={"strategy": "pack", "reserve_for": basis})["placements"]
        for basis in ("size", "max")
    }

    assert {basis: len(set(hosts.values())) for basis, hosts in placed.items()} == {"size": 1, "max": 2}


def test_bad_bounds_in_one_vms_marks_are_a_warning_and_stop_no_other(maas, site):
    add_made(maas, "bad", HOST_2, {"rules": {"bounds": {"min": BOUNDS["max"], "max": BOUNDS["min"]}}})

    result = site.provision(entry("web", **SIZING), policy={"reserve_for": "max"})

    (warning,) = result["warnings"]
    assert warning.startswith("the marks of bad cannot be read")
    assert "bounds.min.cpu" in warning
    assert maas.machine("web").status == "Deployed"


def test_a_size_is_recommended_from_metrics_and_nothing_is_written(maas, site):
    add_made(maas, "web", HOST_1, {"rules": SIZING})
    metrics = {"web": {"load": 2.2, "memory_used": "4GiB"}}

    result = site.call("vm_autoscale", metrics=metrics, allow="restart")

    assert (result["changed"], maas.writes, blockers(result)) == (False, [], {"web": "cannot_resize"})
    assert result["recommendations"] == {"web": {"cpu": 5, "memory": 6144}}
    assert result["sizes"] == {"web": {"cpu": 2, "memory": 4096}}
    assert "MAAS cannot resize a VM; to give it that size, delete it and provision it again" in result["summary"]


def test_without_metrics_nothing_is_recommended_and_the_way_to_give_them_is_named(maas, site):
    add_made(maas, "web", HOST_1, {"rules": SIZING})

    result = site.call("vm_autoscale")

    assert (result["recommendations"], maas.writes) == ({}, [])
    assert result["warnings"] == ["nothing is known of the use of web; `metrics` can supply it"]


def test_bad_marks_on_one_vm_do_not_cost_another_its_recommendation(maas, site):
    add_made(maas, "bad", HOST_2, {"rules": SIZING | {"memory_slot": 5000}})
    add_made(maas, "web", HOST_1, {"rules": SIZING})

    result = site.call("vm_autoscale", metrics={name: {"load": 3, "memory_used": 1024} for name in ("bad", "web")})

    assert list(result["recommendations"]) == ["web"]
    assert result["warnings"][0].startswith("the marks of bad cannot be read")
