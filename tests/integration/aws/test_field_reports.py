"""What users of other tools have met on AWS."""

from integration.aws.shared import A, B, actions, billed, entry, offer, pool, sent, where


def test_insufficient_host_capacity_is_not_retried_and_leads_to_the_next_offer_or_a_clear_failure(aws, site):
    aws.faults.no_capacity(zone=A)

    failure = site.provision(entry("web"), host_offers=[offer()], fails="no_capacity")
    site.provision(entry("web"), host_offers=[offer(price=1), offer("other", zones=[B], price=2)])

    assert f"no host of m5 was to be had in {A}: ec2:AllocateHosts: InsufficientHostCapacity" in failure["msg"]
    assert [order["AvailabilityZone"] for order in sent(aws, "AllocateHosts")] == [A, A, B]
    assert aws.instance("web").zone == B


def test_a_mac_host_that_is_being_scrubbed_is_reported_or_waited_for_and_no_second_is_bought(aws, site):
    aws.scrub_seconds = 3600
    mac, offers = {"instance_type": "mac2.metal"}, [offer("mac", instance_type="mac2.metal")]
    [host] = pool(site, **mac)["host_ids"]
    site.provision(entry("old", **mac))
    site.delete("old")

    assert [one["state"] for one in pool(site, **mac)["hosts"]] == ["pending"]
    site.provision(entry("new", **mac), host_offers=offers, wait_timeout=1, fails="timeout")
    aws.faults.call("DescribeHosts", aws.settle, skip=4)
    result = site.provision(entry("new", **mac), host_offers=offers)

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


def test_a_rerun_finds_a_host_that_another_tool_has_tagged(aws, site):
    [host] = pool(site, tags={"team": "a"})["host_ids"]
    aws.hosts[host].tags.update({"scanner": "seen", "Name": "renamed"})

    result = pool(site, tags={"team": "a"})

    assert (result["changed"], result["host_ids"], billed(aws)) == (False, [host], [host])
    assert aws.hosts[host].tags["scanner"] == "seen"
