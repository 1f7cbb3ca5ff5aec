"""Whether a site, its login and its images are fit for each of Berth's jobs."""

from __future__ import annotations

from collections.abc import Iterator

from ...interface import Finding
from ..client import Api
from ..config import VIRTUAL_MACHINE
from ..server import Server
from .listing import Listing

_MOVES_UNASKED = ("cluster.healing_threshold", "cluster.rebalance.interval")


def findings(api: Api, listing: Listing) -> Iterator[Finding]:
    server = listing.server
    yield Finding("login", "ok", f"{server.user}, which sees every project")
    if lack := why_read_only(server):
        yield Finding("privileges", "warning", lack)
    yield Finding("version", "ok", f"{server.product} {server.environment.get('server_version')}")
    if server.clustered:
        yield from _of_cluster(listing)
    yield from _of_images(api, listing)


def why_read_only(server: Server) -> str | None:
    may_write = server.entitlements is None or "admin" in server.entitlements
    return None if may_write else "to change the site, the login needs `admin` on the server"


def _of_cluster(listing: Listing) -> Iterator[Finding]:
    server, voters = listing.server, [member for member in listing.members.values() if member.votes]
    up = sum(member.online for member in voters)
    message = f"{up} of {len(voters)} voters are online"
    if up - 1 > len(voters) // 2:
        yield Finding("quorum", "ok", message)
    else:
        yield Finding("quorum", "warning", f"{message}, so a drain of one needs `allow: [lose_quorum]`")
    if server.moves_by_copying:
        yield Finding("version", "warning", "it moves no VM live, which takes LXD 5.0.3 or later")
    for key in (key for key in _MOVES_UNASKED if server.config.get(key, "0") != "0"):
        yield Finding(
            "cluster", "warning", f"with {key}, {server.product} moves instances without regard to Berth's rules"
        )
    if "instances.placement.scriptlet" in server.config:
        yield Finding("cluster", "warning", "Berth does not know what the placement scriptlet would say")
    for vm_id, twin in sorted(listing.twins.items()):
        yield Finding("cluster", "warning", f"{twin.name} on {twin.host} is a copy of {vm_id}, from a move")


def _of_images(api: Api, listing: Listing) -> Iterator[Finding]:
    found = [
        Finding("images", "ok", f"{alias['name']} ({project}): {_kind(image.get('type'))} for {image['architecture']}")
        for project, row in sorted(listing.projects.items())
        if project == "default" or (row.get("config") or {}).get("features.images") == "true"
        for image in api.rows("/images", project=project)
        for alias in image.get("aliases") or ()
    ]
    copy = f"`{listing.server.command} image copy`"
    yield from found or [Finding("images", "warning", f"no image has an alias, which provisioning needs; see {copy}")]


def _kind(image_type: object) -> str:
    return "a VM" if image_type == VIRTUAL_MACHINE else "a container"
