"""Projects."""

from __future__ import annotations

from lab.lxd import config
from lab.lxd.errors import ApiError, bad_request, missing
from lab.lxd.model import Json, Profile, Project, url_of
from lab.lxd.routing import Call, route, sync
from lab.lxd.state import FEATURES
from lab.serving import Reply


@route("GET", "projects/*")
def read(call: Call, name: str) -> Json:
    call.need(call.identity.sees(name))
    if (project := call.lxd.projects.get(name)) is None:
        raise missing("Project")
    users = [one.url for one in call.lxd.instances.values() if one.project == name]
    users += [url_of("profiles", profile, name) for profile in project.profiles]
    return {"name": name, "config": project.config, "description": project.description, "used_by": users}


@route("GET", "projects/*/state")
def usage(call: Call, name: str) -> Json:
    limits, lxd = read(call, name)["config"], call.lxd
    inside = [lxd.expanded_config(one) for one in lxd.instances.values() if one.project == name]
    resources = {"instances": {"Limit": int(limits.get("limits.instances", -1)), "Usage": len(inside)}}
    for resource, parse in (("cpu", config.cores), ("memory", config.size)):
        key = f"limits.{resource}"
        used = sum(parse(keys.get(key, "0")) for keys in inside)
        resources[resource] = {"Limit": parse(limits[key]) if key in limits else -1, "Usage": used}
    return {"resources": resources}


@route("GET", "projects")
def listing(call: Call) -> list[Json]:
    return call.listing(
        "projects", [read(call, name) for name in sorted(call.lxd.projects) if call.identity.sees(name)]
    )


@route("POST", "projects")
def create(call: Call) -> Reply:
    call.need(call.identity.admin)
    body = call.body
    name, keys = body.get("name", ""), {f"features.{one}": "true" for one in FEATURES} | body.get("config", {})
    if not name or set(name) & set("/ _'\"*"):
        raise bad_request("Project names may not be empty, or contain slashes, spaces, underscores or quotes")
    for key in keys:
        if not key.startswith(("features.", "limits.", "restricted", "user.")):
            raise bad_request(f'Invalid project configuration key "{key}"')
    if name in call.lxd.projects:
        raise ApiError(
            f'Failed creating project "{name}": Failed adding database record: This "projects" entry already exists',
            409,
        )
    own_profiles = {"default": Profile()} if config.is_true(keys["features.profiles"]) else {}
    call.lxd.projects[name] = Project(keys, body.get("description", ""), own_profiles)
    return sync(status=201)
