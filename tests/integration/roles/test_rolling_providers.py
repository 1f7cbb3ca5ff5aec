"""The role `rolling_maintenance` on each provider, and with HA's maintenance mode."""

import pytest

from support.arenas import ARENAS
from support.modules import Site
from support.roles import Player, failing

ROLE = "rolling_maintenance"


@pytest.fixture(params=ARENAS)
def arena(request, clock):
    with ARENAS[request.param]() as arena:
        for number, host in enumerate(arena.hosts[:2]):
            arena.add(f"app-{number}", host)
        yield arena


def cordoned(player):
    hosts = Site(player.connection).call("fleet_info", inspect=False)["fleet"]["hosts"]
    return [host["name"] for host in hosts if host["cordoned"]]


def test_each_host_is_maintained_empty_and_a_rerun_finishes_after_a_failure(arena, tmp_path):
    connection = {**arena.connection, arena.url_option: arena.server.url}
    variables = {"berth_policy": connection.pop("policy"), "berth_allow": arena.emptying.get("allow", [])}
    player, before, patched = Player(tmp_path, connection), arena.settled(), []

    def patch(call):
        assert [one.name for one in arena.guests() if one.running and one.host == call["host"]] == []
        patched.append(call["host"])
        if len(patched) == 2:
            failing(call)

    variables |= player.hooks(
        maintenance_tasks=patch, done_check=lambda call: {"berth_host_done": call["host"] in patched[:1]}
    )
    player.run(ROLE, fails="hook", **variables)
    assert cordoned(player) == patched[1:]

    player.run(ROLE, **variables)

    first, second, third = sorted(arena.hosts)
    assert patched == [first, second, second, third]
    assert (arena.settled(), arena.faults, cordoned(player)) == (before, [], [])


def test_ha_empties_each_node_and_brings_its_guests_back(player, site):
    site.options["crs"] = "ha-rebalance-on-start=1"
    player.hosts, seen = {node: {} for node in site.nodes}, []
    homes = {guest.name: guest.node for guest in site.guests.values()}

    def reboot(call):
        running = [one.name for one in site.guests.values() if one.running and one.node == call["host"]]
        seen.append((set(site.ha.maintenance), running))
        site.reboot(call["host"], down_for=1)

    tasks = player.hooks(maintenance_tasks=reboot)
    player.run(ROLE, berth_ha_maintenance=True, berth_allow="restart,shutdown", **tasks)

    site.settle()
    assert seen == [({node}, []) for node in site.nodes]
    assert {guest.name: guest.node for guest in site.guests.values()} == homes
    assert (site.ha.maintenance, site.watcher.outages) == (set(), [])
