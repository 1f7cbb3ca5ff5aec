"""Slots, storages, images and staging."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from support.fleets import after, blocked, drain, host, landed, messages, new, place, restore, run, site, vm, waits


def local(on, free):
    return {"name": "local", "hosts": on, "free": free}


def ceph(free):
    return {"name": "ceph", "hosts": "a,b", "free": free, "shared": True}


def image(storage, on="a", id="9000"):
    return {"name": "debian", "id": id, "host": on, "disks": {storage: 10}, "boot_storage": storage, "boot_disk": 10}


def test_slot_rows_are_alternatives():
    fleet = site([{"name": "a", "slots": {"small": 4, "large": 2, "huge": 0}}])
    goal = place({"name": "l", "instance_type": "large"}, {"name": "s", "instance_type": "small", "count": 3})
    decision = run(fleet, goal)
    assert landed(decision) == {"l": "a", "s-1": "a", "s-2": "a"}
    assert messages(decision) == ["s-3: 0 of 1 hosts fit: 1 lacks a slot (a: no free small)"]
    assert after(decision).hosts["a"].slots == {"small": 0, "large": 0, "huge": 0}
    assert blocked(run(fleet, place({"name": "h", "instance_type": "huge"}))) == {"h": "no_room"}


def test_sizes_and_instance_types_do_not_mix():
    fleet = site([{"name": "a", "slots": {"small": 4}}, "b"])
    decision = run(fleet, place(new("sized"), *({"name": kind, "instance_type": kind} for kind in ("small", "other"))))
    assert (landed(decision), blocked(decision)) == ({"sized": "b", "small": "a"}, {"other": "instance_type"})


def test_shared_space_is_counted_once_and_local_space_for_each_host():
    fleet = site("ab", storages=[ceph(100), local("a,b", 100)])
    assert messages(run(fleet, place(new("x", count=2, disk=60, storage="ceph")))) == [
        "x-2: 0 of 2 hosts fit: 2 lack disk space (closest is a: 40 GiB free in ceph on a, 60 GiB wanted)"
    ]
    assert landed(run(fleet, place(new("x", count=2, disk=60, storage="local")))) == {"x-1": "a", "x-2": "b"}


def test_a_shared_disk_moves_without_space():
    fleet = site("ab", [vm("x", "a", disk=500, storage="ceph")], storages=[ceph(0)])
    assert landed(run(fleet, drain("a"))) == {"x": "b"}


def test_a_local_disk_moves_to_a_host_with_the_storage_and_the_space_and_comes_back():
    storages = [local("a", 0), local("c", 49), local("d", 50)]
    decision = run(site("abcd", [vm("x", "a", disk=50, storage="local")], storages=storages), drain("a"))
    assert landed(decision) == {"x": "d"}
    assert [storage.free // 1024 for storage in after(decision).storages] == [50, 49, 0]
    assert landed(run(after(decision), restore("a"))) == {"x": "a"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"image": "debain"}, "vms[0].image: no image is named 'debain'; did you mean 'debian'?"),
        ({"storage": "cef"}, "vms[0].storage: no storage for VM disks is named 'cef'; expected one of: ceph"),
        (
            {"image": "debian", "disk": 5},
            "vms[0].disk: 5 GiB is less than the 10 GiB of image debian; a disk can only grow",
        ),
    ],
)
def test_a_request_that_the_site_cannot_honour(keys, message):
    with pytest.raises(BerthError) as caught:
        run(site("ab", storages=[ceph(100)], images=[image("ceph")]), place(new("x", **keys)))
    assert str(caught.value) == message


def test_a_copy_takes_its_images_space_and_its_growth():
    fleet = site("ab", storages=[ceph(35)], images=[image("ceph")])
    decision = run(fleet, place(new("x", image="debian"), new("y", image="debian", disk=25), new("z", image="debian")))
    assert (landed(decision), blocked(decision)) == ({"x": "a", "y": "b"}, {"z": "no_room"})


def test_equal_local_images_count_as_one_and_shared_ones_are_ambiguous():
    def fleet(storage):
        images = [image(storage), image(storage, "b", "9001")]
        return site(["a", "b", host("c", 128)], storages=[ceph(99), local("a,b,c", 99)], images=images)

    decision = run(fleet("local"), place(new("x", image="debian", count=2)))
    assert landed(decision) == {"x-1": "a", "x-2": "b"}
    assert landed(run(after(decision), drain("a"))) == {"x-1": "c"}
    with pytest.raises(BerthError, match="2 images are named 'debian'"):
        run(fleet("ceph"), place(new("x", image="debian")))


def test_an_image_on_an_offline_host_cannot_be_copied():
    fleet = site([host("a", online=False), "b"], storages=[ceph(99)], images=[image("ceph")])
    assert messages(run(fleet, place(new("x", image="debian")))) == [
        "x: 0 of 2 hosts fit: 1 out of reach (b: image debian is on a, which is offline), 1 offline"
    ]


@pytest.mark.parametrize(("free", "order"), [(20, [(), ()]), (10, [(), (1,)]), (9, [])])
def test_copies_are_staged_one_at_a_time_where_space_is_short(free, order):
    fleet = site("ab", storages=[ceph(0), local("a", free), local("b", 99)], images=[image("ceph")])
    assert waits(run(fleet, place(new("x", count=2, image="debian", storage="local", only_hosts="b")))) == order


@pytest.mark.parametrize("free", [10, 20])
def test_a_vm_that_stays_on_the_staging_host_comes_after_the_staged_ones(free):
    fleet = site("ab", storages=[local("a", free), local("b", 99)], images=[image("local")])
    goal = place(new("sent", 8, count=2, image="debian", only_hosts="b"), new("kept", image="debian", only_hosts="a"))
    decision = run(fleet, goal)
    assert (list(landed(decision)), waits(decision)) == (["sent-1", "sent-2", "kept"], [(), (1,), (2,)])


@pytest.mark.parametrize(("free", "creates"), [(20, 2), (19, 1)])
def test_vms_that_are_staged_on_each_others_hosts_leave_each_other_room(free, creates):
    fleet = site("ab", storages=[local("a,b", free)], images=[image("local"), image("local", "b", "9001")])
    assert (
        len(landed(run(fleet, place(new("x", image=9000, only_hosts="b"), new("y", image=9001, only_hosts="a")))))
        == creates
    )


def test_a_storage_never_ends_with_less_than_nothing():
    half_made = vm("x", "a", disk=10, storage="local", unfinished={"action": "create", "host": "a"})
    assert after(run(site("a", [half_made], storages=[local("a", 5)]), place(new("x")))).storages[0].free == 0
