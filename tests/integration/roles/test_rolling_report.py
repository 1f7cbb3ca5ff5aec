"""What a rolling maintenance says beforehand, and at its end."""

from collections import Counter

import pytest
from integration.maas.helpers import HOST_1, add_made, entry, quick_site, site_at

import lab.maas
from support.modules import Site
from support.roles import failing

ROLE = "rolling_maintenance"
CONSENTS = {"berth_allow": "restart,shutdown"}


def outcomes(run):
    return {host["name"]: host["outcome"] for host in run.facts["berth_rolling_result"]["hosts"]}


def ending(run):
    """The lines after the table."""
    start = max(number for number, line in enumerate(run.lines) if line.startswith("Host "))
    return run.lines[start + 1 + len(outcomes(run)) :]


class TestPreview:
    def test_it_shows_every_restart_and_stop_of_every_wave(self, player):
        lines = player.run(ROLE, check=True, **CONSENTS).lines

        assert lines[lines.index("Wave 1: pve1") :][:10] == [
            "Wave 1: pve1",
            "  4 moves, 2 restarts, 1 stop; copies 8 GiB of memory",
            "  restarted: dns-1 (out and back)",
            "  stopped until the host is back: gpu-1",
            "Wave 2: pve2",
            "  4 moves, 2 restarts; copies 8 GiB of memory",
            "  restarted: dns-2 (out and back)",
            "Wave 3: pve3",
            "  2 moves, no downtime; copies 16 GiB of memory",
            "In all: 10 moves, 4 restarts, 1 stop; copies 32 GiB of memory",
        ]

    @pytest.mark.parametrize("returns", [True, False])
    def test_the_night_does_what_it_showed(self, player, site, returns):
        given = {"berth_return_vms": returns, **CONSENTS, **player.hooks("maintenance_tasks")}
        waves = player.run(ROLE, check=True, **given).facts["berth_rolling_result"]["preview"]

        player.run(ROLE, **given)

        stops = {guest.name: guest.stops for guest in site.guests.values() if guest.stops}
        assert Counter(one["vm"] for wave in waves for one in wave["downtime"]) == stops
        assert sum(wave["moves"] for wave in waves) == len(site.migrations)

    def test_local_disks_count_on_both_ways(self, player, site):
        site.add_vm(130, "big", "pve3", memory=1024, storage="local-lvm", disk_gib=100)

        assert "200 GiB of disk" in player.run(ROLE, check=True, berth_hosts="pve3").text

    def test_a_container_that_ha_restarts_is_shown(self, player, site):
        player.hosts = {"pve2": {}}
        site.add_ha(201)
        site.add_ha_rule("stay", "node-affinity", "ct:201", nodes="pve2")

        run = player.run(ROLE, check=True, berth_hosts="pve2", berth_ha_maintenance=True, **CONSENTS)

        assert "  restarted: dns-2 (out and back)" in run.lines

    def test_no_list_of_downtime_is_cut_short(self, player, site):
        for number in range(300, 340):
            site.add_container(number, f"ct-{number}", "pve3", cores=1, memory=128)

        assert player.run(ROLE, check=True, berth_hosts="pve3", **CONSENTS).text.count("(out and back)") == 40

    def test_a_vm_that_is_rebuilt_twice_and_a_cut_of_power_are_shown(self):
        maas = quick_site()
        add_made(maas, "web", HOST_1)
        maas.add_vm("legacy", HOST_1)
        with lab.maas.Server(maas) as server:
            given = {"allow": "replace,shutdown", "vms": [entry("web")], "preview": True}
            result = site_at(server.url, maas).call("maintenance_waves", **given)

        first, *later = ({(one["vm"], one["kind"]) for one in wave["downtime"]} for wave in result["preview"])
        assert (first, later[0]) == ({("web", "rebuild"), ("legacy", "power_off")}, {("web", "rebuild")})
        assert "rebuilt, with the loss of their disks: web" in result["summary"]


class TestEnding:
    def test_a_good_night_ends_with_a_table_and_one_line(self, player, clock):
        run = player.run(ROLE, **CONSENTS, **player.hooks(maintenance_tasks=lambda _: clock.skip(4000)))

        assert (outcomes(run), ending(run)) == (dict.fromkeys(("pve1", "pve2", "pve3"), "done"), ["All is done."])
        assert run.lines[-5].split() == ["Host", "Outcome", "Began", "Drain", "Work", "Health", "Restore", "Total"]
        assert [line.split()[4][:4] for line in run.lines[-4:-1]] == ["1:06"] * 3

    def test_a_failed_task_is_told_with_what_it_leaves(self, player):
        run = player.run(ROLE, fails="hook", **CONSENTS, **player.hooks(maintenance_tasks=failing))

        assert outcomes(run) == {"pve1": "failed", "pve2": "not_begun", "pve3": "not_begun"}
        assert ending(run) == [
            "Not done: pve1, pve2, pve3 (3 of 3 hosts).",
            "Why: a task failed, and its output is above",
            "Left: pve1 is cordoned for a drain by 'rolling'",
            "Left: noout is set, for 'rolling'",
            "Left: stopped on pve1: gpu-1",
            "Left: away from pve1: app-1, dns-1",
            "Mend that, and run the same command again. It goes on where this run stopped.",
        ]

    @pytest.mark.parametrize(
        ("mishap", "code", "message", "cause"),
        [
            (lambda site: site.set_online("pve1", False), "unhealthy", "not healthy after its maintenance", "pve1"),
            (lambda site: site.faults.fail_task("qmstart", vmid=110), "task_failed", "failed in its restore", "gpu-1"),
        ],
    )
    def test_a_failure_of_berths_own_is_told_with_its_cause(self, player, site, mishap, code, message, cause):
        tasks = player.hooks(maintenance_tasks=lambda _: mishap(site) and None)

        run = player.run(ROLE, fails=code, berth_wait_timeout=60, **CONSENTS, **tasks)

        assert run.facts["berth_rolling_result"]["hosts"][0]["message"] == message
        assert (ending(run)[1].startswith("Why: "), cause in ending(run)[1]) == (True, True)

    def test_a_blocked_night_says_so_too(self, player):
        run = player.run(ROLE, fails="blocked", **player.hooks("maintenance_tasks"))

        assert (set(outcomes(run).values()), "pve1 cannot be drained" in ending(run)[1]) == ({"not_begun"}, True)

    def test_a_vm_that_could_not_return_is_not_called_done(self, player, site):
        def fill(_):
            site.add_vm(130, "squatter", "pve3", memory=112 * 1024)

        run = player.run(ROLE, berth_hosts="pve3", **player.hooks(maintenance_tasks=fill))

        assert ending(run) == ["Every host is maintained, but not all is back as it was.", "Left: away from pve3: db-1"]

    def test_an_owed_hook_is_named_here_and_in_the_status(self, player):
        hooks = player.hooks("maintenance_tasks", "before_move", after_move=failing)

        run = player.run(ROLE, fails="hook_failed", berth_hosts="pve3", **hooks)

        assert "Left: berth_after_move is owed for db-1" in ending(run)
        (owed,) = Site(player.connection).call("site_status")["status"]["owed"]
        assert owed["message"] == "db-1 is owed berth_after_move, for its move on pve3"

    def test_it_is_told_even_if_the_site_has_gone(self, player, site):
        def cut_off(call):
            site.access.tokens.clear()
            failing(call)

        run = player.run(ROLE, fails="hook", berth_hosts="pve3", **player.hooks(maintenance_tasks=cut_off))

        assert ending(run)[2].startswith("Left: not known, since the site cannot be read")
