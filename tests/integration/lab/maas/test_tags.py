"""Tags, and how far they can serve as locks."""

from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.mark.parametrize(
    ("name", "status"),
    [("a_B-1", 200), ("x" * 256, 200), ("POD-console-logging", 200), ("x" * 257, 400), ("a.b", 400), ("", 400)],
)
def test_names(api, name, status):
    assert api.post("tags/", name=name).status == status


def test_one_racer_creates_and_one_renames(api):
    with ThreadPoolExecutor(8) as pool:
        created = list(pool.map(lambda _: api.post("tags/", name="lease-0"), range(8)))
        renamed = list(pool.map(lambda _: api.put("tags/lease-0/", name="lease-1").status, range(8)))
    assert [answer.body for answer in created if answer.status != 200] == [
        {"name": ["Tag with this Name already exists."]}
    ] * 7
    assert sorted(renamed) == [200] + [404] * 7


def test_renaming_keeps_the_comment_and_the_members(maas, api):
    api.post("tags/", name="old", comment=" held \n")
    vm = maas.add_vm("web-1", "lxd-host-1", tags=["old"])
    assert (api.put("tags/old/", name="new").body["comment"], vm.tags) == ("held", {"new"})
    assert (api.delete("tags/new/").status, vm.tags) == (204, set())


def test_update_nodes_counts_matches_and_takes_controllers(maas, api):
    rack = maas.add_host("rack", node="controller").node.system_id
    assert api.post("tags/web/?op=update_nodes", add=rack).status == 404
    maas.add_tag("web")
    for _ in range(2):
        assert api.post("tags/web/?op=update_nodes", add=[rack, "nobody"]).body == {"added": 1, "removed": 0}
    assert [len(api.get("tags/web/", op=op).body) for op in ("nodes", "machines")] == [1, 0]


def test_only_an_admin_writes(maas, guest):
    maas.add_tag("web")
    answers = [
        guest.post("tags/", name="x"),
        guest.put("tags/web/", comment="x"),
        guest.delete("tags/web/"),
        guest.post("tags/web/?op=update_nodes"),
    ]
    assert ({answer.status for answer in answers}, guest.get("tags/web/").status) == ({403}, 200)
