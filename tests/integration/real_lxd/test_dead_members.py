"""A member's daemon is killed, while its containers run on."""

from support.modules import blockers


def entry(name):
    return {"name": name, "cpu": 1, "memory": "256MiB", "image": "tiny"}


def test_what_a_dead_member_holds_is_neither_absent_nor_drained(berth, real_lxd):
    berth.provision(entry("lost") | {"only_hosts": ["m3"]})
    real_lxd.kill("m3")

    berth.provision(entry("new"))
    again = berth.call("vm", vms=[entry("lost")], check=True)
    dead = berth.drain("m3", allow="restart,shutdown", fails="blocked")
    second = berth.drain("m2", allow="restart", fails="blocked")

    assert (again["changed"], list(blockers(dead)), blockers(second)) == (False, ["lost"], {"m2": "quorum"})
    real_lxd.revive()
    assert real_lxd.where() == {"lost": ("m3", "Running"), "new": ("m1", "Running")}
    assert not berth.provision(entry("lost") | {"only_hosts": ["m3"]}, entry("new"))["changed"]


def test_a_target_that_dies_as_the_move_begins_costs_nothing_but_the_restart(berth, real_lxd):
    real_lxd.add_vm("web", "m1", memory=5120)  # which fits only on m2
    real_lxd.faults.call("POST", r"instances/web\?.*target=m2", lambda: real_lxd.kill("m2", noticed=False))

    berth.drain("m1", allow="restart", fails="task_failed")

    assert real_lxd.where() == {"web": ("m1", "Running")}
    real_lxd.revive()
    berth.drain("m1", allow="restart")
    assert real_lxd.where() == {"web": ("m2", "Running")}
