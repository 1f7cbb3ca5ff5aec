"""The role `rolling_maintenance` on the real daemon, whose members really go away and come back."""

from support.roles import Player


def test_each_member_is_restarted_empty_and_the_containers_come_home(real_lxd, tmp_path):
    """Berth talks to m1, so the other two are maintained."""
    real_lxd.add_vm("app", "m2")
    real_lxd.add_vm("db", "m3")
    before, seen = real_lxd.where(), []

    def restart_the_daemon(call):
        seen.append((call["host"], [name for name, (host, _) in real_lxd.where().items() if host == call["host"]]))
        real_lxd.kill(call["host"], noticed=False)
        real_lxd.revive()

    player = Player(tmp_path, {"provider": "lxd", "api_url": real_lxd.url})
    hooks = player.hooks(maintenance_tasks=restart_the_daemon)
    player.run("rolling_maintenance", berth_hosts="m2,m3", berth_allow="restart", **hooks)

    assert (sorted(seen), real_lxd.where()) == ([("m2", []), ("m3", [])], before)
    assert [real_lxd.host(name)["config"] for name in real_lxd.members] == [{}] * 3
