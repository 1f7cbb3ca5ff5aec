"""What users of other tools have met on AWS."""

from datetime import timedelta

from integration.aws.shared import ANY_HOST, WHOLE, A, B, actions, billed, entry, offer, pool, sent, where


def test_an_instance_that_must_change_host_is_moved_and_never_rebuilt(aws, site):
    source, target = aws.add_host().id, aws.add_host().id
    web = aws.add_instance("web", source, "m5.large")
    address = web.private_ip

    site.drain(source, allow="restart,replace", vms=[entry("web")], policy=ANY_HOST)

    assert (where(aws), list(aws.all_instances), web.private_ip) == ([("web", target, "running")], [web.id], address)


def test_insufficient_host_capacity_is_not_retried_and_leads_to_the_next_offer_or_a_clear_failure(aws, site):
    aws.faults.no_capacity(zone=A)

    failure = site.provision(entry("web"), host_offers=[offer()], fails="no_capacity")
    site.provision(entry("web"), host_offers=[offer(price=1), offer("other", zones=[B], price=2)])

    assert f"no host of m5 was to be had in {A}: ec2:AllocateHosts: InsufficientHostCapacity" in failure["msg"]
    assert [order["AvailabilityZone"] for order in sent(aws, "AllocateHosts")] == [A, A, B]
    assert aws.instance("web").zone == B


def test_a_mac_host_that_is_being_scrubbed_is_reported_or_waited_for_and_no_second_is_bought(aws, site):
    aws.scrub_seconds = 3600
    image = aws.add_image("macos", architecture="arm64_mac")
    mac, offers = {"instance_type": "mac2.metal"}, [offer("mac", instance_type="mac2.metal")]
    [host] = pool(site, **mac)["host_ids"]
    site.provision(entry("old", **mac, image=image))
    site.delete("old")

    assert [one["state"] for one in pool(site, **mac)["hosts"]] == ["pending"]
    site.provision(entry("new", **mac, image=image), host_offers=offers, wait_timeout=1, fails="timeout")
    aws.faults.call("DescribeHosts", aws.settle, skip=4)
    result = site.provision(entry("new", **mac, image=image), host_offers=offers)

    assert (actions(result), where(aws), list(aws.hosts)) == (
        ["await_host", "create"],
        [("new", host, "running")],
        [host],
    )


def test_an_instance_that_is_stopped_and_started_returns_to_its_host(aws, site):
    first, second = pool(site, count=2, auto_placement=True)["host_ids"]
    ec2 = aws.client("ec2", site.connection["endpoint_url"])

    def bounced():
        for change in (ec2.stop_instances, ec2.start_instances):
            change(InstanceIds=[aws.instance("web").id])
            aws.settle()
        return aws.instance("web").host, aws.instance("web").affinity

    site.provision(entry("web"))
    assert bounced() == (first, "host")
    site.drain(first, allow="restart")
    assert bounced() == (second, "host")


def test_a_launch_just_after_a_terminate_waits_for_the_slot_and_buys_no_host(aws, site):
    pool(site)
    site.provision(entry("old", WHOLE))
    aws.state_seconds = 3600
    site.delete("old", wait_timeout=1, fails="timeout")
    aws.state_seconds = 0
    aws.faults.call("DescribeHosts", aws.settle, skip=4)

    assert actions(site.provision(entry("new", WHOLE), host_offers=[offer()])) == ["create"]


def test_a_launch_that_finds_the_slot_still_taken_is_retried_until_the_deadline(aws, site, clock):
    [host] = pool(site)["host_ids"]
    aws.faults.error("RunInstances", "InsufficientCapacityOnHost", times=2)

    site.provision(entry("web"))
    assert (where(aws), len(sent(aws, "RunInstances"))) == ([("web", host, "running")], 3)
    aws.faults.error("RunInstances", "InsufficientCapacityOnHost", times=None)
    assert "InsufficientCapacityOnHost" in site.provision(entry("db"), wait_timeout=1, fails="api_error")["msg"]


def test_a_refused_release_says_whether_the_host_is_occupied_or_under_24_hours_old(aws, site):
    [busy] = pool(site, "busy")["host_ids"]
    [mac] = pool(site, "mac", instance_type="mac2.metal")["host_ids"]
    aws.faults.call("ReleaseHosts", lambda: aws.add_instance("intruder", busy, "m5.large"))

    occupied, young = (
        site.call("dedicated_host", name=name, state="absent", fails="release_refused") for name in ("busy", "mac")
    )

    assert "InvalidHost.Occupied" in occupied["msg"]
    assert f"release it after {aws.hosts[mac].allocated_at + timedelta(hours=24):%Y-%m-%d %H:%M:%S} UTC" in young["msg"]


def test_a_vm_that_is_deleted_and_created_again_launches_under_a_new_token(aws, site):
    [host] = pool(site)["host_ids"]
    site.provision(entry("web"))
    site.delete("web")

    site.provision(entry("web"))

    first, second = (one["ClientToken"] for one in sent(aws, "RunInstances"))
    assert (where(aws), first != second) == ([("web", host, "running")], True)


def test_a_rerun_finds_a_host_that_another_tool_has_tagged(aws, site):
    [host] = pool(site, tags={"team": "a"})["host_ids"]
    aws.hosts[host].tags.update({"scanner": "seen", "Name": "renamed"})

    result = pool(site, tags={"team": "a"})

    assert (result["changed"], result["host_ids"], billed(aws)) == (False, [host], [host])
    assert aws.hosts[host].tags["scanner"] == "seen"
