"""How a site is translated, and what that costs."""

import json

import pytest
from integration.lxd.helpers import RESTART, VM, entry, every_flavour, exported

from lab.lxd.model import MIB
from lab.lxd.sites import empty_site
from support.modules import Site, blockers, findings, moves


@every_flavour
@pytest.mark.parametrize("module", ["fleet_info", "site_check"])
def test_no_request_is_made_for_each_instance(lxd, site, module):
    def cost(names):
        for number, name in enumerate(names):
            lxd.add_vm(name, f"m{number % 3 + 1}", None, None)
        lxd.requests.clear()
        site.call(module)
        return len(lxd.requests)

    assert cost("abc") == cost([f"more-{number}" for number in range(30)])


def test_members_become_hosts(lxd, site):
    lxd.edit_host("m2", failure_domain="east", groups=["gpu"])

    hosts, _ = exported(site)

    assert [hosts["m2"][key] for key in ("cpu", "memory", "zone", "tags", "votes")] == [4, 8192, "east", ["gpu"], 1]
    assert "zone" not in hosts["m1"]


@pytest.mark.parametrize(
    ("cores", "memory", "options", "size"),
    [
        (2, "2GiB", {}, (2, 2048)),
        ("0-1,3", "2GB", {}, (3, 1908)),
        ("1-1", "25%", {}, (1, 2048)),
        (2, "1073741824", {"config": {"limits.cpu.allowance": "50ms/100ms"}}, (0.5, 1024)),
        (2, 512, {"config": {"limits.cpu.allowance": "10%"}}, (2, 512)),
        (None, None, {"type": VM}, (1, 1024)),
        (None, 512, {"profiles": ["default", "large"]}, (3, 512)),
    ],
)
def test_sizes(lxd, site, cores, memory, options, size):
    lxd.add_profile("large", {"limits.cpu": "3", "limits.memory": "3GiB"})
    lxd.add_vm("web", "m2", cores, memory, **options)

    web = exported(site)[1]["web"]

    assert (web["cpu"], web["memory"], "unlimited" in web) == (*size, False)


@every_flavour
def test_a_container_without_limits_counts_for_what_it_uses(lxd, site):
    lxd.add_vm("greedy", "m1", None, None).memory_used = 9000 * MIB

    result = site.drain("m1", **RESTART, fails="blocked")

    assert "9024 MiB" in result["msg"]
    assert any("greedy: no limit on memory" in warning for warning in result["warnings"])


def test_it_keeps_that_room_while_it_is_off_and_until_it_has_warmed_up(lxd, site):
    greedy = lxd.add_vm("greedy", "m1", 1, None, config={"cluster.evacuate": "stop"})
    greedy.memory_used = 3000 * MIB

    site.drain("m1")
    stopped = exported(site)[1]["greedy"]
    greedy.memory_used = 10 * MIB
    site.restore("m1")

    assert (stopped["running"], stopped["memory"], exported(site)[1]["greedy"]["memory"]) == (False, 3008, 3008)


@every_flavour
@pytest.mark.parametrize("noticed", [True, False])
def test_the_instances_of_a_dead_member_are_neither_absent_nor_strangers(lxd, site, noticed):
    site.provision(entry("web", only_hosts=["m3"]))
    lxd.kill("m3", noticed)

    again = site.provision(entry("web", only_hosts=["m3"]), entry("new"))

    assert [vm["created"] for vm in again["vms"]] == [False, True]
    assert any("cannot be read until m3" in warning for warning in again["warnings"])
    assert blockers(site.delete("web", fails="blocked")) == {"web": "host_offline"}
    assert blockers(site.drain("m3", fails="blocked")) == {"web": "host_offline"}
    site.call("cp_tag", cluster="prod", vms=["web"], state="absent", fails="search_incomplete")


def test_a_control_plane_may_have_members_on_a_dead_one(lxd, site):
    for name in ("m4", "m5"):
        lxd.add_host(name)
    hosts = ["m1", "m2", "m3", "m5", "m5"]
    site.provision(*(entry(f"cp{n}", control_plane="prod", only_hosts=[host]) for n, host in enumerate(hosts)))
    site.provision(entry("cp0", control_plane="prod"))
    lxd.kill("m5")

    result = site.drain("m1", **RESTART, fails="blocked")

    assert blockers(result) == {"cp0": "quorum"}
    assert "may have more on m5" in result["msg"]


def test_an_export_is_read_back_whole(lxd, site, tmp_path):
    lxd.add_host("m4", config={"scheduler.instance": "manual"})
    lxd.add_vm("greedy", "m1", None, None)
    lxd.add_vm("lost", "m3")
    lxd.kill("m3")
    fleet = site.call("fleet_info")["fleet"]
    (tmp_path / "fleet.json").write_text(json.dumps(fleet))

    again = Site({"provider": "file", "fleet_file": str(tmp_path / "fleet.json")}).call("fleet_info")["fleet"]

    assert (again["hosts"], again["vms"]) == (fleet["hosts"], fleet["vms"])
    greedy, lost = again["vms"]
    assert (greedy["unlimited"], greedy["architecture"], lost["unreadable"]) == (["cpu", "memory"], "x86_64", True)
    assert (again["hosts"][3]["only_for"], again["hosts"][3]["may_vote"]) == ([], True)


def test_instances_keep_to_their_architecture(lxd, site):
    lxd.add_host("arm", 64, 262144, architecture="aarch64")
    lxd.add_image("tiny-arm", architecture="aarch64")

    site.provision(entry("a", image="tiny-arm"), entry("x"))

    assert lxd.where() == {"a": ("arm", "Running"), "x": ("m1", "Running")}
    assert moves(site.drain("m1", **RESTART, check=True)) == {"x": ("m2", "restart")}
    assert blockers(site.drain("arm", **RESTART, fails="blocked")) == {"a": "architecture"}


def test_waves_allow_for_votes_that_move(lxd, site):
    for number in range(4, 8):
        lxd.add_host(f"m{number}")

    def widest(**options):
        return max(map(len, site.call("maintenance_waves", max_hosts=3, **options)["waves"]))

    assert (widest(), widest(allow=["lose_quorum"])) == (1, 3)


def test_a_member_that_lxd_keeps_off_takes_only_what_asks_for_it_and_its_own(lxd, site):
    lxd.edit_host("m1", config={"scheduler.instance": "manual"})
    lxd.edit_host("m3", config={"scheduler.instance": "group"}, groups=["gpu"])
    lxd.add_vm("old", "m1")

    site.provision(entry("any"), entry("named", only_hosts=["m1", "m2"]), entry("tagged", host_tags=["gpu"]))
    placed = lxd.where()
    site.drain("m1", **RESTART)
    site.restore("m1")

    assert {name: host for name, (host, _) in placed.items()} == {
        "any": "m2",
        "named": "m1",
        "tagged": "m3",
        "old": "m1",
    }
    assert (lxd.where(), lxd.host("m1")["config"]) == (placed, {"scheduler.instance": "manual"})


@pytest.mark.parametrize("flavour", ["6.9"])
@pytest.mark.parametrize(
    ("policy", "rigor", "rule"),
    [
        ("spread", "strict", "anti_affinity"),
        ("spread", "permissive", "spread_groups"),
        ("compact", "strict", "affinity"),
    ],
)
def test_a_placement_group_is_a_rule_for_old_and_new(lxd, site, policy, rigor, rule):
    lxd.add_placement_group("db", policy, rigor)
    lxd.add_vm("old", "m1", config={"placement.group": "db"})

    site.provision(entry("new", lxd={"config": {"placement.group": "db"}}))

    assert exported(site)[1]["old"][rule] == ["default/db"]
    assert lxd.where()["new"][0] == ("m1" if policy == "compact" else "m2")


def test_rules_typed_as_keys_and_overrides_by_project(lxd, site):
    lxd.add_project("shop")
    lxd.add_vm("web", "m1", project="shop", config={"user.berth_anti_affinity": "db", "user.berth.not_hosts": "m2"})

    web = exported(site, policy={"vm_overrides": [{"resource_pool": "shop", "move": "auto"}]})[1]["web"]

    assert (web["id"], web["anti_affinity"], web["not_hosts"], web["move"]) == ("shop/web", ["db"], ["m2"], "auto")


def test_a_copy_does_not_inherit_marks(lxd, site):
    site.provision(entry("web", anti_affinity=["web"]))
    lxd.add_vm("clone", "m2", config={"user.berth.marks": lxd.instance("web").config["user.berth.marks"]})

    assert exported(site)[1]["clone"]["marks"] == {}


def test_marks_of_a_later_format_are_left_alone(lxd, site):
    site.provision(entry("web"))
    config = lxd.instance("web").config
    config["user.berth.marks"] = later = config["user.berth.marks"].replace('"version": 1', '"version": 2')

    assert "written by a later release of Berth" in site.provision(entry("web"))["warnings"][0]
    assert blockers(site.drain("m1", allow="restart,shutdown", fails="blocked")) == {"web": "locked"}
    assert (config["user.berth.marks"], list(lxd.where())) == (later, ["web"])


@pytest.mark.parametrize(
    "url", ["https://m1:8443/ui/project/shop/instance/web/logs", "/1.0/instances/web?project=shop"]
)
def test_an_instance_is_found_by_its_page(lxd, site, url):
    lxd.add_project("shop")
    lxd.add_vm("web", "m1")
    lxd.add_vm("web", "m2", project="shop")

    assert [vm["host"] for vm in site.call("vm_info", url=url)["vms"]] == ["m2"]


@every_flavour
def test_a_server_that_stands_alone(serve, flavour):
    lxd = empty_site(flavour, clustered=False)
    site = Site({"provider": "lxd", "api_url": serve(lxd).url})

    site.provision(entry("web"))
    site.drain("m1", allow=["shutdown"])
    stopped = lxd.instance("web").status
    site.restore("m1")

    assert (stopped, lxd.instance("web").status) == ("Stopped", "Running")
    assert findings(site.call("site_check"), "quorum") == []


@every_flavour
def test_the_check_names_the_version_the_quorum_and_the_images(lxd, site, flavour):
    lxd.kill("m3")

    result = site.call("site_check")

    assert findings(result, "version")[0][1].startswith("Incus" if flavour == "incus" else f"LXD {flavour}")
    assert findings(result, "quorum")[0] == (
        "warning",
        "2 of 3 voters are online, so a drain of one needs `allow: [lose_quorum]`",
    )
    assert ("ok", "tiny-vm (default): a VM for x86_64") in findings(result, "images")


def test_health_waits_for_a_member_and_sees_its_reboot(lxd, site, clock):
    def lacks(**options):
        return site.call("site_health", hosts=["m2"], check=True, **options)["waiting_for"]

    began = clock.wall() - 5
    lxd.kill("m2", noticed=False)
    assert lacks() == ["m2 to be online"]
    lxd.revive()
    assert (lacks(), lacks(booted_after=began)[0].startswith("m2 to reboot")) == ([], True)
    lxd.reboot("m2")
    assert lacks(booted_after=began) == []


@pytest.mark.parametrize("flavour", ["5.0.2"])
def test_a_reboot_that_cannot_be_seen_is_refused(site):
    assert "uptime" in site.call("site_health", hosts=["m2"], booted_after=0, fails="invalid_input")["msg"]
