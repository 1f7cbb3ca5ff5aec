"""The options and facts about hosts that are paid for: how they are read, merged, exported and reported."""

from itertools import permutations

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError, InputError, combine
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import read_fleet, write_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.offers import read_offers
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.requests import read_requests
from support.fleets import guest, instance, m5, paid, shape, site, through_json


def fault(read, *arguments):
    with pytest.raises(InputError) as caught:
        read(*arguments)
    return str(caught.value)


@pytest.mark.parametrize(
    ("offer", "text"),
    [
        ("m5", "[0]: 'm5' is not accepted; expected a dictionary"),
        (m5(name=None), "[0].name: missing"),
        ({"name": "o", "cpu": 4}, "[0]: needs `instance_type`, or `instance_family`, or both `cpu` and `memory`"),
        (m5(cpu=4, memory="8G"), "[0]: needs `instance_type`"),
        (m5(instance_type="m5.large"), "[0].instance_family: a host is for one `instance_type` or for a family"),
        (m5(instance_family="m5.large"), "[0].instance_family: 'm5.large' is not accepted; expected a family"),
        (m5(instance_family=None, instance_type="m5"), "[0].instance_type: 'm5' is not accepted; expected a type"),
        (m5(zones=[]), "[0].zones: missing"),
        (m5(max=None), "[0].max: missing"),
        (m5(max=-1), "[0].max: -1 is not accepted"),
        (m5(price=-1), "[0].price: -1 is not accepted"),
        (m5(price="$3"), "[0].price: '$3' is not accepted; expected a bare number"),
        (m5(pool="p"), "[0].pool: a host that is added for VMs is in no pool"),
        (m5(zone="x"), "[0].zone: unknown key; did you mean 'zones'?"),
        (shape("o", 16, cpu=0), "[0].cpu: 0 is not accepted"),
    ],
)
def test_faults_in_an_offer(offer, text):
    assert fault(read_offers, [offer]).startswith(f"host_offers{text}")


def test_offers_have_different_names():
    assert "the name 'm5' is already used by host_offers[0]" in fault(read_offers, [m5(), m5()])


def test_a_max_or_a_price_of_zero_is_not_taken_for_none():
    (offer,) = read_offers([m5(max=0, price=0)])
    assert (offer.max, offer.price) == (0, 0)


@pytest.mark.parametrize(
    ("value", "text"), [("mine", ": 'mine' is not accepted"), ({"tag": "a"}, ".tag: unknown key; did you mean 'tags'?")]
)
def test_faults_in_own_host(value, text):
    assert fault(read_requests, [instance("v", own_host=value)], {}).startswith(f"vms[0].own_host{text}")


@pytest.mark.parametrize(("value", "tags"), [(False, None), ("no", None), (True, set()), ({}, set())])
def test_own_host_is_a_switch_or_a_dictionary(value, tags):
    assert read_requests([instance("v", own_host=value)], {})[0].own_host == tags


def test_the_later_tag_wins_and_the_vms_role_stays_with_the_vm():
    tags = {"b": "vm", "c": "vm", "role": "db", "Name": "v", "example.org/role": "node"}
    entry = instance("v", tags=tags, own_host={"tags": {"c": "host"}})
    (request,) = read_requests([entry], {}, run_tags=frozenset({"a=run", "b=run", "c=run", "role=run"}))
    assert request.own_host == {"a=run", "b=vm", "c=host", "role=run"}
    assert request.tags == {"a=run", "b=vm", "c=vm", "role=db", "Name=v", "example.org/role=node"}


def test_every_fact_survives_an_export():
    names = dict.fromkeys(("pool", "offer", "kept_for", "planned_as", "token", "bought_for", "tags"), "n")
    hardware = {"instance_type": "m5.large", "sockets": 2, "cores": 48, "slots": {}, "all_slots": True}
    flags = dict.fromkeys(("pending", "failed", "off_limits", "slots_unknown"), True)
    facts = {"label": "l", "former_vms": ["z"], "settings": {"on": True, "off": False}}
    hosts = [paid("a", purchase=names, hardware=hardware, **flags, **facts), paid("b", slots={}, purchase={})]
    mobility = {"kind": "restart", "erases": True, "caveats": ["its address changes, unless it is fixed"]}
    vms = [guest("x", "a", mobility=mobility, marks={"own_host": True}), guest("y", "b", zones=[])]
    fleet = read_fleet(site(hosts, vms, elastic=True, released=["c"]))
    assert (fleet.released, fleet.hosts["a"].former_vms, fleet.vms["y"].zones) == ({"c"}, {"z"}, set())
    assert read_fleet(through_json(write_fleet(fleet))) == fleet


def test_a_fleet_file_holds_no_planned_host():
    host = paid("new:m5-1", purchase={"planned_as": "new:m5-1"})
    assert fault(read_fleet, site([host])).startswith("fleet.hosts[0].purchase.planned_as: ")


def test_failures_are_combined_in_one_order_and_each_is_told_once():
    full, late = BerthError("no_capacity", "none left"), BerthError("timeout", "too slow")
    failures = [("c", full), ("b", late), ("a", BerthError("no_capacity", "none left")), ("c", full)]
    combined = {(error.code, str(error)) for error in map(combine, permutations(failures))}
    assert combined == {("no_capacity", "a; c failed: none left\nb failed: too slow")}
    assert combine([]) is None
