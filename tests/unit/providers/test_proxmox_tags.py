import random
import re

from ansible_collections.berth.placement.plugins.module_utils._engine.model import Marks, Rules
from ansible_collections.berth.placement.plugins.module_utils._providers.proxmox import tags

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
    assert tags.write(frozenset(), Marks(), MARKS, "103", UUID) == STORED
    assert tags.read(tags.split(STORED), "103") == tags.Stored(MARKS, "cf9f2953d05d")


def test_marks_written_for_another_id_count_for_nothing():
    assert tags.read(tags.split(STORED), "104") == tags.Stored(Marks())


def test_a_damaged_mark_keeps_the_name_and_reports_the_rest():
    stored = tags.read(tags.split(STORED.replace("move.auto", "move.sometimes")), "103")

    assert stored.marks == Marks(name="cp-1.example.org")
    assert "'sometimes' is not accepted" in stored.problem


def test_clearing_marks_leaves_other_peoples_tags_as_they_wrote_them():
    assert tags.write(tags.split(STORED + ";Theirs"), MARKS, Marks(), "103", UUID) == "Theirs"


def test_any_name_makes_a_valid_tag_and_survives_lower_casing():
    chance = random.Random(1)
    for _ in range(500):
        one, other = ("x" + "".join(chance.choices("aZ9._+-%;, =/:é漢", k=6)) + "x" for _ in range(2))
        marks = Marks(name=one, rules=Rules(zone=other, affinity=frozenset({one, other})))

        written = tags.write(frozenset(), Marks(), marks, "100", UUID)

        assert all(re.fullmatch(r"[a-z0-9_][a-z0-9_+.-]*", tag) for tag in written.split(";"))
        assert tags.read(tags.split(written), "100").marks == marks
