"""What a policy makes of a host: the memory that is kept for the host itself, and licence boundaries."""

import random

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import InputError
from ansible_collections.berth.placement.plugins.module_utils._engine.fit import resources
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import write_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.policy import read_policy, write_policy
from ansible_collections.berth.placement.plugins.module_utils._engine.model import Vm
from ansible_collections.berth.placement.plugins.module_utils._engine.model.policy import Match, Policy, VmOverride
from support.fleets import blocked, drain, governed, host, paid, run, site, vm

USED = {"memory_basis": "used"}
RESERVES = [
    ({}, {}, 44),
    ({}, {"reserved_memory": " Auto "}, 44),
    ({}, {"reserved_memory": "4G"}, 52),
    ({}, {"reserved_memory": 0}, 56),
    ({}, {"host_overrides": {"name": "a", "reserved_memory": 0}}, 56),
    ({}, {"reserved_memory": "4G", "host_overrides": {"name": "a", "reserved_memory": "auto"}}, 44),
    ({"own_memory": None}, {}, 56),
    ({"reserved_memory": "2G"}, {}, 54),
    ({"reserved_memory": "2G"}, {"reserved_memory": "4G"}, 52),
    # Its VM uses 6 GiB, so the host has taken 14, 12, 1 and none of its 12.
    ({"memory_used": "20G"}, USED, 44),
    ({"memory_used": "18G"}, USED, 46),
    ({"memory_used": "7G"}, USED, 46),
    ({"memory_used": "5G"}, USED, 47),
    ({"memory_used": "20G"}, USED | {"reserved_memory": "12G"}, 32),
    ({}, USED, 44),
]


def with_own_needs(**keys):
    return site([host("a", **{"own_memory": "12G", **keys})], [vm("v", "a", 8, memory_used="6G")])


@pytest.mark.parametrize(("keys", "policy", "free"), RESERVES)
def test_a_host_keeps_what_it_needs_unless_a_figure_is_given(keys, policy, free):
    assert resources.room(*governed(with_own_needs(**keys), **policy))["memory", "a"] == free * 1024


@pytest.mark.parametrize(("keys", "policy", "free"), RESERVES)
def test_the_reserve_is_the_same_however_often_the_policy_is_applied(keys, policy, free):
    fleet, read = governed(with_own_needs(**keys), **policy)
    assert read.apply(fleet) == fleet
    assert resources.room(*governed(write_fleet(fleet), **write_policy(read)))["memory", "a"] == free * 1024


def test_a_drain_leaves_ceph_its_memory():
    hosts = [host(name, 128, own_memory="20G") for name in "abc"]
    fleet = site(hosts, [vm(f"v{number}", "abc"[number % 3], 32) for number in range(8)])
    assert blocked(run(fleet, drain("a")))
    assert not blocked(run(fleet, drain("a"), reserved_memory=0))


def test_a_reserve_that_is_no_size_is_told_of_auto():
    with pytest.raises(InputError, match="`auto`, a size"):
        read_policy({"reserved_memory": "automatic"})


def licensed(elastic=True):
    hosts = [paid("a", tags=["licence=sql"], boundaries=["pool p"]), paid("b", tags=["licence=windows"]), paid("c")]
    return site(hosts, elastic=elastic)


OVERRIDES = [
    {"name": "*", "zone": "x"},
    {"tag": "Licence=SQL"},
    {"tag": "licence=sql", "managed": True},
    {"name": "*", "tag": "licence=windows"},
    {"name": "[bc]"},
]


def test_each_override_that_picks_hosts_out_draws_a_boundary():
    fleet, policy = governed(licensed(), host_overrides=OVERRIDES)
    assert {name: sorted(one.boundaries) for name, one in fleet.hosts.items()} == {
        "a": ["pool p", "the override for tag licence=sql"],
        "b": ["the override for name * and tag licence=windows", "the override for name [bc]"],
        "c": ["the override for name [bc]"],
    }
    assert policy.apply(fleet) == fleet


def test_overrides_draw_no_boundary_where_hosts_are_not_paid_for():
    fleet, _ = governed(licensed(elastic=False), host_overrides=OVERRIDES)
    assert [sorted(one.boundaries) for one in fleet.hosts.values()] == [["pool p"], [], []]


@pytest.mark.parametrize("seed", range(20))
def test_the_overrides_that_are_looked_up_are_those_that_cover_the_vm(seed):
    rng = random.Random(seed)

    def word(letters):
        return "".join(rng.choices(letters, k=rng.randint(1, 4)))

    matches = [
        Match(rng.choice([None, word("ab*?"), word("ab[]!")]), rng.choice([None, word("xX")])) for _ in range(40)
    ]
    policy = Policy(vm_overrides=tuple(map(VmOverride, matches)))
    for one in (Vm("1", word("ab["), tags=frozenset({word("xX"), word("xX")})) for _ in range(40)):
        assert policy.overrides_of(one) == [place for place, match in enumerate(matches) if match.covers(one)]
