"""Members, their groups and their resources."""

from __future__ import annotations

from lab import timing
from lab.lxd import placement
from lab.lxd.api.catalogue import space
from lab.lxd.errors import ApiError, bad_request
from lab.lxd.model import Json, Member
from lab.lxd.routing import Call, etag_of, route, sync
from lab.lxd.state import State
from lab.serving import Reply

MESSAGES = {
    "Online": "Fully operational",
    "Evacuated": "Unavailable due to maintenance",
    "Offline": "No heartbeat for 25s",
}
EDITABLE = ("roles", "failure_domain", "description", "config", "groups")


def _roles(lxd: State, member: Member) -> list[str]:
    voter = "database-voter" if lxd.flavour.lxd_6 else "database"
    leader = ["database-leader"] if lxd.flavour.lxd_6 else ["database-leader", voter]
    return [
        *member.roles,
        *{"leader": leader, "voter": [voter], "standby": ["database-standby"], "spare": []}[member.duty],
    ]


def _render(lxd: State, member: Member) -> Json:
    return {key: getattr(member, key) for key in (*EDITABLE, "architecture", "status")} | {
        "server_name": lxd.location_of(member.name),
        "url": f"https://{member.name}.lab.invalid:8443",
        "roles": _roles(lxd, member),
        "database": member.duty != "spare",
        "message": MESSAGES[member.status],
    }


def _etag(lxd: State, member: Member) -> str:
    return etag_of([_render(lxd, member)[key] for key in EDITABLE])


@route("GET", "cluster")
def cluster(call: Call) -> Json:
    lxd = call.lxd
    return {"server_name": lxd.front.name if lxd.clustered else "", "enabled": lxd.clustered, "member_config": []}


@route("GET", "cluster/members")
def listing(call: Call) -> list[Json]:
    if not call.lxd.clustered:
        raise ApiError("Node is not clustered")
    return call.listing("cluster/members", [_render(call.lxd, one) for one in call.lxd.members.values()], "server_name")


@route("GET", "cluster/members/*")
def read(call: Call, name: str) -> Reply:
    member = call.lxd.member(name)
    return sync(_render(call.lxd, member), etag=_etag(call.lxd, member))


@route("PUT", "cluster/members/*")
@route("PATCH", "cluster/members/*")
def edit(call: Call, name: str) -> None:
    lxd, body = call.lxd, call.body
    call.need(call.identity.admin)
    member = lxd.member(name)
    call.match(_etag(lxd, member))
    roles, config = body.get("roles", []), body.get("config", {})
    if not lxd.flavour.lxd_6 and ("database" in roles) != member.votes:
        raise bad_request(f"The 'database' role cannot be {'dropped' if member.votes else 'added'} at this time")
    if not body.get("groups"):
        raise bad_request("Cluster members need to belong to at least one group")
    if not set(body["groups"]) <= set(lxd.groups):
        raise ApiError("Update cluster groups: Failed to get cluster group ID: Cluster group not found", 404)
    for key in config:
        if not key.startswith("user.") and key != "scheduler.instance":
            raise ApiError(f'Invalid cluster configuration key "{key}"')
    if config.get("scheduler.instance", "") not in ("", "all", "group", "manual"):
        raise ApiError('Invalid cluster configuration key "scheduler.instance" value')
    member.roles = [role for role in roles if not role.startswith("database")]
    member.config = {key: value for key, value in config.items() if value}
    member.groups, member.description = body["groups"], body.get("description", "")
    member.failure_domain = body.get("failure_domain") or "default"


def _memory_used(lxd: State, member: Member) -> int:
    return member.own_memory + sum(one.memory_used for one in lxd.instances_on(member.name) if one.running)


@route("GET", "cluster/members/*/state", "cluster_member_state")
def state(call: Call, name: str) -> Json:
    lxd, member = call.lxd, call.lxd.reach(name)
    load = sum(one.load for one in lxd.instances_on(name) if one.running)
    system = {
        "uptime": int(timing.now() - member.booted_at),
        "load_averages": [load] * 3,
        "total_ram": member.memory,
        "free_ram": member.memory - _memory_used(lxd, member),
        **dict.fromkeys(("shared_ram", "buffered_ram", "total_swap", "free_swap"), 0),
        "processes": 200,
    }
    return {"sysinfo": system, "storage_pools": {pool: space(lxd, pool, member) for pool in lxd.pools}}


@route("POST", "cluster/members/*/state")
def evacuate_or_restore(call: Call, name: str) -> Reply:
    call.need(call.identity.admin)
    member, body = call.lxd.reach(name), call.body
    actions = {"evacuate": ("Evacuating", placement.evacuate), "restore": ("Restoring", placement.restore)}
    if body.get("action") not in actions:
        raise bad_request(f'Unknown action "{body.get("action", "")}"')
    verb, work = actions[body["action"]]
    return call.begin(f"{verb} cluster member", work(call.lxd, member, body.get("mode", "")))


@route("GET", "cluster/groups")
def groups(call: Call) -> list[Json]:
    members = call.lxd.members.values()
    found = [
        {"name": name, "description": description, "members": [one.name for one in members if name in one.groups]}
        for name, description in call.lxd.groups.items()
    ]
    return call.listing("cluster/groups", found)


@route("POST", "cluster/groups")
def add_group(call: Call) -> Reply:
    call.need(call.identity.admin)
    call.lxd.groups[call.body["name"]] = call.body.get("description", "")
    return sync(status=201)


@route("GET", "resources")
def resources(call: Call) -> Json:
    member = call.target
    cores = [{"core": core, "threads": [{"id": core, "thread": 0, "online": True}]} for core in range(member.cores)]
    socket = {"name": "Lab processor", "vendor": "Lab", "socket": 0, "cores": cores}
    huge_pages = {"hugepages_total": 0, "hugepages_used": 0, "hugepages_size": 2 << 20}
    return {
        "cpu": {"architecture": member.architecture, "sockets": [socket], "total": member.cores},
        "memory": {"total": member.memory, "used": _memory_used(call.lxd, member), **huge_pages},
    }
