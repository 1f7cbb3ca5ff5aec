"""The lab's machines must be unable to touch the one that runs the tests."""

from pathlib import Path

import pytest

from lab.machines.machine import Machine, lacking

pytestmark = pytest.mark.skipif(bool(lacking()), reason=str(lacking()))


def test_a_machine_has_packages_and_a_boot_of_its_own_and_cannot_write_ours(tmp_path):
    machine = Machine(tmp_path)

    assert machine.run("[ -w /usr/bin ] || [ -e /run/systemd ] || [ -e /proc/1 ]", check=False).returncode == 1
    assert (machine.version_of("tool"), machine.version_of("apt")) == ("1 installed", "")
    ours = Path("/proc/sys/kernel/random/boot_id").read_text()
    assert machine.run("cat /proc/sys/kernel/random/boot_id").stdout != ours
