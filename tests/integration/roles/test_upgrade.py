"""`berth_upgrade`, with real apt on the lab's machines."""

import fcntl
import json

import pytest

from ansible_collections.berth.placement.plugins.plugin_utils._roles.packages import own_boot_id
from lab.machines.machine import Machine, lacking
from support.roles import ROLES, failing

pytestmark = pytest.mark.skipif(bool(lacking()), reason=str(lacking()))

OLD, NEW = "6.8.12-9-pve", "6.8.12-10-pve"  # which sort the other way round as text
SCRIPT = ROLES / "rolling_maintenance" / "files" / "packages.sh"


@pytest.fixture
def add(player, tmp_path):
    def add(host, **how):
        player.hosts[host] = {}
        player.machines[host] = Machine(tmp_path / host, **{"node": host} | how)
        return player.machines[host]

    return add


@pytest.fixture
def pve3(add):
    return add("pve3")


def night(player, **given):
    return player.run("rolling_maintenance", berth_upgrade=True, berth_hosts=list(player.hosts), **given)


def outcomes(run):
    return {host["name"]: host["message"] for host in run.facts["berth_rolling_result"]["hosts"]}


def cordoned(site):
    return [json.loads(pool.comment)["host"] for name, pool in site.pools.items() if "cordon" in name]


def told(machine, command, key, patience=0):
    machine.write("packages.sh", SCRIPT.read_text())
    lines = machine.run(f"sh /packages.sh {command} {patience} none", check=False).stdout.splitlines()
    return [line.split(" ", 2)[2] for line in lines if line.startswith(f"berth {key} ")]


def test_a_host_is_upgraded_while_empty_and_not_rebooted_without_need(player, site, pve3):
    pve3.publish("tool", "2", {"etc/tool.conf": "two"}, postinst='echo "$DEBIAN_FRONTEND" >/opt/frontend')
    pve3.write("etc/tool.conf", "edited")

    run = night(player)

    assert (outcomes(run), pve3.reboots, len(site.migrations)) == ({"pve3": "done, 1 package upgraded"}, 0, 2)
    assert (pve3.version_of("tool"), pve3.read("etc/tool.conf")) == ("2 installed", "edited")
    assert pve3.read("opt/frontend") == "noninteractive"


def test_a_host_with_nothing_to_do_is_not_drained(player, site, pve3):
    run = night(player)

    assert (outcomes(run), run.changed, site.writes, run.lines[-1]) == (
        {"pve3": "nothing to do"},
        0,
        [],
        "All is done.",
    )


def test_a_run_that_ends_between_upgrade_and_reboot_is_finished_by_the_next(player, site, pve3):
    pve3.publish_kernel(NEW)
    night(player, fails="hook", **player.hooks(maintenance_tasks=failing))
    assert (pve3.version_of("default-kernel"), pve3.kernel, cordoned(site)) == ("2 installed", OLD, ["pve3"])

    run = night(player)

    assert (outcomes(run), pve3.kernel, pve3.reboots, cordoned(site)) == ({"pve3": "done, rebooted"}, NEW, 1, [])


def test_a_run_that_ends_after_the_reboot_is_only_restored_by_the_next(player, site, pve3):
    player.run("drain", berth_hosts="pve3", berth_owner="rolling")

    run = night(player)

    assert (outcomes(run), pve3.reboots, site.guest("db-1").node) == ({"pve3": "done"}, 0, "pve3")


def test_a_kernel_that_does_not_boot_stops_the_run(player, site, pve3):
    pve3.write(f"boot/vmlinuz-{NEW}", "")
    pve3.write("boots", f"{OLD}\n")

    run = night(player, fails="task_failed")

    assert (f"came up with kernel {OLD}, and not {NEW}" in run.text, cordoned(site)) == (True, ["pve3"])


def test_the_users_own_tasks_run_on_a_host_with_nothing_to_upgrade(player, pve3):
    run = night(player, **player.hooks(maintenance_tasks=lambda _: pve3.write("run/reboot-required", "")))

    assert (run.hook_calls, outcomes(run)) == (["maintenance_tasks pve3"], {"pve3": "done, rebooted"})


def test_check_mode_shows_the_packages_and_changes_not_even_their_lists(player, site, pve3):
    pve3.publish("helper", "1")
    pve3.publish("tool", "2", Depends="helper")
    pve3.write("run/reboot-required", "")

    run = night(player, check=True)

    assert "pve3 has 2 packages to upgrade, and a reboot for /run/reboot-required" in run.lines
    lists = [path.name for path in (pve3.root / "var/lib/apt/lists").iterdir()]
    assert (lists, pve3.version_of("tool"), site.writes) == (["partial"], "1 installed", [])


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("proc/sys/kernel/random/boot_id", own_boot_id(), "pve3 is the machine on which Ansible runs"),
        ("off", "", "pve3: Ansible cannot log in"),
        ("etc/apt/sources.list", "deb [trusted=yes] copy:/gone ./", "pve3: apt-get update failed: "),
    ],
)
def test_a_host_that_cannot_be_upgraded_is_refused_before_any_drain(player, site, pve3, name, text, fault):
    pve3.publish_kernel(NEW)
    pve3.write(name, text)

    run = night(player, fails="task_failed")

    assert (fault in run.failure["msg"], site.writes, pve3.reboots) == (True, [], 0)


def test_an_inventory_that_leads_to_another_machine_is_refused(player, site, add):
    add("pve3", node="pve2")
    assert "is the node pve2" in night(player, fails="task_failed").text

    (player.machines["pve3"].root / "etc/pve/local").unlink()
    player.hosts["pve1"], player.machines["pve1"] = {}, player.machines["pve3"]
    assert ("pve1 and pve3 are one machine" in night(player, fails="task_failed").text, site.writes) == (True, [])


@pytest.mark.parametrize(
    ("given", "fault"),
    [({}, "the inventory has none named pve1 or pve2 or pve3"), ({"berth_expect_reboot": True}, "must be false")],
)
def test_bad_input_is_refused(player, given, fault):
    assert fault in player.run("rolling_maintenance", fails="invalid_input", berth_upgrade="yes", **given).text


def test_hosts_that_take_no_login_are_refused(aws_player):
    assert "take no login" in aws_player.run("rolling_maintenance", fails="invalid_input", berth_upgrade=True).text


def test_the_next_kernel_follows_pins_and_grub(pve3):
    for kernel in (NEW, "6.8.12-11-pve", "6.5.13-1-pve", "6.9.0-1-amd64", "6.9.0-1-pve.dpkg-tmp"):
        pve3.write(f"boot/vmlinuz-{kernel}", "")
    # Each setting outranks those before it.
    settings = [
        ("etc/default/grub", "GRUB_DEFAULT=0", ["6.8.12-11-pve"]),
        ("etc/default/grub", 'GRUB_DEFAULT="1>2"', []),
        ("etc/default/grub", f'GRUB_DEFAULT="Advanced options>Proxmox VE, with Linux {OLD}"', [OLD]),
        ("etc/default/grub.d/saved.cfg", "GRUB_DEFAULT=saved", ["6.8.12-11-pve"]),
        ("boot/grub/grubenv", f"saved_entry=gnulinux-advanced-1>gnulinux-{NEW}-advanced-1", [NEW]),
        ("etc/kernel/proxmox-boot-pin", "6.5.13-1-pve", ["6.5.13-1-pve"]),
        ("etc/kernel/next-boot-pin", OLD, [OLD]),
    ]

    for name, text, wanted in settings:
        pve3.write(name, f"{text}\n")
        assert told(pve3, "state", "next") == wanted, text


@pytest.mark.release
class TestWithApt:
    def test_a_new_kernel_beside_a_pinned_one_needs_no_reboot(self, player, pve3):
        pve3.write("etc/kernel/proxmox-boot-pin", f"{OLD}\n")
        pve3.publish_kernel(NEW)

        assert [outcomes(night(player))["pve3"] for _ in range(2)] == ["done, 2 packages upgraded", "nothing to do"]

    def test_what_only_a_reboot_loads_is_owed_until_one_has_happened(self, pve3):
        pve3.publish("intel-microcode", "1")
        pve3.publish("ceph-osd", "1")
        pve3.run("dpkg -i /repository/intel* /repository/ceph*")
        pve3.publish("intel-microcode", "2")
        pve3.publish("ceph-osd", "2", postinst="touch /run/reboot-required")
        pve3.publish_kernel(OLD)
        owed = ["/run/reboot-required", f"vmlinuz-{OLD}", "ceph-osd", "intel-microcode"]

        assert [told(pve3, "upgrade", "changed") for _ in range(2)] == [owed, owed]
        pve3.run("/sbin/shutdown -r")
        assert told(pve3, "state", "changed") == []

    def test_a_failed_upgrade_leaves_the_host_drained_and_a_rerun_repairs_it(self, player, site, pve3):
        pve3.publish("tool", "2", postinst="[ -e /opt/mended ]")

        run = night(player, fails="task_failed")
        assert ("error processing package tool" in run.failure["msg"], cordoned(site)) == (True, ["pve3"])

        pve3.write("opt/mended", "")
        night(player)
        assert (pve3.version_of("tool"), cordoned(site)) == ("2 installed", [])

    def test_an_upgrade_whose_dpkg_was_killed_is_finished(self, pve3):
        pve3.publish("tool", "2", postinst="[ -e /opt/killed ] || { touch /opt/killed; kill -9 $PPID; }")
        assert told(pve3, "upgrade", "error")

        assert (told(pve3, "upgrade", "end"), pve3.version_of("tool")) == (["upgrade"], "2 installed")

    def test_a_held_package_is_left_and_is_nothing_to_do(self, pve3):
        pve3.publish("tool", "2")
        pve3.run("apt-mark hold tool")

        assert told(pve3, "look", "install") == []

    def test_a_repository_that_does_not_answer_is_no_proof_of_being_up_to_date(self, pve3):
        pve3.write("etc/apt/sources.list", "deb [trusted=yes] http://127.0.0.1:9/ ./")  # in its own, empty network
        pve3.write("etc/apt/apt.conf.d/retries", 'Acquire::Retries "0";')

        assert told(pve3, "look", "error") == ["apt-get update failed"]

    def test_another_apt_is_waited_for(self, pve3):
        # The script's first pause stands for the moment at which the other apt ends.
        pve3.write("sbin/sleep", "#!/bin/sh\nrm /var/lib/apt/lists/lock\n")
        (pve3.root / "sbin/sleep").chmod(0o755)
        pve3.write("packages.sh", SCRIPT.read_text().replace("PATH=", "PATH=/sbin:"))
        with (pve3.root / "var/lib/apt/lists/lock").open("w") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)

            assert "berth cause E: Could not get lock" in pve3.run("sh /packages.sh look 0 none", check=False).stdout
            assert "berth end look" in pve3.run("sh /packages.sh look 600 none").stdout
