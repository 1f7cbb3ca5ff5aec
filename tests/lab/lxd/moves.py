"""Moving an instance to another member."""

from __future__ import annotations

from copy import deepcopy

from lab.lxd import config, lifecycle, validation
from lab.lxd.errors import ApiError, bad_request, unreachable
from lab.lxd.model import Instance, Member, timestamp
from lab.lxd.operations import Work
from lab.lxd.state import State

SAME_PLACE = "Target must be different than instance's current location"


def check(lxd: State, instance: Instance, target: Member, live: bool) -> None:
    """What is refused at once, without an operation."""
    incus, source = lxd.flavour.incus, lxd.members[instance.location]
    if target.offline:
        raise bad_request("Target cluster member is offline")
    if source.dead and not source.offline:
        raise unreachable()
    if incus and instance.running and not source.dead and not live:
        raise bad_request("Instance must be stopped to be moved statelessly")
    if target is source and not lxd.flavour.original:
        raise bad_request("Requested target server is the same as current server" if incus else SAME_PLACE)
    if instance.backups:
        raise bad_request("Instances with backups cannot be moved" if incus else "Instance has backups")


def move(lxd: State, instance: Instance, target: Member, live: bool) -> Work:
    if target.name == instance.location:
        raise ApiError(SAME_PLACE)
    if target.evacuated and not lxd.flavour.original:
        raise ApiError("The destination cluster member is evacuated")
    if lxd.members[instance.location].dead:
        yield from _recover(lxd, instance, target)
        return
    was_running = instance.running
    if was_running and live:
        _check_live(lxd, instance)
    if was_running and live and not lxd.flavour.original:
        validation.check_can_run(lxd, instance, target.name)
        yield from _relocate(lxd, instance, target)
        return
    if was_running:
        yield from lifecycle.stop(
            lxd, instance, "pause" if live else "shutdown" if lxd.flavour.original else "power cut"
        )
    if (instance.project, instance.name) not in lxd.instances:
        raise ApiError("Failed to issue copy instance API request: Instance not found")
    if lxd.flavour.original and not lxd.pool_of(instance).remote:
        instance = yield from _copy_and_rename(lxd, instance, target)
    else:
        yield from _relocate(lxd, instance, target)
    if was_running:
        yield from lifecycle.start(lxd, instance)


def _check_live(lxd: State, instance: Instance) -> None:
    if not instance.is_vm:
        raise ApiError(
            "Live migration is not supported for containers"
            if lxd.flavour.lxd_6
            else f'Failed stopping instance "{instance.name}": Unable to perform container live migration.'
            " CRIU isn't installed"
        )
    if not config.is_true(lxd.expanded_config(instance).get("migration.stateful")):
        raise ApiError("Stateful migration requires migration.stateful to be set to true")


def _check_arrival(lxd: State, instance: Instance, target: Member) -> None:
    if target.dead:
        raise ApiError(f"Failed to connect to destination server: {target.name}: connection refused")
    if target.architecture != instance.architecture:
        raise ApiError("Requested architecture isn't supported by this host")
    validation.check_volumes(lxd, instance, target.name)


def _recover(lxd: State, instance: Instance, target: Member) -> Work:
    """From a dead member, only the record of an instance on a remote pool can move."""
    if not lxd.pool_of(instance).remote:
        raise ApiError("Failed loading instance storage pool: Instance storage pool not found")
    yield from _relocate(lxd, instance, target)
    instance.status = "Stopped"


def _relocate(lxd: State, instance: Instance, target: Member) -> Work:
    yield "copy", instance.name
    _check_arrival(lxd, instance, target)
    instance.location = target.name
    if lxd.flavour.lxd_6:
        instance.config.pop("volatile.cluster.group", None)


def _copy_and_rename(lxd: State, instance: Instance, target: Member) -> Work:
    """The twin has the original's keys and uuid. It stays if the original cannot be deleted, or it renamed."""
    _check_arrival(lxd, instance, target)
    twin = deepcopy(instance)
    twin.name, twin.location = f"lxd-move-of-{instance.config['volatile.uuid']}", target.name
    twin.created_at = timestamp()
    key = twin.project, twin.name
    if key in lxd.instances:
        raise ApiError('Failed to issue copy instance API request: This "instances" entry already exists')
    lxd.instances[key] = twin
    try:
        yield "copy", instance.name
        _check_arrival(lxd, instance, target)
    except ApiError as error:
        lxd.instances.pop(key, None)
        raise ApiError(f"Copy instance operation failed: {error}") from None
    try:
        yield from lifecycle.delete(lxd, instance, "delete-original")
    except ApiError as error:
        raise ApiError(f"Delete instance operation failed: {error}") from None
    yield from lifecycle.rename(lxd, twin, instance.name, "rename-twin")
    return twin
