"""The roles, the report and the inventory on the simulated LXD, with VMs that move live."""

import pytest

import lab.lxd
from ansible_collections.berth.placement.plugins.plugin_utils._inventory.members import read_members
from lab.lxd.cluster import Lxd
from support import modules
from support.roles import Player

AUTO = {"vm_overrides": [{"name": "*", "move": "auto"}]}


@pytest.fixture
def lxd():
    lxd = Lxd()
    for number in range(1, 5):
        lxd.add_host(f"m{number}", zone=f"rack{number % 2}")
        for letter in "ab":
            lxd.add_vm(f"{letter}{number}", f"m{number}", 4, 2048, stateful=True)
    return lxd


@pytest.fixture
def player(lxd, tmp_path, clock):
    with lab.lxd.Server(lxd) as server:
        yield Player(tmp_path, {"provider": "lxd", "api_url": server.url})


@pytest.mark.parametrize("hooked", [False, True], ids=["whole", "with hooks"])
def test_a_rolling_run_reboots_each_member_while_it_is_empty(player, lxd, clock, hooked):
    before = lxd.where()

    def reboot(call):
        clock.skip(60)
        lxd.reboot(call["host"])

    hooks = player.hooks(*["before_move", "after_move"] * hooked, maintenance_tasks=reboot)
    run = player.run("rolling_maintenance", berth_expect_reboot=True, berth_max_hosts=2, **hooks)

    assert (len(run.facts["berth_rolling_result"]["waves"]), run.lines[-1], lxd.where()) == (4, "All is done.", before)
    assert [one.name for one in lxd.instances.values() if one.outages] == []


@pytest.mark.parametrize("hooked", [False, True], ids=["whole", "with hooks"])
def test_a_rebalance_makes_the_moves_that_it_showed_though_the_load_has_passed(player, lxd, hooked):
    def calm_down():
        lxd.instance("a1").load = lxd.instance("b1").load = 0

    lxd.instance("a1").load = lxd.instance("b1").load = 3.9
    lxd.faults.call("GET", r"/instances/[ab]1\?", calm_down)  # once the load has been measured

    run = player.run("rebalance", berth_policy=AUTO, **(player.hooks("after_move") if hooked else {}))

    assert lxd.where()["a1"] != lxd.where()["b1"]
    assert run.facts["berth_rebalance_result"]["basis"]["cpu"] == "measured"


def test_the_status_and_the_report_show_a_drain(player, lxd, tmp_path):
    site, page = modules.Site(player.connection), tmp_path / "page.html"

    site.call("site_report", dest=str(page), hosts=["m1"])
    site.drain("m1", reason="new disks")

    assert ("Drain of m1" in page.read_text(), "<svg" in page.read_text()) == (True, True)
    summary = site.call("site_status")["summary"]
    assert [word for word in ("new disks", "a1", "b1") if word not in summary] == []


def test_the_inventory_has_members_with_their_zones_and_no_request_for_an_instance(player, lxd):
    call = modules.Call(
        dict.fromkeys(modules.options.COMMON) | player.connection | {"api_url": [player.connection["api_url"]]},
        True,
        {},
    )

    members = {one["name"]: one for one in read_members(call, inspect=False)}

    assert (members["m2"]["zone"], members["a2"]["host"], members["a2"]["id"]) == ("rack0", "m2", "default/a2")
    assert [one.path for one in lxd.requests if "/instances/" in one.path] == []
