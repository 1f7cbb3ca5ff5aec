"""Looking at operations, and waiting for one."""

from __future__ import annotations

from lab.lxd.errors import ApiError, missing
from lab.lxd.model import Json
from lab.lxd.operations import Operation
from lab.lxd.routing import Call, failure, route
from lab.serving import Reply


def _find(call: Call, key: str) -> Operation:
    if key not in call.lxd.operations:
        raise missing("Operation")
    return call.lxd.operations[key]


@route("GET", "operations")
def listing(call: Call) -> Json:
    projects, by_status = call.projects("operations_get_query_all_projects"), {}
    for operation in call.lxd.operations.values():
        if operation.project in projects:
            by_status.setdefault(operation.status.lower(), []).append(operation.render())
    return {status: call.listing("operations", found, "id") for status, found in by_status.items()}


@route("GET", "operations/*")
def read(call: Call, key: str) -> Json:
    return _find(call, key).render()


@route("GET", "operations/*/wait")
def wait(call: Call, key: str) -> Json | Reply:
    """No time passes: the operation ends at once or, if it is held, the wait runs out at once."""
    operation, flavour = _find(call, key), call.lxd.flavour
    while operation.running and not operation.held and call.query.get("timeout") != "0":
        operation.advance(call.lxd.stage_seconds)
    if operation.status == "Success" or flavour.original or flavour.incus:
        return operation.render()
    return failure(operation.error or ApiError("context deadline exceeded"), 200)
