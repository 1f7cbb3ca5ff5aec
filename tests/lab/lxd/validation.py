"""What LXD checks of a whole instance when it is created, changed or started. A member's capacity is not among it."""

from __future__ import annotations

from lab.lxd import config
from lab.lxd.errors import ApiError, bad_request
from lab.lxd.model import Instance
from lab.lxd.state import State


def check_profiles(lxd: State, project: str, names: list[str]) -> None:
    for name in names:
        if name not in lxd.profiles(project):
            raise ApiError(f'Requested profile "{name}" doesn\'t exist')


def check_quotas(lxd: State, instance: Instance) -> None:
    limits = lxd.project(instance.project).config
    others = [one for one in lxd.instances.values() if one.project == instance.project and one.name != instance.name]
    if len(others) >= int(limits.get("limits.instances", len(others) + 1)):
        raise ApiError(f'Reached maximum number of instances in project "{instance.project}"')
    for key, read in (("limits.cpu", config.cores), ("limits.memory", config.size)):
        if key not in limits:
            continue
        if key not in lxd.expanded_config(instance):
            raise ApiError(
                f'Instance "{instance.name}" in project "{instance.project}" has no "{key}" config,'
                " either directly or via a profile"
            )
        if sum(read(lxd.expanded_config(one).get(key, "0")) for one in [*others, instance]) > read(limits[key]):
            raise ApiError(
                f'Reached maximum aggregate value "{limits[key]}" for "{key}" in project "{instance.project}"'
            )


def check_instance(lxd: State, instance: Instance) -> None:
    config.check_keys(instance.config, lxd.flavour)
    devices = lxd.expanded_devices(instance)
    config.root_disk(devices)
    stateful = instance.is_vm and config.is_true(lxd.expanded_config(instance).get("migration.stateful"))
    networks = lxd.projects[lxd.owner(instance.project, "networks")].networks
    for name, device in devices.items():
        failed = f'Device validation failed for "{name}"'
        if "type" not in device:
            raise bad_request(f"{failed}: Missing device type in config")
        if "pool" in device and device["pool"] not in lxd.pools:
            raise bad_request(f'{failed}: Failed to get storage pool "{device["pool"]}": Storage pool not found')
        if "network" in device and not (device["network"] in networks and networks[device["network"]].managed):
            raise bad_request(f'{failed}: Error loading network config for "{device["network"]}": Network not found')
        if stateful and (why := _bars_stateful(lxd, device)):
            raise bad_request(f"{failed}: {why}")
    check_volumes(lxd, instance, instance.location)


def _bars_stateful(lxd: State, device: dict[str, str]) -> str | None:
    if device["type"] in config.PASSED_THROUGH or device.get("nictype") in ("physical", "sriov"):
        return (
            f"{device.get('nictype', device['type']).upper()} devices cannot be used when migration.stateful is enabled"
        )
    if config.extra_disks({"": device}) and not ("pool" in device and lxd.pools[device["pool"]].remote):
        return "Only additional disks coming from a shared storage pool are supported with migration.stateful=true"
    return None


def check_volumes(lxd: State, instance: Instance, member: str) -> None:
    for disk in config.extra_disks(lxd.expanded_devices(instance)):
        pool = lxd.pools.get(disk.get("pool", ""))
        if pool and (disk["source"] not in pool.volumes or not (pool.remote or pool.volumes[disk["source"]] == member)):
            raise bad_request("Failed loading custom volume: Storage volume not found")


def check_can_run(lxd: State, instance: Instance, member: str) -> None:
    devices, networks = lxd.expanded_devices(instance), lxd.projects["default"].networks
    for name, device in devices.items():
        if device["type"] == "nic" and "parent" in device:
            parent = networks.get(device["parent"])
            if parent is None or member not in (parent.members or lxd.members):
                raise ApiError(f'Failed to start device "{name}": Parent device "{device["parent"]}" doesn\'t exist')
    stateful = instance.is_vm and config.is_true(lxd.expanded_config(instance).get("migration.stateful"))
    room_for_state = config.size(config.root_disk(devices).get("size.state", "100MiB"))
    if stateful and not lxd.pool_of(instance).remote and room_for_state < lxd.memory_of(instance):
        raise ApiError(
            "When migration.stateful is enabled the root disk's size.state setting should be set to at least the"
            " limits.memory size in order to accommodate the stateful stop file"
        )
