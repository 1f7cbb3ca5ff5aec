"""The hooks that Berth ships for Kubernetes, with a stand-in for kubectl."""

import json
import os
from pathlib import Path

import pytest
from integration.maas.helpers import HOST_1, add_made, entry

import lab
from ansible_collections.berth.placement.plugins.module_utils._engine.model import Marks, Vm
from ansible_collections.berth.placement.plugins.module_utils._providers.maas.write.writer import hostname_for

pytestmark = [pytest.mark.playbook, pytest.mark.release]

HOOKS = {"berth_before_move": "berth.placement.kubectl_drain", "berth_after_move": "berth.placement.kubectl_uncordon"}


class Kubernetes:
    def __init__(self, project, nodes):
        self._path = project.folder / "cluster.json"
        self._path.write_text(json.dumps({"nodes": nodes, "calls": []}))
        path = os.pathsep.join([str(Path(lab.__file__).with_name("kubernetes")), project.environment["PATH"]])
        project.environment |= {"KUBECONFIG": str(self._path), "PATH": path}

    @property
    def closed(self):
        """The nodes that are cordoned, or that still have Berth's note."""
        nodes = json.loads(self._path.read_text())["nodes"]
        return [name for name, node in nodes.items() if node.get("unschedulable") or node.get("annotations")]

    def calls(self, verb):
        """The nodes that a command was given for."""
        calls = (call for call in json.loads(self._path.read_text())["calls"] if call[0] == verb)
        return [call[-1].removeprefix("node/") if verb == "wait" else call[1] for call in calls]


def test_only_nodes_are_drained_and_only_berths_cordons_are_lifted(project):
    """dns-1 is no node, and somebody else has cordoned gpu-1."""
    nodes = {"app-1.example.com": {"ready": True}, "app-10": {"ready": True, "provider_id": "proxmox://other/100"}}
    cluster = Kubernetes(project, nodes | {"gpu-1": {"ready": True, "unschedulable": True}})

    project.run("drain", berth_hosts="pve1", berth_allow="restart,shutdown", **HOOKS)

    assert (cluster.calls("drain"), cluster.closed) == (["app-1.example.com", "gpu-1"], ["gpu-1"])
    assert cluster.calls("wait") == cluster.calls("uncordon") == ["app-1.example.com"]


def test_a_pod_that_will_not_go_stops_the_move_and_leaves_the_node_open(project, site):
    cluster = Kubernetes(project, {"db-1": {"ready": True, "stuck": True}})

    project.run("drain", fails=True, berth_hosts="pve3", **HOOKS)

    assert (cluster.calls("drain"), cluster.closed, site.migrations) == (["db-1"], [], [])


def test_a_node_that_is_down_is_not_drained_and_a_failed_move_leaves_it_open(project, site):
    cluster = Kubernetes(project, {"db-1": {"ready": False}})
    site.faults.fail_task("qmigrate", vmid=102)

    project.run("drain", fails=True, berth_hosts="pve3", **HOOKS)

    assert (cluster.calls("cordon"), cluster.calls("drain"), cluster.closed) == (["db-1"], [], [])


def test_a_replaced_vm_keeps_its_cordon_and_its_successor_must_be_ready(maas_project, maas):
    old = add_made(maas, "web", HOST_1, hostname="web-r0a0a")
    new = hostname_for(Vm("", "web", marks=Marks(replaces=old.system_id)))
    cluster = Kubernetes(maas_project, {"web": {"ready": False}, old.hostname: {"ready": True}, new: {"ready": True}})

    maas_project.run("drain", berth_hosts=HOST_1, berth_allow="replace", berth_vms=[entry("web")], **HOOKS)

    assert (cluster.calls("drain"), cluster.calls("wait"), cluster.closed) == ([old.hostname], [new], [old.hostname])
