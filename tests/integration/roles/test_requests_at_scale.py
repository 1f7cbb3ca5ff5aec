"""What a drain, a preview and the inventory cost on a large cluster, in requests and in bytes received."""

import json
from dataclasses import dataclass
from importlib import import_module

import pytest
import yaml

from lab.proxmox.sites import empty_site
from support import modules

PLUGINS = "ansible_collections.berth.placement.plugins"
Wire = import_module(f"{PLUGINS}.module_utils._providers.proxmox.wire").Wire
FULL = pytest.param((32, 3000), id="32 nodes", marks=pytest.mark.release)


@pytest.fixture(params=[pytest.param((12, 120), id="12 nodes"), FULL])
def site(request):
    nodes, guests = request.param
    cluster = empty_site(nodes=nodes, task_seconds=0.005)
    cluster.add_ceph()
    for number in range(guests):
        cluster.add_vm(100 + number, f"vm-{number}", f"pve{1 + number % nodes}", cores=1, memory=256, disk_gib=1)
    for node in cluster.nodes:
        cluster.set_cpus(node, 64)
    cluster.settle()
    return cluster


@dataclass
class Meter:
    requests: int = 0
    received: int = 0


@pytest.fixture
def meter(monkeypatch):
    """A function that gives the figures since it was last called."""
    send, sizes = Wire.send, []

    def counting(self, *request):
        sizes.append(0)
        data = send(self, *request)
        sizes.append(len(json.dumps({"data": data})))
        return data

    def read():
        taken = Meter(sizes.count(0), sum(sizes))
        sizes.clear()
        return taken

    monkeypatch.setattr(Wire, "send", counting)
    return read


def test_a_drain_with_hooks_makes_at_most_twice_the_requests(player, site, meter):
    player.run("drain", berth_hosts="pve2")
    plain = meter()
    player.run("restore", berth_hosts="pve2", berth_return_vms=False)
    for guest in [guest for guest in site.guests.values() if (guest.vmid - 100) % len(site.nodes) == 1]:
        site.move_by_hand(guest.vmid, "pve2") if not guest.is_template else None
    meter()
    run = player.run("drain", berth_hosts="pve2", **player.hooks("before_move", "after_move"))
    hooked = meter()

    print(plain, hooked)
    assert len(run.hook_calls) == len(site.migrations) >= 20
    assert plain.received < 30e6
    assert hooked.requests <= 2 * plain.requests


def test_a_rolling_preview_reads_one_configuration_for_each_guest_of_its_hosts(player, site, meter):
    player.run("rolling_maintenance", check=True, berth_hosts="pve2")
    one = meter()
    player.run("rolling_maintenance", check=True)
    every = meter()

    print(one, every)
    for_nodes, guests = 25 * len(site.nodes), len(site.guests)
    assert one.requests < for_nodes + guests / len(site.nodes)
    assert every.requests < for_nodes + guests


def test_the_inventory_makes_no_request_for_a_guest_unless_asked_to(player, site, meter):
    read_members = import_module(f"{PLUGINS}.plugin_utils._inventory.members").read_members
    default = yaml.safe_load(import_module(f"{PLUGINS}.inventory.fleet").DOCUMENTATION)["options"]["inspect"]["default"]
    call = modules.Call(dict.fromkeys(modules.options.COMMON) | player.connection, True, {})

    members = read_members(call, default)

    print(meter())
    assert len(members) == len(site.nodes) + len(site.guests) - 1
    assert [one.path for one in site.requests if "/qemu/" in one.path] == []
