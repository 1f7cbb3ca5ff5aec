"""Resizing by instance type."""

import json

import pytest
from integration.aws.shared import (
    ANY_HOST,
    BOUNDS,
    HALF,
    WHOLE,
    actions,
    billed,
    die_before,
    ec2_writes,
    entry,
    intents,
    offer,
    scaling,
    sent,
)

from support.modules import Site, blockers


@pytest.fixture
def mixed(aws):
    return aws.add_host(instance_family="m5").id


@pytest.fixture
def small(aws):
    return aws.add_host(instance_type="m5.large").id


@pytest.fixture
def large(aws):
    return aws.add_host(instance_type="m5.xlarge").id


def scale(site, fails=None, **options):
    return site.call("vm_autoscale", fails=fails, **scaling(**options))


def state(aws, name="web"):
    aws.settle()
    return aws.instance(name).host, aws.instance(name).instance_type, aws.instance(name).state


def test_growth_in_place_is_stop_change_start_and_a_second_run_changes_nothing(aws, site, mixed):
    aws.add_instance("web", mixed, "m5.large")

    preview = scale(site, check=True)
    assert aws.writes == []
    result = scale(site)

    assert ec2_writes(aws) == ["StopInstances", "ModifyInstanceAttribute", "StartInstances"]
    assert (state(aws), intents(aws)) == ((mixed, "m5.xlarge", "running"), [])
    assert (result["sizes"], result["plan"]) == ({"web": {"cpu": 4, "memory": 16384}}, preview["plan"])
    assert scale(site)["changed"] is False


def test_a_smaller_type_needs_no_free_slot_even_where_aws_leaves_its_row_out(aws, site, mixed):
    aws.add_instance("web", mixed, WHOLE)

    scale(site, metrics={"web": {"load": 30, "memory_used": "100GiB"}})

    assert state(aws) == (mixed, HALF, "running")


def test_a_smaller_type_that_the_host_is_known_not_to_run_is_not_tried(aws, site):
    aws.add_host(instance_family="c5", zone="us-east-1b")
    web = aws.add_instance("web", aws.add_host(instance_family="c5"), "c5.18xlarge")

    result = scale(site, metrics={"web": {"load": 33, "memory_used": "10GiB"}})

    assert (result["recommendations"]["web"]["instance_type"], web.stops) == ("c5.12xlarge", 0)


def test_an_instance_that_outgrows_its_host_is_stopped_once_and_starts_on_another(aws, site, small, large):
    web = aws.add_instance("web", small, "m5.large")

    assert blockers(scale(site, rules={"move": "maintenance"})) == {"web": "no_room"}
    [step] = scale(site)["plan"]["steps"]

    assert (step["from"], step["to"], state(aws), web.stops) == (small, large, (large, "m5.xlarge", "running"), 1)
    assert scale(site)["changed"] is False


def test_a_host_is_bought_for_it_and_the_one_that_it_leaves_empty_is_released(aws, site):
    offers = [offer("small", instance_type="m5.large"), offer("large", instance_type="m5.xlarge")]
    site.provision(entry("web"), host_offers=offers)

    result = scale(site, host_offers=offers)

    assert (actions(result), [host.name for host in aws.billed]) == (["add_host", "resize", "release_host"], ["large"])
    assert state(aws) == (*billed(aws), "m5.xlarge", "running")


def test_without_consent_there_is_only_a_recommendation(aws, site, mixed):
    aws.add_instance("web", mixed, "m5.large")

    result = scale(site, allow=[])

    assert (blockers(result), aws.writes) == ({"web": "needs_restart"}, [])
    assert result["recommendations"]["web"]["instance_type"] == "m5.xlarge"


def test_a_stopped_instance_needs_no_consent_and_stays_stopped(aws, site, small, large):
    aws.add_instance("web", small, "m5.large", state="stopped")

    scale(site, allow=[])

    assert state(aws) == (large, "m5.xlarge", "stopped")


def test_wiping_instance_storage_needs_both_consents(aws, site):
    web = aws.add_instance("web", aws.add_host(instance_family="m5d"), "m5d.large")

    assert ("erase_local_disks" in scale(site)["warnings"][0], web.stops) == (True, 0)
    scale(site, allow="restart,erase_local_disks")
    assert state(aws)[1:] == ("m5d.xlarge", "running")


def test_what_must_not_be_stopped_or_cannot_change_is_left_alone(aws, site, mixed):
    aws.add_instance("protected", mixed, "m5.large", stop_protected=True)
    aws.add_instance("ephemeral", mixed, "m5.large", root="instance-store")
    aws.add_instance("sleeper", mixed, "m5.large").record.hibernation_options = {"Configured": True}
    aws.add_instance("metal", aws.add_host(instance_type="m5.metal"), "m5.metal")

    result = scale(site, metrics={one.name: {"load": 3} for one in aws.instances})

    reasons = {"protected": "protected", "ephemeral": "instance_store", "sleeper": "cannot_resize"}
    assert (blockers(result), aws.writes) == ({**reasons, "metal": "cannot_resize"}, [])


def test_control_plane_members_are_resized_one_at_a_time_with_one_lookup_of_their_family(aws, site, mixed):
    members = [aws.add_instance(f"cp-{number}", mixed, "m5.large") for number in (1, 2, 3)]
    up = []
    aws.faults.call("StopInstances", lambda: up.append(sum(one.state == "running" for one in members)), times=None)

    scale(site, rules={"control_plane": "prod"}, metrics={one.name: {"load": 3} for one in members})

    assert (up, {one.instance_type for one in members}) == ([3, 3, 3], {"m5.xlarge"})
    assert sum("Filters" in one for one in sent(aws, "DescribeInstanceTypes")) == 1


def test_bounds_are_kept_in_the_marks_and_hold_and_the_new_type_is_no_drift(aws, site, mixed):
    web = entry("web", bounds={**BOUNDS, "max": {"cpu": 8, "memory": "32GiB"}}, autoscale=True)
    site.provision(web, policy=ANY_HOST)

    scale(site, policy=ANY_HOST, metrics={"web": {"load": 50}})

    assert state(aws) == (mixed, "m5.2xlarge", "running")
    again = site.provision(web, policy=ANY_HOST)
    assert (again["changed"], again["drift"]) == (False, [])


def test_an_export_has_the_familys_virtual_types_and_plans_as_the_site_does(aws, site, mixed, small, tmp_path):
    aws.add_instance("web", small, "m5.large")
    aws.add_instance("db", mixed, HALF)
    metrics = {"web": {"load": 3}, "db": {"load": 10, "memory_used": "20GiB"}}
    text = json.dumps(site.call("fleet_info", policy=scaling()["policy"])["fleet"])
    (tmp_path / "fleet.json").write_text(text)
    exported = Site({"provider": "file", "fleet_file": str(tmp_path / "fleet.json")})

    live, from_file = (scale(one, metrics=metrics, check=True) for one in (site, exported))

    assert (actions(live), from_file["plan"]) == (["resize"] * 2, live["plan"])
    assert (WHOLE in text, "metal" in text) == (True, False)


@pytest.mark.parametrize(
    "failure", ["start refused", "falls back", "ModifyInstanceAttribute", "ModifyInstancePlacement"]
)
def test_a_resize_that_fails_goes_back_to_the_old_type_and_host(aws, site, small, large, failure):
    aws.add_instance("web", small, "m5.large")
    if refused := failure.startswith("Modify"):
        aws.faults.error(failure, "Unsupported", times=None)
    else:
        aws.faults.fail_start(host=large, late=failure == "falls back")

    message = scale(site, fails="api_error" if refused else "task_failed")["msg"]

    assert (state(aws), intents(aws)) == ((small, "m5.large", "running"), [])
    assert refused or f"is running on {small} as m5.large again" in message


def test_an_instance_is_not_stopped_if_the_room_for_its_new_type_has_gone(aws, site, mixed):
    web = aws.add_instance("web", mixed, HALF)
    aws.faults.call("PutParameter", lambda: aws.add_instance("intruder", mixed, HALF), skip=1)
    aws.hosts[mixed].slots = {HALF: 4, "m5.16xlarge": 2}
    aws.add_instance("neighbour", mixed, HALF)

    message = scale(site, metrics={"web": {"load": 50}}, vms="web", fails="task_failed")["msg"]

    assert ("so it was not stopped" in message, web.stops, intents(aws)) == (True, 0, [])


@pytest.mark.parametrize("moment", ["ModifyInstancePlacement", "StartInstances"])
@pytest.mark.parametrize("fate", ["full", "released", "does not start it"])
def test_an_instance_that_a_dead_run_retyped_goes_back_if_its_target_is_lost(aws, site, small, large, moment, fate):
    aws.add_instance("web", small, "m5.large")
    die_before(moment, aws, site, "vm_autoscale", **scaling())
    if fate == "full":
        aws.hosts[large].slots = {"m5.xlarge": 0}
    elif fate == "released":
        aws.hosts[large].state = "released"
    else:
        aws.faults.fail_start(host=large, times=None)

    scale(site, allow=[], fails="task_failed" if (fate, moment[0]) == ("does not start it", "M") else None)

    assert (state(aws), intents(aws)) == ((small, "m5.large", "running"), [])


def test_room_cannot_be_reserved_on_a_host_with_slots_and_a_warning_says_so(aws, site):
    aws.add_host(instance_family="m5")

    [warning] = site.call("fleet_info", policy={"reserve_for": "max"})["warnings"]

    assert warning.startswith("policy.reserve_for: on a host with slots")


def test_an_instance_is_not_shrunk_to_a_type_that_its_host_has_vcpus_for_and_no_slot(aws, site, mixed):
    aws.hosts[mixed].slots = {"m5.2xlarge": 12, "m5.4xlarge": 6}
    web = aws.add_instance("web", mixed, "m5.4xlarge")

    scale(site, metrics={"web": {"load": 0.1, "memory_used": "1GiB"}})

    assert (state(aws), web.stops) == ((mixed, "m5.2xlarge", "running"), 1)
