"""What only the simulator can show: VMs, later releases, voters that move, and the faults that a test can order."""

import pytest

from lab import timing
from lab.lxd import Server, certificates
from lab.lxd.client import Client, Refused
from lab.lxd.flavours import FLAVOURS
from lab.lxd.sites import empty_site

VM = "virtual-machine"


def move(api, name, target="m2", **body):
    return api.outcome(api.send("POST", f"instances/{name}", {"migration": True, **body}, target=target))


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_only_a_stateful_vm_moves_live(flavour):
    lxd = empty_site(flavour)
    lxd.add_vm("live", "m1", stateful=True)
    lxd.add_vm("plain", "m1", type=VM)
    lxd.add_vm("container", "m1")

    failed = [bool(move(lxd.api, name, live=True)) for name in ("live", "plain", "container")]

    assert failed == [False, True, True]
    assert lxd.where() == {"live": ("m2", "Running"), "plain": ("m1", "Running"), "container": ("m1", "Running")}
    assert lxd.instance("live").outages == (["pause"] if flavour == "5.0.2" else [])


@pytest.mark.parametrize(
    ("flavour", "outages"), [("5.0.2", ["shutdown"]), ("5.21", ["power cut"]), ("6.9", ["power cut"]), ("incus", [])]
)
def test_what_a_move_that_is_not_live_does_to_a_running_instance(flavour, outages):
    lxd = empty_site(flavour)
    lxd.add_vm("web", "m1")

    why = move(lxd.api, "web", live=False)

    assert (lxd.instance("web").outages, "must be stopped" in why) == (outages, flavour == "incus")


def test_a_stateful_vm_needs_room_for_its_state_and_takes_no_gpu():
    lxd = empty_site()
    stateful = {"type": VM, "config": {"migration.stateful": "true"}}

    with pytest.raises(Refused, match=r"size\.state"):
        lxd.add_vm("cramped", "m1", **stateful)
    with pytest.raises(Refused, match="GPU devices cannot be used"):
        lxd.add_vm("gpu", "m1", devices={"card": {"type": "gpu"}}, **stateful)


@pytest.mark.parametrize(("flavour", "status"), [("5.21", 500), ("incus", 200)])
def test_only_incus_grows_a_vm_past_its_memory_at_boot(flavour, status):
    lxd = empty_site(flavour)
    lxd.add_vm("db", "m1", memory=1024, type=VM)

    assert lxd.api.send("PATCH", "instances/db", {"config": {"limits.memory": "2GiB"}}).status == status


@pytest.mark.parametrize(
    ("flavour", "kind"), [("5.0.2", "sync"), ("5.21", "error"), ("6.9", "error"), ("incus", "sync")]
)
def test_a_wait_that_fails_or_runs_out_is_http_200_and_the_operation_is_then_forgotten(flavour, kind):
    lxd = empty_site(flavour)
    lxd.add_vm("web", "m1", running=False)
    gate = lxd.faults.hold_stage("start")
    lxd.faults.fail_stage("start", message="no init")
    with Server(lxd) as server:
        api = Client(server.url)
        operation = api.send("PUT", "instances/web/state", {"action": "start"}).json["operation"]

        early = api.send("GET", f"{operation}/wait", timeout=1)
        gate.release()
        late = api.send("GET", f"{operation}/wait")
        timing.skip(6)

        assert [(one.status, one.json["type"]) for one in (early, late)] == [(200, kind)] * 2
        assert (b"no init" in early.body, b"no init" in late.body, api.send("GET", operation).status) == (
            False,
            True,
            404,
        )


@pytest.mark.parametrize(("stage", "listed"), [("copy", 2), ("delete-original", 2), ("rename-twin", 1)])
def test_the_twin_of_a_move_is_listed(stage, listed):
    lxd = empty_site("5.0.2")
    twin = "lxd-move-of-" + lxd.add_vm("web", "m1", running=False).config["volatile.uuid"]
    gate = lxd.faults.hold_stage(stage, "web")
    with Server(lxd) as server:
        Client(server.url).send("POST", "instances/web", {"migration": True}, target="m2")

    lxd.settle()
    assert sorted(lxd.where()) == [twin, "web"][:listed]
    gate.release()
    lxd.settle()
    assert lxd.where() == {"web": ("m2", "Stopped")}


def test_a_lost_reply_has_its_effect_and_is_listed():
    lxd = empty_site()
    lxd.faults.drop("POST", "profiles", after_effect=True)
    with Server(lxd) as server, pytest.raises(ConnectionError):
        Client(server.url).send("POST", "profiles", {"name": "record"})

    assert [(write.path, write.status) for write in lxd.writes] == [("/1.0/profiles", 0)]
    assert "record" in lxd.profiles("default")


def test_from_a_dead_member_only_an_instance_on_a_remote_pool_moves():
    lxd = empty_site()
    lxd.add_pool("remote", "ceph")
    lxd.add_vm("shared", "m3", devices={"root": {"type": "disk", "path": "/", "pool": "remote"}})
    lxd.add_vm("local", "m3")
    lxd.kill("m3")

    assert [bool(move(lxd.api, name, live=False)) for name in ("shared", "local")] == [False, True]
    assert lxd.where() == {"shared": ("m2", "Stopped"), "local": ("m3", "Error")}


def test_a_standby_takes_a_dead_voters_place_until_the_quorum_is_lost():
    lxd = empty_site("6.9")
    lxd.add_host("m4")

    def roles():
        return [member["roles"] for member in lxd.api.get("cluster/members", recursion=1)]

    assert roles() == [["database-leader"], ["database-voter"], ["database-voter"], ["database-standby"]]
    lxd.kill("m1")
    assert roles() == [[], ["database-leader"], ["database-voter"], ["database-voter"]]
    lxd.kill("m2")
    lxd.kill("m3")
    assert [lxd.api.send("GET", path).status for path in ("", "instances")] == [200, 503]


@pytest.mark.parametrize(("rigor", "fourth"), [("strict", 400), ("permissive", 202)])
def test_a_placement_group_spreads(rigor, fourth):
    lxd = empty_site("6.9")
    lxd.add_placement_group("apart", rigor=rigor)
    lxd.add_vm("other", "m3")
    lxd.add_vm("another", "m3")
    member = {"source": {"type": "image", "alias": "tiny"}, "config": {"placement.group": "apart"}}

    statuses = [lxd.api.send("POST", "instances", member | {"name": name}).status for name in "abcd"]

    assert (statuses, [lxd.instance(name).location for name in "abc"]) == ([202, 202, 202, fourth], ["m1", "m2", "m3"])


@pytest.mark.parametrize("flavour", ["5.21", "6.9", "incus"])
def test_later_releases_hide_other_projects_without_a_word(flavour):
    lxd = empty_site(flavour)
    lxd.add_project("shop")
    lxd.add_vm("theirs", "m1")
    lxd.add_vm("ours", "m1", project="shop")
    lxd.add_login("tenant", projects=["shop"])
    with Server(lxd) as server:
        tenant = Client(server.https_url, certificates.client("tenant"))

        assert tenant.get("instances", all_projects="true") == ["/1.0/instances/ours?project=shop"]
