"""What `berth_delete` means."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import InputError
from ansible_collections.berth.placement.plugins.plugin_utils._roles.deletions import deletions

ENTRIES = [{"name": "web", "count": 2, "cpu": 1, "user_data": "a secret"}, {"name": "scratch"}, {"id": "77"}]
WEB, SCRATCH = {"name": "web", "count": 2}, {"name": "scratch"}


def site(*names, strangers=()):
    marks = {name: {"name": name} for name in names} | {name: {} for name in strangers}
    return [{"name": name, "id": str(id), "marks": marks[name]} for id, name in enumerate(marks, 100)]


@pytest.mark.parametrize(
    ("wanted", "vms"),
    [
        ("scratch", [SCRATCH]),
        ("web", [WEB]),
        ("web-2", [{"name": "web-2"}]),
        (" web-2, web,\nscratch,scratch", [WEB, SCRATCH]),
        ('["scratch"]', [SCRATCH]),
        (77, [{"id": "77"}]),
        ("all", [WEB, SCRATCH, {"id": "77"}]),
        (["all"], [WEB, SCRATCH, {"id": "77"}]),
        ("[{id: 105}, {name: old, count: 3}]", [{"name": "old", "count": 3}, {"id": "105"}]),
        ({"name": "all"}, [{"name": "all"}]),
        ([], []),
    ],
)
def test_only_what_is_named_is_deleted_and_the_site_need_not_be_read(wanted, vms):
    assert deletions(wanted, ENTRIES) == {"vms": vms, "unlisted": [], "absent": []}


@pytest.mark.parametrize("nothing", ["", " ", None])
def test_without_a_name_the_entries_are_listed(nothing):
    with pytest.raises(InputError) as refusal:
        deletions(nothing, ENTRIES)

    assert str(refusal.value).splitlines()[1:] == ["  web: web-1, web-2", "  scratch", "  id 77", "Nothing was deleted"]


@pytest.mark.parametrize(
    ("wanted", "entries", "said"),
    [
        ("all", [], "there is none"),
        ("all,web", ENTRIES, "must stand alone"),
        ("all", [*ENTRIES, {"name": "all", "count": 2}], "no entry may have that name"),
        (True, ENTRIES, r"berth_delete\[0\]: True is not accepted"),
        ([{"name": "web", "cuont": 2}], [], r"berth_delete\[0\]\.cuont: unknown key"),
        ("web", [{"name": "web", "cuont": 2}], r"berth_vms\[0\]\.cuont: unknown key"),
    ],
)
def test_what_could_mean_more_than_was_meant_is_refused(wanted, entries, said):
    with pytest.raises(InputError, match=said):
        deletions(wanted, entries)


def test_a_vm_that_no_entry_has_is_found_on_the_site_by_name_or_id():
    assert deletions("web-3,101", ENTRIES)["unlisted"] == ["web-3", "101"]
    assert deletions("web-3,101", ENTRIES, site("web-3", "old"))["vms"] == [
        {"name": "web-3"},
        {"name": "old", "id": "101"},
    ]


@pytest.mark.parametrize("wanted", ["firewall", "100"])
def test_a_strangers_vm_needs_an_entry_with_its_id(wanted):
    with pytest.raises(InputError, match=r"Berth did not make .* \[\{id: '100'\}\]"):
        deletions(wanted, ENTRIES, site(strangers=["firewall"]))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("scrach", "scratch"),
        ("Scratch", "scratch"),
        ("wbe", "web"),
        ("webs", "web"),
        ("web_1", "web-1"),
        ("sql", "sql-1"),
        ("old-dtabase", "old-database"),
        ("scratch,database", "old-database"),
        ("scratch,sql-9", "sql-1"),
    ],
)
def test_a_name_that_matches_nothing_is_refused_with_the_nearest(typed, meant):
    with pytest.raises(InputError, match=f"did you mean '{meant}'"):
        deletions(typed, ENTRIES, site("scratch", "sql-1", "old-database"))


@pytest.mark.parametrize("wanted", ["sql-2", "web-3", "node-b", "typed", "scratch,typed", "prod-web"])
def test_a_rerun_passes(wanted):
    others = ["sql-1", "web-1", "node-a", "prod-db"]
    assert deletions(wanted, ENTRIES, site(*others, *wanted.split(",")))["absent"] == []

    assert deletions(wanted, ENTRIES, site(*others))["absent"] == wanted.split(",")[-1:]
