"""Whatever Berth writes, it reads: for any name or tag that a provider can give."""

import json
import random
from functools import partial

import pytest
import yaml

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import InputError
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import read_fleet, write_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.marks import (
    read_marks,
    read_purchase,
    write_marks,
    write_purchase,
)
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.plans import read_plan
from ansible_collections.berth.placement.plugins.module_utils._engine.model import (
    Cordon,
    Fleet,
    Host,
    Image,
    Marks,
    Mobility,
    Obstacle,
    Rules,
    Storage,
    Vm,
)
from ansible_collections.berth.placement.plugins.module_utils._engine.model.offer import Purchase
from ansible_collections.berth.placement.plugins.module_utils._providers.common import records
from ansible_collections.berth.placement.plugins.module_utils._providers.common.intents import (
    CreateIntent,
    HostOrder,
    MoveIntent,
    intents_in,
)
from support.fleets import drain, governed, run, through_json
from support.modules import Site

PIECES = [
    *("web", "1", "no", "1.10", "null", "x" * 300, "********", "{{ x }}", "#", "a: b", "\\", '"', ",", "=", "%"),
    *(" ", "\t", "\n", "\x1b[2J", "\x00", "\x85", "\xa0", "\u3000", "\u200b", "\u202e", "\u2028", "\ufeff"),
    *("e\u0301", "\xe9", "\u212b", "\u0130", "\U0001f600"),
]
SEEDS = range(60)


def odd_fleet(seed):
    rng, seen = random.Random(seed), set()

    def name():
        while (text := "".join(rng.choices(PIECES, k=rng.randint(1, 4)))) in seen:
            pass
        seen.add(text)
        return text

    def names():
        return frozenset(name() for _ in range(rng.randint(0, 3)))

    a, b, disk, network = name(), name(), name(), name()
    hosts = [
        Host(one, name(), 16_000, 65_536, zone=name(), pool=name(), tags=names(), networks=names() | {network},
             purchase=Purchase(pool=name(), bought_for=names(), tags=names()), former_vms=names(),
             cordons=(Cordon(name(), name()),) if one == a else ())
        for one in (a, b)
    ]  # fmt: skip
    vms = [
        Vm(name(), name(), a, name(), name(), cpu=1000, memory=1024, disks={disk: 1024},
           namespace=name(), networks=frozenset({network}),
           tags=names(), marks=Marks(name(), name(), Rules(anti_affinity=names()), names(), home=name()),
           mobility=Mobility(kind, Obstacle("passthrough", "it has a device") if kind == "none" else None))
        for kind in ("live", "live", "none")
    ]  # fmt: skip
    storage, image = (
        Storage(disk, frozenset({a, b}), 9216, shared=True),
        Image(name(), name(), a, {disk: 1024}, disk, 1024),
    )
    return Fleet("site", {one.name: one for one in hosts}, {one.id: one for one in vms}, (storage,), (image,)), a


@pytest.mark.parametrize("seed", SEEDS)
def test_an_export_and_a_plan_are_read_back_exactly(seed):
    fleet, first = odd_fleet(seed)
    plan = run(fleet, drain(first)).plan
    assert read_fleet(through_json(write_fleet(fleet))) == fleet
    assert read_plan(through_json(plan.as_dict())) == plan
    assert (len(plan.steps), len(plan.blockers)) == (3, 1)


@pytest.mark.parametrize("seed", SEEDS)
def test_marks_and_records_are_read_back_exactly(seed):
    def stored(content):
        return records.decode(records.encode(content), "record")

    fleet, first = odd_fleet(seed)
    host = fleet.hosts[first]
    assert read_purchase(stored(write_purchase(host.purchase)), "tag") == host.purchase
    assert records.read_cordon(stored(records.cordon_record(first, host.cordons[0])), "") == (first, host.cordons[0])
    for vm in governed(fleet)[0].vms.values():
        assert read_marks(stored(write_marks(vm.marks)), "tag") == vm.marks
        for intent in (
            CreateIntent.of(vm, vm.id, first),
            MoveIntent.of(vm, first, "live"),
            HostOrder(offer=vm.name, kind="m5", zone=first),
        ):
            assert intents_in({intent.record_name: stored(intent.content)}) == [intent]


@pytest.mark.parametrize("seed", SEEDS[:20])
@pytest.mark.parametrize(
    "dump", [json.dumps, yaml.safe_dump, partial(json.dumps, ensure_ascii=False)], ids=["json", "yaml", "utf-8"]
)
def test_an_export_survives_a_file(seed, dump, tmp_path):
    export = write_fleet(governed(odd_fleet(seed)[0])[0])
    (file := tmp_path / "fleet.yml").write_text(dump(export), encoding="utf-8")
    assert Site({"provider": "file", "fleet_file": str(file)}).call("fleet_info")["fleet"] == export


def test_a_name_that_is_typed_into_an_export_is_still_checked():
    export = write_fleet(odd_fleet(0)[0])
    export["vms"][0]["name"] = "typed\u200bhere"
    with pytest.raises(InputError, match="zero width space"):
        read_fleet(export)
