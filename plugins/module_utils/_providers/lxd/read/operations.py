"""The operations that are running on instances."""

from __future__ import annotations

import re
from collections.abc import Collection
from urllib.parse import parse_qs, unquote, urlsplit

from ...common.parallel import in_parallel
from ...interface import Json
from ..client import Api
from ..config import DEFAULT_PROJECT
from ..server import Server

_INSTANCE = re.compile(r"/1\.0/(?:instances|containers|virtual-machines)/([^/]+)")


def running_on(api: Api, server: Server, projects: Collection[str]) -> dict[str, set[str]]:
    """By the id of an instance, the descriptions of its operations. A shell or a console holds nothing up."""
    at_once = len(projects) > 1 and "operations_get_query_all_projects" in server.extensions

    def listed(project: str) -> list[tuple[str, Json]]:
        query = {"all_projects": "true"} if at_once else {"project": project}
        by_status = api.get("/operations", recursion=1, **query) or {}
        return [(project, one) for status in ("pending", "running") for one in by_status.get(status, ())]

    found: dict[str, set[str]] = {}
    for operations in in_parallel(listed, [DEFAULT_PROJECT] if at_once else sorted(projects)):
        for project, operation in (pair for pair in operations if pair[1].get("class") == "task"):
            for vm_id in _instances_of(operation, project):
                found.setdefault(vm_id, set()).add(str(operation.get("description", "")))
    return found


def is_a_move(descriptions: Collection[str]) -> bool:
    return any("migrating" in description.lower() for description in descriptions)


def _instances_of(operation: Json, project: str) -> set[str]:
    """Older versions leave the project out of an address, and the newest name the instance in the metadata."""
    addresses = [one for some in (operation.get("resources") or {}).values() for one in some or ()]
    urls = map(urlsplit, [*addresses, (operation.get("metadata") or {}).get("entity_url") or ""])
    return {
        f"{parse_qs(url.query).get('project', [project])[0]}/{unquote(found[1])}"
        for url in urls
        if (found := _INSTANCE.match(url.path))
    }
