"""Follows each page of docs/guides to the letter, on the lab.

A YAML block that opens with `# NAME` is saved as that file, a shell block is run, and each line of a text block must
be in the output of the shell block before it.
"""

import re
import subprocess
from pathlib import Path

import pytest
import yaml

pytestmark = [pytest.mark.playbook, pytest.mark.release]

GUIDES = Path(__file__).parents[3] / "docs" / "guides"


def follow(project, page, stand_ins=None):
    connection = {"BERTH_PROVIDER": "proxmox", "PROXMOX_URL": project.connection["api_url"]}
    environment = project.environment | connection | {"PROXMOX_TOKEN": project.connection["api_token"]}
    project.write("inventory/group_vars/all/site.yml", {})
    output = ""
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", (GUIDES / page).read_text(), re.DOTALL):
        if kind == "yaml":
            name = block.partition("\n")[0].removeprefix("# ")
            (project.folder / name).write_text((stand_ins or {}).get(name, block))
        elif kind == "sh":
            output = run(block, project.folder, environment)
        else:
            assert [line for line in block.splitlines() if timeless(line) not in timeless(output)] == []


def run(command, folder, environment):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(["sh", "-ec", command], cwd=folder, env=environment, timeout=600, **options)
    print(done.stdout)
    assert done.returncode == (2 if "# fails" in command else 0)
    return done.stdout


def timeless(text):
    return re.sub(r"\d+ s\b", "N s", text)


def places(site):
    return {guest.name: (guest.node, guest.running) for guest in site.guests.values()}


def test_each_guide_has_a_test():
    tests = Path(__file__).read_text()

    assert [page.name for page in GUIDES.glob("*.md") if f'follow(project, "{page.name}"' not in tests] == []


def test_provision(project, site):
    before = places(site)

    follow(project, "provision.md")

    made = {name: node for name, (node, _) in places(site).items() if name not in before}
    assert sorted(made) == ["cp-1", "cp-2", "cp-3", "sql-1"]
    assert len({made[f"cp-{number}"] for number in (1, 2, 3)}) == 3


def test_drain(project, site):
    before = places(site)

    follow(project, "drain.md")

    assert (places(site), len(site.migrations), site.guest("gpu-1").stops) == (before, 4, 1)


def test_right_size(project, site):
    follow(project, "right-size.md")

    app = site.guest("app-1")
    assert (app.cores, app.memory_mib, app.running) == (5, 12 * 1024, True)


def test_what_if(project, site):
    follow(project, "what-if.md")

    assert site.writes == []


def test_check_site(project, site):
    follow(project, "../check-site.md")

    assert site.writes == []


def test_report(project, site):
    follow(project, "../report.md")

    assert "<h1>Drain of pve1</h1>" in (project.folder / "drain.html").read_text()
    assert ("gpu-1" in (project.folder / "berth-report.html").read_text(), site.writes) == (True, [])


def test_output(project, site):
    follow(project, "../output.md")

    assert site.guest("app-1").node == "pve2"


def test_patch_a_cluster(project, site):
    """The page's own tasks would upgrade and reboot this machine."""
    before = places(site)
    note = [{"shell": "echo {{ berth_host }} >> {{ lookup('env', 'PWD') }}/patched", "delegate_to": "localhost"}]
    project.write("group_vars/all.yml", {"berth_stable_for": 0})

    follow(project, "patch-a-cluster.md", {"patch.yml": yaml.safe_dump(note)})

    assert (sorted((project.folder / "patched").read_text().split()), places(site)) == (sorted(site.nodes), before)
