"""Creating, starting, stopping, changing, renaming and deleting an instance."""

from __future__ import annotations

import uuid
from dataclasses import replace
from typing import Any

from lab.lxd import config, validation
from lab.lxd.errors import ApiError, bad_request
from lab.lxd.model import MIB, Instance, timestamp
from lab.lxd.operations import Work
from lab.lxd.state import State

LIVE_VM_KEYS = ("limits.cpu", "limits.memory", "cluster.evacuate", "boot.", "cloud-init.", "snapshots.")


def renew_cloud_init(instance: Instance) -> None:
    instance.config["volatile.cloud-init.instance-id"] = str(uuid.uuid4())


def create(lxd: State, instance: Instance, then_start: bool) -> Work:
    """The record is listed from the start, while the image is still being unpacked."""
    key = instance.project, instance.name
    if key in lxd.instances:
        raise ApiError(
            'Failed creating instance record: Add instance info to the database: This "instances" entry already exists',
            409,
        )
    try:
        validation.check_instance(lxd, instance)
    except ApiError as error:
        raise ApiError(f"Failed creating instance record: {error}") from None
    instance.config.setdefault("volatile.uuid", str(uuid.uuid4()))
    instance.config["volatile.apply_template"] = "create"
    renew_cloud_init(instance)
    serial = next(lxd.serials)
    instance.address = f"10.77.{serial // 200}.{serial % 200 + 10}"
    lxd.instances[key] = instance
    try:
        yield "create", instance.name
    except ApiError:
        lxd.instances.pop(key, None)
        raise
    if then_start:
        yield from start(lxd, instance)


def start(lxd: State, instance: Instance) -> Work:
    yield "start", instance.name
    if instance.running:
        raise ApiError("The instance is already running")
    validation.check_can_run(lxd, instance, instance.location)
    for number, (name, device) in enumerate(lxd.expanded_devices(instance).items()):
        if device["type"] == "nic" and "hwaddr" not in device:
            tail = bytes([*map(int, instance.address.split(".")[2:]), number]).hex(":")
            instance.config.setdefault(f"volatile.{name}.hwaddr", f"00:16:3e:{tail}")
    instance.config.pop("volatile.apply_template", None)
    instance.config["volatile.last_state.power"], instance.last_used_at = "RUNNING", timestamp()
    instance.status, instance.cpu_seconds, instance.memory_at_boot = "Running", 0.0, lxd.memory_of(instance) or 0


def stop(lxd: State, instance: Instance, outage: str, restarting: bool = False) -> Work:
    yield "stop", instance.name
    if not instance.running:
        raise ApiError("The instance is already stopped")
    if outage == "shutdown" and instance.ignores_shutdown:
        raise ApiError('Failed shutting down instance, status is "Running": context deadline exceeded')
    instance.status, instance.config["volatile.last_state.power"] = "Stopped", "STOPPED"
    instance.outages.append(outage)
    if instance.ephemeral and not restarting:
        del lxd.instances[instance.project, instance.name]


def restart(lxd: State, instance: Instance, outage: str) -> Work:
    yield from stop(lxd, instance, outage, restarting=True)
    yield from start(lxd, instance)


def freeze(instance: Instance, frozen: bool) -> Work:
    yield "update", instance.name
    if not instance.running:
        raise ApiError("The instance isn't running")
    instance.status = "Frozen" if frozen else "Running"


def delete(lxd: State, instance: Instance, stage: str = "delete") -> Work:
    yield stage, instance.name
    if config.is_true(lxd.expanded_config(instance).get("security.protection.delete")):
        raise ApiError("Instance is protected")
    lxd.instances.pop((instance.project, instance.name), None)


def rename(lxd: State, instance: Instance, name: str, stage: str = "rename") -> Work:
    yield stage, name
    if instance.running:
        raise ApiError(f"Renaming of running {'instance' if instance.is_vm else 'container'} not allowed")
    del lxd.instances[instance.project, instance.name]
    instance.name = name
    lxd.instances[instance.project, name] = instance
    renew_cloud_init(instance)


def update(lxd: State, instance: Instance, **fields: Any) -> None:
    changed = replace(instance, **fields)
    changed.config = {key: value for key, value in changed.config.items() if value}
    validation.check_profiles(lxd, instance.project, changed.profiles)
    validation.check_quotas(lxd, changed)
    try:
        validation.check_instance(lxd, changed)
    except ApiError as error:
        raise ApiError(f"Invalid config: {error}") from None
    before, after = lxd.expanded_config(instance), lxd.expanded_config(changed)
    keys = {key for key in before | after if before.get(key) != after.get(key)}
    if instance.running:
        _check_live_change(lxd, changed, keys)
    if keys.intersection(config.CLOUD_INIT_KEYS):
        renew_cloud_init(changed)
    vars(instance).update(vars(changed))


def _check_live_change(lxd: State, changed: Instance, keys: set[str]) -> None:
    memory = lxd.memory_of(changed)
    if not changed.is_vm:
        if "limits.memory" in keys and memory is not None and memory < changed.memory_used:
            raise ApiError('Failed setting cgroup item "memory.limit_in_bytes": device or resource busy')
        return
    for key in sorted(keys):
        if not key.startswith((*LIVE_VM_KEYS, *config.FREE_PREFIXES)) or key == "limits.memory.hugepages":
            raise ApiError(f'Key "{key}" cannot be updated when VM is running')
    if "limits.cpu" in keys and (
        changed.architecture != "x86_64" or not changed.config.get("limits.cpu", "1").isdigit()
    ):
        raise bad_request('Key "limits.cpu" cannot be updated when VM is running')
    if "limits.memory" in keys and memory > changed.memory_at_boot and not lxd.flavour.has("memory_hotplug"):
        raise ApiError(
            "Failed updating memory limit: Cannot increase memory size beyond boot time size when VM is running"
            f" (Boot time size {changed.memory_at_boot // MIB}MiB, new size {memory // MIB}MiB)"
        )
