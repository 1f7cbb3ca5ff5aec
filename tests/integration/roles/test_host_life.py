"""The roles `cordon`, `adopt` and `forget`, and the status that they and the others leave."""

import shlex

import pytest

from support.modules import Site, findings

DB = {"name": "db", "count": 2, "cpu": 4, "memory": "8GiB", "image": "debian-12", "anti_affinity": ["db"]}


@pytest.fixture
def modules(player):
    return Site(player.connection)


def status(modules):
    found = modules.call("site_status")["status"]
    return {section: [item["message"] for item in items] for section, items in found.items() if items}


def rules(modules):
    vms = modules.call("fleet_info")["fleet"]["vms"]
    return {vm["name"]: vm["marks"].get("rules", {}) for vm in vms if "name" in vm["marks"]}


def test_a_cordon_moves_nothing_and_shows_until_it_is_lifted(player, modules, site):
    given = {"berth_hosts": "pve1", "berth_owner": "storage"}
    plan = player.run("cordon", check=True, **given).stats["berth_plan"]
    assert (site.writes, "Every host is in service" in modules.call("site_status")["summary"]) == ([], True)

    runs = [player.run("cordon", berth_reason="a bad disk", berth_plan=plan, **given) for _ in range(2)]

    assert ([run.changed for run in runs], site.migrations) == ([1, 0], [])
    assert status(modules) == {"cordons": ["pve1 is cordoned by 'storage' (a bad disk), and runs 3 VMs"]}
    player.run("restore", **given)
    assert status(modules) == {}


def test_the_status_of_a_host_that_is_down_for_maintenance(modules, site):
    modules.drain("pve1", owner="rolling", allow="restart,shutdown")
    modules.call("site_health", owner="rolling", noout=True)
    site.set_online("pve1", False)
    writes = len(site.writes)

    found = status(modules)

    assert [line.split()[0] for line in found.pop("away")] == ["app-1", "dns-1"]
    assert found == {
        "offline": ["pve1 is offline, with 1 VM"],
        "cordons": ["pve1 is cordoned for a drain by 'rolling'"],
        "noout": ["noout is set, for 'rolling'"],
        "stopped": ["gpu-1 is stopped until pve1 is restored"],
    }
    assert len(site.writes) == writes


def test_a_flag_that_somebody_else_set_is_no_leftover(modules, site):
    site.ceph.flags.add("noout")

    assert status(modules) == {"noout": ["noout is set, and not by Berth"]}


def test_each_leftover_is_cleared_by_the_command_that_it_names(player, modules, site):
    site.add_node("pve4")
    site.add_vm(140, "web", "pve4")
    modules.drain("pve4")
    site.remove_node("pve4")
    modules.drain("pve1", allow="restart,shutdown")
    site.faults.fail_task("qmstart", vmid=110)
    modules.restore("pve1", fails="task_failed")
    modules.call("site_health", owner="night shift", noout=True, check_ceph=False)

    left = status(modules)["leftovers"]

    assert (len(left), findings(modules.call("site_check"), "leftovers")) == (3, [("warning", one) for one in left])
    for *_, name, _, arguments in (shlex.split(message.split("`")[1]) for message in left):
        given = dict(word.split("=") for word in shlex.split(arguments))
        (modules.call if "noout" in given else player.run)(name.removeprefix("berth.placement."), **given)
    assert (status(modules), findings(modules.call("site_check"), "leftovers")) == ({}, [])


def test_a_policy_that_names_a_departed_host_hinders_neither_the_status_nor_forgetting(player, modules, site):
    site.add_node("pve4")
    modules.cordon("pve4")
    site.remove_node("pve4")
    policy = {"host_overrides": [{"name": "pve4", "zone": "west"}]}

    assert modules.call("site_status", policy=policy)["status"]["leftovers"][0]["host"] == "pve4"
    assert player.run("forget", berth_hosts="pve4", berth_policy=policy).changed == 1


def test_a_move_that_was_cut_short_shows_as_unfinished(modules, site):
    site.add_pool("berth")
    intent = '{"version": 1, "action": "move", "name": "db-1", "vm_id": "102", "host": "pve2", "token": "1"}'
    site.add_pool("berth/intent-1", intent)
    site.add_pool("berth/lease-1", '{"version": 1, "holder": "a drain", "released": false}')

    assert status(modules) == {"unfinished": ["the lease is held by a drain", "db-1: its move to pve2 is not finished"]}


def test_only_empty_hosts_are_listed_as_billed(aws_player):
    modules = Site(aws_player.connection)
    modules.call("dedicated_host", name="base", count=2, zone="us-east-1a", instance_family="m5")
    used = modules.provision({"name": "web", "instance_type": "m5.large", "image": "debian-12"})["placements"]["web"]

    (billed,) = modules.call("site_status")["status"]["billed"]

    assert (billed["host"] != used, billed["pool"], "has no VM, and is billed" in billed["message"]) == (
        True,
        "base",
        True,
    )


class TestAdopt:
    @pytest.fixture(autouse=True)
    def _second_database(self, site):
        site.add_vm(103, "db-2", "pve2", cores=4, memory=8192)

    @pytest.mark.parametrize(
        ("wanted", "adopted"),
        [
            ("db", {"db-1": {"anti_affinity": ["db"]}, "db-2": {"anti_affinity": ["db"]}}),
            ("all", {"db-1": {"anti_affinity": ["db"]}, "db-2": {"anti_affinity": ["db"]}}),
            ("db-2, app-1", {"db-2": {"anti_affinity": ["db"]}, "app-1": {}}),
            ([101], {"app-2": {}}),
            ('[{"name": "app-1", "move": "never"}]', {"app-1": {"move": "never"}}),
        ],
    )
    def test_only_what_is_named_is_adopted_and_only_once(self, player, modules, site, wanted, adopted):
        runs = [player.run("adopt", berth_adopt=wanted, berth_vms=[DB]) for _ in range(2)]

        assert (rules(modules), [run.changed for run in runs], site.migrations) == (adopted, [1, 0], [])

    def test_provision_takes_them_for_its_own(self, player):
        player.run("adopt", berth_adopt="db", berth_vms=[DB])

        assert player.run("provision", berth_vms=[DB]).changed == 0

    def test_a_bare_name_does_not_wipe_the_rules_of_an_adopted_vm(self, player, modules):
        player.run("adopt", berth_adopt=[{"name": "app-1", "move": "never"}])

        assert player.run("adopt", berth_adopt="app-1").changed == 0
        assert rules(modules) == {"app-1": {"move": "never"}}

    @pytest.mark.parametrize(
        ("given", "code", "fault"),
        [
            ({"berth_vms": [DB]}, "invalid_input", "berth_adopt: missing"),
            ({"berth_adopt": [], "berth_vms": [DB]}, "invalid_input", "berth_adopt: missing"),
            ({"berth_adopt": "all"}, "invalid_input", "there is none"),
            ({"berth_adopt": "db-1,ap-1"}, "not_found", "did you mean 'app-1'?"),
            ({"berth_adopt": [{"name": "db-1", "anti_afinity": "db"}]}, "invalid_input", "anti_affinity"),
        ],
    )
    def test_bad_input_adopts_nothing(self, player, site, given, code, fault):
        assert (fault in player.run("adopt", fails=code, **given).text, site.writes) == (True, [])
