from integration.aws.shared import HALF, billed, ec2_writes, entry, offer, pool, where

from support.modules import moves


def test_a_pack_needs_restarts_and_names_a_bought_host_until_it_is_released(aws, site):
    site.provision(*(entry(name, HALF, move="auto") for name in "abcd"), host_offers=[offer()])
    site.delete(*{host: name for name, host, _ in where(aws)}.values())
    writes = len(ec2_writes(aws))

    assert "`allow: [restart]`" in site.call("rebalance", goal="pack")["warnings"][0]
    assert len(ec2_writes(aws)) == writes

    result = site.call("rebalance", goal="pack", allow="restart")
    ((target, mode),) = moves(result).values()
    assert (mode, {(host, state) for _, host, state in where(aws)}) == ("restart", {(target, "running")})
    assert (result["before"]["slots"]["highest"], result["after"]["slots"]["highest"]) == (50, 100)

    again = site.call("rebalance", goal="pack", allow="restart")
    assert (again["changed"], again["emptied"]) == (False, result["emptied"])
    site.call("dedicated_host", host_ids=again["emptied"], state="absent")
    assert billed(aws) == [target]


def test_a_balance_spreads_instances_of_several_sizes_and_then_rests(aws, site):
    pool(site, count=2)
    site.provision(entry("large", "m5.8xlarge", move="auto"), entry("small", "m5.4xlarge", count=2, move="auto"))

    result = site.call("rebalance", allow="restart")

    assert list(moves(result)) == ["large"]
    assert [result[when]["hosts_in_use"] for when in ("before", "after")] == [1, 2]
    assert not site.call("rebalance", allow="restart")["changed"]
