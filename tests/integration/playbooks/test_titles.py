"""Names that would steer a terminal, wherever Ansible itself prints them."""

import pytest

pytestmark = pytest.mark.playbook


def test_titles_and_labels_spell_out_control_characters(project, site):
    """One VM is locked at first, so that the other takes its turn and its title."""
    site.guest("db-1").config["name"] = "db\x1b[2J"
    site.add_vm(130, "web\u202egnp", "pve3")
    site.lock_guest(102, "backup", seconds=6)
    silent = project.write("hook.yml", [{"set_fact": {"seen": True}}])

    run = project.run("drain", berth_hosts="pve3", berth_before_move=silent)

    assert [character for character in "\x1b\u202e" if character in run.output] == []
    for name in (r"db\x1b[2J", r"web\u202egnp"):
        assert (f"Move {name}" in run.output, f"(item={name})" in run.output) == (True, True)
