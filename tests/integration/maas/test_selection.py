"""Which host a new VM gets, and why the others are refused."""

import pytest
from integration.maas.helpers import HOST_1, HOST_2, HOST_3, MAINTENANCE, NO_SCHEDULE, PROD, entry, marks

from lab.maas import Maas


def verdict(site, host, vm=None, **options):
    result = site.select(vm or entry("web"), explain=True, all_or_nothing=False, **options)
    return result["verdicts"]["web"][host]


def test_zone_pool_and_the_vm_hosts_own_tags_narrow_the_choice(maas, site):
    maas.add_host("small", memory=8192, zone="az2", pool="edge", tags=["ssd", "gpu"])
    maas.hosts[HOST_1].node.tags |= {"ssd", "gpu"}

    assert site.select(entry("web", zone="az2"))["host"] == HOST_2
    assert site.select(entry("web", pool="edge"))["host"] == "small"
    assert site.select(entry("web", host_tags="ssd,gpu"))["host"] == "small"
    assert "did you mean 'gpu'?" in site.select(entry("web", host_tags="ssd,tpu"), fails="invalid_input")["msg"]


def test_ranking_is_spread_then_room_then_managed_then_name(serve):
    maas = Maas("3.7")
    for name in ("a", "lxd-host-b", "LXD-host-c", "roomy", "roomiest"):
        maas.add_host(name, memory={"roomy": 200_000, "roomiest": 300_000}.get(name, 100_000))
    maas.add_vm("cp-0", "roomiest", tags=PROD)

    placed = serve(maas).select(entry("cp", count=4, control_plane="prod"))["placements"]

    assert list(placed.values()) == ["roomy", "LXD-host-c", "lxd-host-b", "a"]


def test_a_failure_to_list_the_members_fails_the_selection(maas, site):
    maas.add_vm("cp-0", HOST_1, tags=PROD)
    # The first listing looks for the new name, and the second for the members.
    maas.faults.reply("GET", "^machines/", skip=1, times=None)

    site.select(entry("cp-1", control_plane="prod"), fails="unreachable")

    assert maas.requests[-1].params == {"tags": sorted(PROD)}


@pytest.mark.parametrize(
    ("host", "reason"),
    [
        ({"power": "off"}, "offline (its machine odd is powered off)"),
        ({"status": "Broken"}, "offline (its machine odd is Broken, not Deployed)"),
        ({"power": "error"}, "the power state of its machine odd is error"),
        ({"power": "unknown"}, "the power state of its machine odd is unknown"),
        ({"node": None}, "MAAS does not know the machine that it runs on"),
        ({"node": "controller"}, "fits"),
        ({"node": "controller", "power": "off"}, "offline"),
        ({"node": "controller", "machine_tags": [NO_SCHEDULE]}, "cordoned"),
        ({"machine_tags": [MAINTENANCE]}, "cordoned"),
        ({"machine_tags": [NO_SCHEDULE]}, "cordoned"),
        ({"cpu_ratio": 0}, "overcommit ratio of 0"),
        ({"storage": {}}, "no storage pool"),
        ({"tags": ["rack 1"]}, "its tag 'rack 1' is not one that a machine may have"),
        ({"type": "virsh"}, "fits"),
    ],
)
def test_what_a_host_must_be(maas, site, host, reason):
    maas.add_host("odd", **host)

    assert reason in verdict(site, "odd")


def test_room_follows_the_ratios_and_counts_stopped_vms(maas, site):
    maas.add_host("over", cores=8, memory=16384, cpu_ratio=2, memory_ratio=1.5)
    maas.add_vm("idle", "over", cores=10, memory=16384, power="off")

    assert verdict(site, "over", entry("web", cpu=7)) == "lacks cpu (6 cores free, 7 cores wanted)"
    assert verdict(site, "over", entry("web", memory="9GiB")) == "lacks memory (8 GiB free, 9 GiB wanted)"
    assert site.provision(entry("web", cpu=6, memory="8GiB", only_hosts="over"))["placements"] == {"web": "over"}


def test_no_ratio_lets_one_vm_be_larger_than_its_host(maas, site):
    maas.add_host("over", cores=8, cpu_ratio=10)

    assert verdict(site, "over", entry("web", cpu=9)).startswith("too small")


def test_a_policy_can_lower_a_ratio_and_is_told_that_it_cannot_raise_one(maas, site):
    maas.add_host("over", cores=8, cpu_ratio=2)
    maas.add_vm("busy", "over", cores=8)
    eight = entry("web", cpu=8, only_hosts="over")

    assert verdict(site, "over", policy={"cpu_overcommit": 1}).startswith("lacks cpu")
    result = site.select(eight, entry("db", only_hosts="over"), policy={"cpu_overcommit": 4}, all_or_nothing=False)
    assert len(result["placements"]) == 1
    assert "policy.cpu_overcommit: the provider enforces a lower ratio" in result["warnings"][0]


def test_only_the_pool_that_will_be_used_counts(maas, site):
    maas.add_host("pools", storage={"default": 20, "bulk": 2000})

    assert verdict(site, "pools", entry("web", disk=50, storage=None)).startswith("lacks disk space")
    assert verdict(site, HOST_1, entry("web", storage="bulk")).startswith("lacks the storage")
    site.provision(entry("web", disk=50, storage="bulk"))
    assert (maas.machine("web").host, maas.machine("web").disks) == ("pools", [(50 * 2**30, "bulk")])


def test_the_default_disk_needs_room_too(maas, site):
    maas.add_host("tight", storage={"default": 8})  # GB, which is less than 8 GiB

    assert verdict(site, "tight").endswith("8 GiB wanted)")


def test_a_network_needs_a_host_that_is_attached_to_it(maas, site):
    maas.add_subnet("198.51.100.0/24", name="storage", hosts=[HOST_3])
    below = maas.hosts[HOST_3].node
    below.nics.append(type(below.nics[0])("eth1", maas.subnets[1]))
    below.ip_addresses.append("198.51.100.3")

    result = site.provision(entry("web", network="storage", addresses="198.51.100.50/24"))

    assert (result["placements"], result["vms"][0]["addresses"]) == ({"web": HOST_3}, ["198.51.100.50"])
    assert result["drift"] == []


def test_the_rules_of_adopted_vms_bind_later_ones(maas, site):
    legacy = maas.add_vm("legacy", HOST_1, tags=["theirs"])

    site.call("vm", state="adopted", vms=[{"name": "legacy", "anti_affinity": "db", "tags": "ours"}])

    assert marks(maas, legacy) == {"name": "legacy", "rules": {"anti_affinity": ["db"]}, "tags": ["ours"]}
    assert legacy.tags >= {"theirs", "ours"}
    assert "holds legacy" in verdict(site, HOST_1, entry("web", anti_affinity="db"))


def test_real_room_ranks_before_room_that_only_a_ratio_gives(serve):
    maas = Maas("3.7")
    maas.add_host("small", memory=16384, memory_ratio=10)
    maas.add_vm("filler", "small", memory=12288)
    maas.add_host("large", memory=61440)

    assert serve(maas).select(entry("web", memory="8GiB"))["host"] == "large"
