"""Instances: listing them, and the requests that begin their operations."""

from __future__ import annotations

from lab.lxd import config, lifecycle, moves, placement, validation
from lab.lxd.api.catalogue import images_of
from lab.lxd.errors import ApiError, bad_request, forbidden, missing
from lab.lxd.model import Image, Instance, Json, Member, timestamp
from lab.lxd.operations import Work
from lab.lxd.routing import Call, etag_of, route, sync
from lab.lxd.state import State
from lab.serving import Reply

STATUS_CODES = {"Running": 103, "Stopped": 102, "Frozen": 110, "Error": 112}
NEVER = "0001-01-01T00:00:00Z"
EDITABLE = ("config", "devices", "profiles", "ephemeral", "description")


def _status(status: str) -> Json:
    return {"status": status, "status_code": STATUS_CODES[status]}


def _etag(instance: Instance) -> str:
    return etag_of(instance.architecture, instance.config, instance.devices, instance.ephemeral, instance.profiles)


def _render(lxd: State, instance: Instance, full: bool) -> Json:
    """Of a dead member's instance, only what the others know without asking it."""
    known = {key: getattr(instance, key) for key in ("name", "project", "type")} | {"stateful": False}
    known |= {"location": lxd.location_of(instance.location), "last_used_at": NEVER}
    if lxd.members[instance.location].dead:
        empty = ["config", "devices", "profiles", *(("state", "backups", "snapshots") if full else ())]
        blank = {"architecture": "", "description": "", "ephemeral": False, "created_at": NEVER}
        return known | _status("Error") | blank | dict.fromkeys(empty)
    known |= {
        key: getattr(instance, key) for key in (*EDITABLE, "architecture", "created_at", "last_used_at")
    } | _status(instance.status)
    known |= {"expanded_config": lxd.expanded_config(instance), "expanded_devices": lxd.expanded_devices(instance)}
    if full:
        known["state"] = _state(lxd, instance)
        known |= {key: [{"name": name} for name in getattr(instance, key)] or None for key in ("backups", "snapshots")}
    return known


def _state(lxd: State, instance: Instance) -> Json:
    up, devices = instance.running, lxd.expanded_devices(instance)
    network = {"lo": {"addresses": [], "hwaddr": "", "host_name": "", "state": "up", "type": "loopback"}}
    for name, device in devices.items():
        if device["type"] == "nic":
            address = {"family": "inet", "address": device.get("ipv4.address", instance.address), "netmask": "24"}
            network[device.get("name", name)] = {
                "addresses": [address | {"scope": "global"}] if instance.has_agent or not instance.is_vm else [],
                "hwaddr": device.get("hwaddr") or instance.config.get(f"volatile.{name}.hwaddr", ""),
                "host_name": f"veth{name}",
                "state": "up",
                "type": "broadcast",
            }
    root = next(name for name, device in devices.items() if device is config.root_disk(devices))
    return _status(instance.status) | {
        # A directory cannot tell its size.
        "disk": {} if lxd.pool_of(instance).driver == "dir" else {root: {"usage": instance.disk_used}},
        "memory": {"usage": up * instance.memory_used, "usage_peak": 0, "swap_usage": 0, "swap_usage_peak": 0},
        "cpu": {"usage": int(up * instance.cpu_seconds * 1e9)},
        "network": network if up else None,
        "pid": up * 4242,
        "processes": up * 2,
    }


@route("GET", "instances")
def listing(call: Call) -> list[Json]:
    lxd, projects = call.lxd, call.projects("instance_all_projects")
    lxd.count_cpu_time()
    found = [one for _, one in sorted(lxd.instances.items()) if one.project in projects]
    return call.listing("instances", [_render(lxd, one, call.recursion > 1) for one in found])


@route("GET", "instances/*")
def read(call: Call, name: str) -> Reply:
    instance = call.instance(name)
    return sync(_render(call.lxd, instance, call.recursion > 0), etag=_etag(instance))


@route("GET", "instances/*/state")
def state(call: Call, name: str) -> Json:
    call.lxd.count_cpu_time()
    return _state(call.lxd, call.instance(name))


def _image(call: Call, source: Json) -> Image:
    if source.get("type") != "image":
        raise bad_request(f"Unknown source type {source.get('type', '')}")
    for image in images_of(call.lxd, call.project):
        if source.get("alias") in image.aliases or image.fingerprint.startswith(source.get("fingerprint") or "-"):
            return image
    raise missing("Image alias" if "alias" in source else "Image")


def _destination(call: Call, instance: Instance) -> Member:
    lxd, target = call.lxd, call.query.get("target", "")
    if target and not lxd.clustered:
        raise bad_request("Target only allowed when clustered")
    limits = lxd.project(call.project).config
    barred = config.is_true(limits.get("restricted")) and limits.get("restricted.cluster.target") != "allow"
    if target and barred and not call.identity.admin:
        raise ApiError("This project doesn't allow cluster member targeting", 500 if lxd.flavour.original else 403)
    if target and not target.startswith("@"):
        return lxd.member(target)
    if target and not lxd.flavour.original:
        instance.config["volatile.cluster.group"] = target[1:]
    if member := placement.choose(lxd, instance, target[1:] or None):
        return member
    raise bad_request("No suitable cluster member could be found")


@route("POST", "instances")
def create(call: Call) -> Reply:
    lxd, body = call.lxd, call.body
    call.need(call.identity.edits(call.project))
    lxd.project(call.project)
    image = _image(call, body.get("source", {}))
    keys = {key: value for key, value in body.get("config", {}).items() if value}
    keys |= {"image.os": "busybox", "volatile.base_image": image.fingerprint}
    kind, profiles = body.get("type") or "container", body.get("profiles", ["default"])
    instance = Instance(
        call.project, body.get("name", ""), "", kind, image.architecture, keys, body.get("devices", {}), profiles
    )
    instance.ephemeral, instance.description = body.get("ephemeral", False), body.get("description", "")
    validation.check_profiles(lxd, call.project, profiles)
    config.check_name(instance.name)
    # 5.0.2 forgets the quotas when it chooses the member itself.
    if "target" in call.query or not (lxd.flavour.original and lxd.clustered):
        validation.check_quotas(lxd, instance)
    member = lxd.reach(_destination(call, instance).name)
    if member.evacuated:
        raise forbidden("Cluster member is evacuated")
    instance.location = member.name

    def work() -> Work:
        if kind != image.type:
            raise ApiError(f"Requested image's type '{image.type}' doesn't match instance type '{kind}'")
        if member.architecture != image.architecture:
            raise ApiError("Requested architecture isn't supported by this host")
        yield from lifecycle.create(
            lxd, instance, body.get("start", False) and lxd.flavour.has("instance_create_start")
        )

    return call.begin("Creating instance", work(), instance)


@route("PUT", "instances/*/state")
def power(call: Call, name: str) -> Reply:
    lxd, body, instance = call.lxd, call.body, call.instance(name, to_edit=True)
    # A timeout of 0, which is also what leaving it out gives, does not wait for the guest.
    outage = "power cut" if body.get("force") or not body.get("timeout") else "shutdown"
    actions = {
        "start": ("Starting", lifecycle.start(lxd, instance)),
        "stop": ("Stopping", lifecycle.stop(lxd, instance, outage)),
        "restart": ("Restarting", lifecycle.restart(lxd, instance, outage)),
        "freeze": ("Freezing", lifecycle.freeze(instance, True)),
        "unfreeze": ("Unfreezing", lifecycle.freeze(instance, False)),
    }
    if body.get("action") not in actions:
        raise bad_request(f"Unknown action: '{body.get('action', '')}'")
    if body["action"] != "stop" and lxd.members[instance.location].evacuated:
        raise forbidden("Cluster member is evacuated")
    verb, work = actions[body["action"]]
    return call.begin(f"{verb} instance", work, instance)


@route("PATCH", "instances/*")
def patch(call: Call, name: str) -> None:
    body, instance = call.body, call.instance(name, to_edit=True)
    call.match(_etag(instance))
    fields = {key: body[key] for key in EDITABLE if key in body}
    fields |= {key: getattr(instance, key) | body.get(key, {}) for key in ("config", "devices")}
    if not call.lxd.flavour.incus:
        fields.setdefault("description", "")
    lifecycle.update(call.lxd, instance, **fields)


@route("PUT", "instances/*")
def put(call: Call, name: str) -> Reply:
    body, instance = call.body, call.instance(name, to_edit=True)
    call.match(_etag(instance))

    def work() -> Work:
        yield "update", name
        lifecycle.update(call.lxd, instance, **{key: body.get(key, type(getattr(instance, key))()) for key in EDITABLE})

    return call.begin("Updating instance", work(), instance)


@route("POST", "instances/*")
def move_or_rename(call: Call, name: str) -> Reply:
    lxd, body = call.lxd, call.body
    if "target" in call.query and body.get("migration"):
        call.need(call.identity.edits(call.project))
        instance, live = lxd.instance(name, call.project), body.get("live", not lxd.flavour.incus)
        target = _destination(call, instance)
        moves.check(lxd, instance, target, live)
        return call.begin("Migrating instance", moves.move(lxd, instance, target, live), instance)
    instance, new_name = call.instance(name, to_edit=True), body.get("name") or name
    config.check_name(new_name)
    if (call.project, new_name) in lxd.instances:
        raise ApiError(f'Name "{new_name}" already in use', 409)
    return call.begin("Renaming instance", lifecycle.rename(lxd, instance, new_name), instance)


@route("DELETE", "instances/*")
def delete(call: Call, name: str) -> Reply:
    instance = call.instance(name, to_edit=True)
    if instance.running:
        raise bad_request("Instance is running")
    return call.begin("Deleting instance", lifecycle.delete(call.lxd, instance), instance)


@route("GET", "instances/*/backups")
def backups(call: Call, name: str) -> list[Json]:
    found = [{"name": backup, "created_at": timestamp()} for backup in call.instance(name).backups]
    return call.listing(f"instances/{name}/backups", found)


@route("POST", "instances/*/backups")
def back_up(call: Call, name: str) -> Reply:
    instance, backup = call.instance(name, to_edit=True), call.body["name"]

    def work() -> Work:
        yield "update", name
        instance.backups.append(backup)

    return call.begin("Backing up instance", work(), instance)
