"""The tasks that start, stop and destroy a guest."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lab.proxmox import hotplug
from lab.proxmox.errors import ApiError
from lab.proxmox.model import Guest, Node, is_on
from lab.proxmox.tasks import Steps, Task, Wait
from lab.proxmox.volumes import disks, has_linked_clones

if TYPE_CHECKING:
    from lab.proxmox.state import State


def check_can_run(cluster: State, guest: Guest, node: Node) -> None:
    """Free memory is left out on purpose: Proxmox does not look at it."""
    if guest.is_vm and guest.cores > node.cpus:
        raise ApiError(f"MAX {node.cpus} vcpus allowed per VM on this node")
    if guest.is_vm:
        hotplug.check_size(guest)
    for bridge in guest.bridges:
        if bridge not in node.bridges:
            raise ApiError(f"bridge '{bridge}' does not exist")
    for key, mapping in cluster.mapped_devices(guest).items():
        if node.name not in mapping.nodes:
            raise ApiError(f"device mapping for '{key}' not found on node '{node.name}'")


def start(cluster: State, kind: str, task: Task) -> Steps:
    guest = cluster.load(task.node, kind, task.vmid)
    if guest.is_template:
        raise ApiError(f"you can't start a {'vm' if guest.is_vm else 'CT'} if it's a template")
    # Starting a hibernated VM is how it is woken.
    if guest.config.get("lock") == "suspended":
        del guest.config["lock"]
    guest.check_unlocked()
    if guest.running:
        raise ApiError(f"{guest.label} {guest.vmid} already running")
    guest.apply_pending()
    check_can_run(cluster, guest, cluster.nodes[guest.node])
    yield Wait.WORK
    guest.running = True


def stop(cluster: State, kind: str, force: bool, task: Task) -> Steps:
    guest = cluster.load(task.node, kind, task.vmid)
    guest.check_unlocked()
    yield Wait.WORK
    if guest.running and guest.ignores_shutdown and not force:
        raise ApiError("VM quit/powerdown failed - got timeout" if guest.is_vm else "container did not stop")
    guest.power_off()


def check_removable(cluster: State, guest: Guest, purge: bool, force: bool) -> None:
    who = f"{guest.label} {guest.vmid}"
    if is_on(guest.config.get("protection")):
        raise ApiError(f"can't remove {who} - protection mode enabled")
    if not guest.is_vm:
        guest.check_unlocked()
    if not purge and guest.vmid in cluster.ha.services:
        raise ApiError(f"unable to remove {who} - used in HA resources and purge parameter not set.")
    if not purge and cluster.replication.get(guest.vmid):
        raise ApiError(
            f"There is a replication job '{guest.vmid}-0' for guest '{guest.vmid}' - Please remove that first."
        )
    if guest.running and guest.is_vm:
        raise ApiError(f"{who} is running - destroy failed")
    if guest.running and not force:
        raise ApiError(f"unable to destroy {who} - container is running")


def destroy(cluster: State, kind: str, purge: bool, force: bool, task: Task) -> Steps:
    guest = cluster.load(task.node, kind, task.vmid)
    check_removable(cluster, guest, purge, force)
    guest.check_unlocked()
    for disk in disks(guest):
        if has_linked_clones(cluster, guest, disk):
            raise ApiError(f"base volume '{disk.volid}' is still in use by linked cloned")
    guest.config["lock"] = "destroyed"
    try:
        yield Wait.WORK
    finally:
        guest.config.pop("lock", None)
    guest.power_off()
    if cluster.guests.get(guest.vmid) is guest:
        cluster.remove_guest(guest.vmid)
