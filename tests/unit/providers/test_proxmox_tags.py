import random
import re
from dataclasses import replace

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.formats.shared_keys import read_rules
from ansible_collections.berth.placement.plugins.module_utils._engine.model import Marks, Rules, Size
from ansible_collections.berth.placement.plugins.module_utils._providers.proxmox import tags
from ansible_collections.berth.placement.plugins.module_utils._providers.proxmox.marks import (
    Stored,
    stored_in,
    with_marks,
)

UUID = "CF9F2953-d05d-4ea9-8890-33db7890ca37"

# Format 1, letter for letter. Clusters out there hold these, so they must always read the same.
STORED = (
    "berth.affinity.a;berth.allow.restart;berth.anti_affinity.+44b.web+2e1;berth.control_plane.prod;berth.home.pve1;"
    "berth.home_allow.restart;berth.host_tags.ssd;berth.image.debian-12.5;berth.move.auto;berth.name.cp-1.example.org;"
    "berth.not_hosts.pve9;berth.not_with.101;berth.only_hosts.pve1.pve2;berth.pool.main;berth.spread_groups.s;"
    "berth.stopped_for.pve2;berth.tags.env+2eprod;berth.v1.103.cf9f2953d05d;berth.zone.z+c3+bcrich;env.prod"
)
MARKS = Marks(
    name="cp-1.example.org",
    image="debian-12.5",
    tags=frozenset({"env.prod"}),
    home="pve1",
    home_allow=frozenset({"restart"}),
    stopped_for="pve2",
    rules=Rules(
        zone="zürich",
        pool="main",
        host_tags=frozenset({"ssd"}),
        only_hosts=frozenset({"pve1", "pve2"}),
        not_hosts=frozenset({"pve9"}),
        anti_affinity=frozenset({"Db", "web.1"}),
        not_with=frozenset({"101"}),
        affinity=frozenset({"a"}),
        spread_groups=frozenset({"s"}),
        control_plane="prod",
        move="auto",
        allow=frozenset({"restart"}),
    ),
)


def test_format_1():
    assert with_marks(frozenset(), Marks(), MARKS, "103", UUID) == STORED
    assert stored_in(tags.split(STORED), "103") == Stored(MARKS, "cf9f2953d05d")


def test_marks_written_for_another_id_count_for_nothing():
    assert stored_in(tags.split(STORED), "104") == Stored(Marks())


def test_a_damaged_mark_keeps_the_name_and_the_other_rules_and_is_reported():
    stored = stored_in(tags.split(STORED.replace("move.auto", "move.sometimes")), "103")

    assert stored.marks == Marks(name="cp-1.example.org", rules=replace(MARKS.rules, move=None))
    assert "'sometimes' is not accepted" in stored.problem


def test_clearing_marks_leaves_other_peoples_tags_as_they_wrote_them():
    assert with_marks(tags.split(STORED + ";Theirs"), MARKS, Marks(), "103", UUID) == "Theirs"


def test_any_name_makes_a_valid_tag_and_survives_lower_casing():
    chance = random.Random(1)
    for _ in range(500):
        one, other = ("x" + "".join(chance.choices("aZ9._+-%;, =/:é漢", k=6)) + "x" for _ in range(2))
        marks = Marks(name=one, rules=Rules(zone=other, affinity=frozenset({one, other})))

        written = with_marks(frozenset(), Marks(), marks, "100", UUID)

        assert all(re.fullmatch(r"[a-z0-9_][a-z0-9_+.-]*", tag) for tag in written.split(";"))
        assert stored_in(tags.split(written), "100").marks == marks


SIZED = (
    "berth.autoscale.on_load-0.9_memory-0.75_shrink;berth.bounds.cpu-0.25-8_memory-1536m-16g;berth.memory_slot.512m;"
    "berth.name.web;berth.resizing_to.cpu-4_memory-8g;berth.v1.103.cf9f2953d05d"
)


def test_sizes_in_format_1():
    rules = {
        "bounds": {"min": {"cpu": "250m", "memory": 1536}, "max": {"cpu": 8, "memory": "16GiB"}},
        "memory_slot": 512,
        "autoscale": {"load_target": 0.9, "memory_target": 0.75, "shrink": True},
    }
    marks = Marks(name="web", rules=read_rules(rules, "vm"), resizing_to=Size(4000, 8192))

    assert with_marks(frozenset(), Marks(), marks, "103", UUID) == SIZED
    assert stored_in(tags.split(SIZED), "103") == Stored(marks, "cf9f2953d05d")


def test_any_sizes_come_back_exactly():
    chance = random.Random(2)
    shares = (None, 0.1, "0.05", 1 / 3, "0." + "7" * 30, "1e-40", "9" * 15 + "." + "3" * 30 + "e-20")
    for _ in range(500):
        slot = chance.choice((1, 128, 1024, 3072))
        cpus, slots = sorted(chance.sample(range(50, 512_001), 2)), sorted(chance.sample(range(1, 99), 2))
        low, high = ({"cpu": f"{cpu}m", "memory": count * slot} for cpu, count in zip(cpus, slots, strict=True))
        wish = {"load_target": chance.choice((*shares, 1, 1.5)), "memory_target": chance.choice(shares)}
        wish |= {key: chance.choice((None, True, False)) for key in ("enabled", "shrink")}
        rules = read_rules({"bounds": {"min": low, "max": high}, "memory_slot": slot, "autoscale": wish}, "vm")
        marks = Marks(rules=rules, resizing_to=rules.bounds.max)

        written = with_marks(frozenset(), Marks(), marks, "100", UUID)

        assert all(re.fullmatch(r"[a-z0-9_][a-z0-9_+.-]*", tag) for tag in written.split(";"))
        assert stored_in(tags.split(written), "100").marks == marks


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("cpu-0.25-8", "cpu-9-8", "berth.bounds.min.cpu: 9 cores is above the max"),
        ("cpu-0.25-8", "cpu-8", "expected a value such as cpu-1-8_memory-2g-16g"),
        ("berth.memory_slot.512m;", "", "berth.bounds.min.memory: '1536m' is not accepted; expected a multiple"),
        ("slot.512m", "slot.0", "berth.memory_slot: '0' is not accepted"),
        ("slot.512m", "slot", "berth.memory_slot: '' is not accepted"),
        ("load-0.9", "load-2", "berth.autoscale.load_target: '2' is not accepted"),
        ("autoscale.on", "autoscale.maybe", "berth.autoscale: 'maybe_"),
        ("berth.name", "berth.autoscale.off;berth.name", "berth.autoscale: there are 2 such tags"),
        ("cpu-4_", "cpu-four_", "berth.resizing_to.cpu: 'four' is not accepted"),
    ],
)
def test_a_bad_size_is_reported_with_its_path(old, new, problem):
    stored = stored_in(tags.split(SIZED.replace(old, new)), "103")

    assert stored.marks == Marks(name="web")
    assert problem in stored.problem
