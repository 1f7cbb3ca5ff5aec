"""A lab, and a project folder from which ansible-playbook runs against it."""

import json
import os
import re
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

import lab.aws
import lab.lxd
import lab.lxd.sites
import lab.maas
import lab.proxmox
from lab.maas.sites import empty_site
from lab.machines.machine import CONNECTION_PLUGINS, Machine
from lab.proxmox.sites import ceph_site

LAB_PROGRAMS = Path(lab.proxmox.__file__).with_name("bin")
HOOKS = ("before_drain", "before_move", "after_move", "after_restore")
SETTINGS = "[defaults]\ninventory = inventory\nshow_custom_stats = true\n[connection]\npipelining = true\n"


@dataclass
class Run:
    output: str

    @property
    def changed(self):
        return sum(map(int, re.findall(r" : ok=\d+ +changed=(\d+)", self.output)))

    @property
    def artifacts(self):
        return json.loads(re.search(r"^\tRUN: (.*)", self.output, re.MULTILINE)[1])


class Project:
    def __init__(self, folder, connection, **environment):
        self.folder = folder
        self.connection = connection
        self.write("inventory/group_vars/all/site.yml", {"berth_connection": self.connection})
        self.add_hosts()
        (folder / "ansible.cfg").write_text(SETTINGS)
        foreign = ("PROXMOX_", "MAAS_", "LXD_", "BERTH_", "ANSIBLE_")
        self.environment = {key: value for key, value in os.environ.items() if not key.startswith(foreign)} | {
            "ANSIBLE_CONFIG": str(folder / "ansible.cfg"),
            "ANSIBLE_HOME": str(folder / ".ansible"),
            "BERTH_LAB_URL": connection.get("api_url", ""),
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
            "PATH": os.pathsep.join([str(LAB_PROGRAMS), str(Path(sys.executable).parent), os.defpath]),
            **environment,
        }

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump(content, sort_keys=False))
        return name

    def add_hosts(self, *names, python=sys.executable):
        """Inventory hosts that are really this machine."""
        local = {"ansible_connection": "local", "ansible_python_interpreter": python}
        self.write("inventory/hosts.yml", {"all": {"hosts": {name: dict(local) for name in names}}})

    def add_machines(self, *names):
        """Hosts with real apt. Their variables hold for the project's inventory, and for one in its folder."""
        machines = {name: Machine(self.folder / "machines" / name, node=name) for name in names}
        self.write("inventory/hosts.yml", {"all": {"hosts": dict.fromkeys(names)}})
        for name, machine in machines.items():
            for folder in ("inventory/host_vars", "host_vars"):
                self.write(f"{folder}/{name}.yml", machine.inventory_variables)
        # Should a host ever lack those variables, Ansible must still reach neither this machine nor any other.
        self.environment |= {"ANSIBLE_CONNECTION_PLUGINS": str(CONNECTION_PLUGINS), "ANSIBLE_TRANSPORT": "lab_machine"}
        return machines

    def hooks(self, *names):
        """The variables for hooks that only say that they ran. `hook_calls` reads that back."""
        said = "{{ berth_host }} {{ berth_vm.name | default('') }}"
        return {
            f"berth_{name}": self.write(f"hooks/{name}.yml", [{"debug": {"msg": f"<hook {name} {said}>"}}])
            for name in names or HOOKS
        }

    def hook_calls(self, run):
        return re.findall(r"<hook (.*?) ?>", run.output)

    def run(self, playbook, *flags, fails=False, on_line=None, **variables):
        """`playbook` is the name of one of Berth's, or a list of plays. `on_line` sees output as it appears."""
        name = f"berth.placement.{playbook}" if isinstance(playbook, str) else self.write("site.yml", playbook)
        lines = []
        with subprocess.Popen(
            [Path(sys.executable).with_name("ansible-playbook"), name, "-e", json.dumps(variables), *flags],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            watchdog = threading.Timer(300, process.kill)
            watchdog.start()
            for line in process.stdout:
                lines.append(line)
                if on_line:
                    on_line(line)
            watchdog.cancel()
        print("".join(lines))  # pytest shows it if the test fails
        assert process.returncode == (2 if fails else 0)
        return Run("".join(lines))


@pytest.fixture
def site():
    return ceph_site(task_seconds=0.005)


@pytest.fixture
def project(site, tmp_path):
    with lab.proxmox.Server(site) as server:
        yield Project(tmp_path, {"provider": "proxmox", "api_url": server.url, "api_token": site.token})


@pytest.fixture
def maas():
    return empty_site(stage_seconds=0.005)


@pytest.fixture
def maas_project(maas, tmp_path_factory):
    with lab.maas.Server(maas) as server:
        connection = {"provider": "maas", "api_url": server.url, "api_token": maas.api_key}
        yield Project(tmp_path_factory.mktemp("maas"), connection)


@pytest.fixture
def lxd():
    return lab.lxd.sites.empty_site()


@pytest.fixture
def lxd_project(lxd, tmp_path_factory):
    with lab.lxd.Server(lxd) as server:
        yield Project(tmp_path_factory.mktemp("lxd"), {"provider": "lxd", "api_url": server.url})


@pytest.fixture
def aws():
    return lab.aws.Aws(state_seconds=0.005)


@pytest.fixture
def aws_project(aws, tmp_path_factory):
    """A task that names no endpoint gets the lab's from the environment, which has dummy keys for every test."""
    with lab.aws.Server(aws) as server:
        connection = {"provider": "aws", **aws.connection(server.url)}
        yield Project(tmp_path_factory.mktemp("aws"), connection, AWS_URL=server.url)
