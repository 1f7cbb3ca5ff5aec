"""LXD's own choice of a member, and its evacuation. Both count instances, and know no sizes."""

from __future__ import annotations

from lab.lxd import config, lifecycle, moves
from lab.lxd.errors import ApiError
from lab.lxd.model import Instance, Member
from lab.lxd.operations import Work
from lab.lxd.state import State

ORIGIN = "volatile.evacuate.origin"


def choose(lxd: State, instance: Instance, group: str | None = None) -> Member | None:
    """The eligible member with the fewest instances, other than its own."""
    modes = ("all", "group") if group else ("all",)
    members = [
        member
        for member in lxd.members.values()
        if member.status == "Online"
        and member.name != instance.location
        and member.architecture == instance.architecture
        and member.config.get("scheduler.instance", "all") in modes
        and (group is None or group in member.groups)
    ]
    return min(
        _in_placement_group(lxd, instance, members), key=lambda one: len(lxd.instances_on(one.name)), default=None
    )


def _in_placement_group(lxd: State, instance: Instance, members: list[Member]) -> list[Member]:
    name = lxd.expanded_config(instance).get("placement.group")
    if not (group := lxd.projects[instance.project].placement_groups.get(name)):
        return members
    taken = {
        other.location
        for other in lxd.instances.values()
        if other is not instance and other.project == instance.project
        if lxd.expanded_config(other).get("placement.group") == name
    }
    suiting = [member for member in members if not taken or (member.name in taken) == (group["policy"] == "compact")]
    return suiting if suiting or group["rigor"] == "strict" else members


def _way_out(lxd: State, instance: Instance) -> str:
    keys, devices = lxd.expanded_config(instance), lxd.expanded_devices(instance)
    if keys.get("cluster.evacuate", "auto") != "auto":
        return keys["cluster.evacuate"]
    local_disk = any(not ("pool" in disk and lxd.pools[disk["pool"]].remote) for disk in config.extra_disks(devices))
    tied = any(
        one["type"] in config.PASSED_THROUGH or (one["type"] == "nic" and "network" not in one)
        for one in devices.values()
    )
    if local_disk or tied:
        return "stop"
    return "live-migrate" if instance.is_vm and config.is_true(keys.get("migration.stateful")) else "migrate"


def _carry(lxd: State, instance: Instance, target: Member | None, way: str) -> Work:
    """An instance that stays keeps the note that it ran, so that a restore starts it."""
    was_running = instance.running
    live = way == "live-migrate" and target is not None
    if was_running and not live:
        yield from lifecycle.stop(lxd, instance, "shutdown")
        instance.config["volatile.last_state.power"] = "RUNNING"
    if target and (instance.project, instance.name) in lxd.instances:
        yield from moves.move(lxd, instance, target, live)
        if was_running and not live:
            yield from lifecycle.start(lxd, lxd.instance(instance.name, instance.project))


def evacuate(lxd: State, member: Member, mode: str) -> Work:
    member.evacuated = True
    for instance in lxd.instances_on(member.name):
        way = mode if mode and lxd.flavour.has("clustering_evacuation_mode") else _way_out(lxd, instance)
        target = choose(lxd, instance, instance.config.get("volatile.cluster.group")) if "migrate" in way else None
        if target:
            instance.config[ORIGIN] = member.name
        elif "migrate" in way and lxd.flavour.incus:
            member.evacuated = False
            raise ApiError(f'Failed to find a migration target for instance "{instance.name}"')
        yield from _carry(lxd, instance, target, way)


def restore(lxd: State, member: Member, mode: str) -> Work:
    member.evacuated = False
    if mode == "skip" and lxd.flavour.has("clustering_restore_skip_mode"):
        return
    for instance in list(lxd.instances.values()):
        if instance.location == member.name:
            if not instance.running and instance.config.get("volatile.last_state.power") == "RUNNING":
                yield from lifecycle.start(lxd, instance)
        elif instance.config.get(ORIGIN) == member.name:
            del instance.config[ORIGIN]
            yield from _carry(lxd, instance, member, _way_out(lxd, instance))
