"""The API's description of itself, from which some clients build their calls."""

from __future__ import annotations

import re

from lab.maas.model import API, Json
from lab.maas.routing import RESOURCES, Call, Resource

RESTFUL = {"GET": "read", "POST": "create", "PUT": "update", "DELETE": "delete"}


def _handler(resource: Resource, origin: str) -> Json:
    return {
        "name": f"{resource.name}Handler",
        "doc": "",
        "path": API + resource.path,
        "uri": origin + API + resource.path,
        "params": re.findall(r"\{(\w+)\}", resource.path),
        "actions": [
            {"name": op or RESTFUL[method], "doc": "", "method": method, "op": op, "restful": op is None}
            for method, op in resource.handlers
        ],
    }


@Resource("Describe", "describe/", public=True, hidden=True).on("GET")
def describe(call: Call) -> Json:
    shown = [(resource.public, _handler(resource, call.origin)) for resource in RESOURCES if not resource.hidden]
    return {
        "doc": "",
        "hash": f"lab-{call.maas.version}",
        "handlers": [handler for _, handler in shown],
        "resources": [
            {"name": handler["name"], "anon": handler if public else None, "auth": None if public else handler}
            for public, handler in shown
        ],
    }
