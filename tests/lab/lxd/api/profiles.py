"""Profiles."""

from __future__ import annotations

from collections.abc import Callable

from lab.lxd import config
from lab.lxd.errors import ApiError, bad_request, forbidden
from lab.lxd.model import Instance, Json, Profile
from lab.lxd.operations import Work
from lab.lxd.routing import Call, etag_of, route, sync
from lab.serving import Reply


def _users(call: Call, project: str, name: str) -> list[Instance]:
    lxd = call.lxd
    sharing = [one for one in lxd.instances.values() if lxd.profiles(one.project) is lxd.profiles(project)]
    return [one for one in sharing if name in one.profiles]


def _render(call: Call, project: str, name: str) -> Json:
    users = [one.url for one in _users(call, project, name) if call.identity.sees(one.project)]
    found = {"name": name, "used_by": users, **vars(call.lxd.profiles(project)[name])}
    return found if call.lxd.flavour.original else found | {"project": project}


def _find(call: Call, name: str, to_edit: bool = False) -> Profile:
    call.need((call.identity.edits if to_edit else call.identity.sees)(call.project))
    if name not in call.lxd.profiles(call.project):
        raise ApiError("Fetch profile: Profile not found", 404)
    return call.lxd.profiles(call.project)[name]


def _given(call: Call) -> Profile:
    body = call.body
    keys = {key: value for key, value in body.get("config", {}).items() if value}
    config.check_keys(keys, call.lxd.flavour)
    return Profile(keys, body.get("devices", {}), body.get("description", ""))


def _carry_out(call: Call, name: str, change: Callable[[], object]) -> Reply:
    def work() -> Work:
        yield "update", name
        change()

    if call.lxd.flavour.has("storage_and_profile_operations"):
        return call.begin("Updating profile", work())
    change()
    return sync()


@route("GET", "profiles")
def listing(call: Call) -> list[Json]:
    lxd, projects = call.lxd, call.projects("profiles_all_projects")
    owners = [name for name in projects if len(projects) == 1 or lxd.owner(name, "profiles") == name]
    return call.listing(
        "profiles", [_render(call, owner, name) for owner in owners for name in sorted(lxd.profiles(owner))]
    )


@route("POST", "profiles")
def create(call: Call) -> Reply:
    call.need(call.identity.edits(call.project))
    profiles, name = call.lxd.profiles(call.project), call.body.get("name", "")
    if not name or "/" in name:
        raise bad_request("Profile names may not contain slashes" if name else "No name provided")
    profile = _given(call)
    if name in profiles:
        raise ApiError(f'Error inserting "{name}" into database: The profile already exists')
    profiles[name] = profile
    return sync(status=201)


@route("GET", "profiles/*")
def read(call: Call, name: str) -> Reply:
    etag = etag_of(vars(_find(call, name)))
    return sync(_render(call, call.project, name), etag=etag)


@route("PUT", "profiles/*")
def put(call: Call, name: str) -> Reply:
    profile = _find(call, name, to_edit=True)
    call.match(etag_of(vars(profile)))
    given = _given(call)
    return _carry_out(call, name, lambda: vars(profile).update(vars(given)))


@route("DELETE", "profiles/*")
def delete(call: Call, name: str) -> None:
    if name == "default":
        raise forbidden('The "default" profile cannot be deleted')
    _find(call, name, to_edit=True)
    if _users(call, call.project, name):
        raise ApiError("Profile is currently in use")
    del call.lxd.profiles(call.project)[name]
