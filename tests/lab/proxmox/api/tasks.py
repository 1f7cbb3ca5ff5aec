"""Reading tasks and their logs."""

from __future__ import annotations

from lab.proxmox import tables
from lab.proxmox.errors import bad_parameters
from lab.proxmox.model import Json, split_list
from lab.proxmox.routing import Call, route
from lab.proxmox.tasks import Task

PAGE = 50


def _is_own(call: Call, task: Task) -> bool:
    """A user owns the tasks of its tokens, but a token only its own."""
    return call.caller.name in {task.user, task.user.partition("!")[0]}


def _describe(task: Task) -> Json:
    user, _, token = task.user.partition("!")
    row = {"upid": task.upid, "node": task.node, "type": task.type, "id": str(task.vmid), "user": user}
    return (
        row
        | {"pid": task.pid, "pstart": task.pstart, "starttime": task.starttime}
        | ({"tokenid": token} if token else {})
    )


def _ending(task: Task) -> Json:
    return {} if task.running else {"status": task.exitstatus, "endtime": task.endtime}


def _named(call: Call) -> Task:
    upid = call.params["upid"]
    task = call.cluster.tasks.by_upid.get(upid)
    # A task's files are only on the node that ran it.
    if task is None or task.node != call.node:
        parses = upid.startswith("UPID:") and upid.count(":") == 8
        raise bad_parameters({"upid": "no such task" if parses else "unable to parse worker upid"})
    if not _is_own(call, task):
        call.need(f"/nodes/{call.node}", "Sys.Audit")
    return task


def _passes_filters(params: Json, task: Task) -> bool:
    outcomes = split_list("warning,error,unknown" if params.get("errors") else params.get("statusfilter", ""))
    return (
        {"archive": not task.running, "active": task.running, "all": True}[params.get("source", "archive")]
        and params.get("typefilter", task.type) == task.type
        and params.get("vmid", task.vmid) == task.vmid
        and params.get("userfilter", "").lower() in task.user.lower()
        and params.get("since", 0) <= task.starttime <= params.get("until", task.starttime)
        and (not outcomes or task.outcome in outcomes)
    )


@route("GET /cluster/tasks")
def cluster_tasks(call: Call) -> list[Json]:
    auditor = call.may("/", "Sys.Audit")
    tasks = (task for task in reversed(call.cluster.tasks.by_upid.values()) if auditor or _is_own(call, task))
    return [_describe(task) | _ending(task) for task in tasks]


@route("GET /nodes/{node}/tasks", tables.TASK_LIST)
def node_tasks(call: Call) -> list[Json]:
    auditor = call.may(f"/nodes/{call.node}", "Sys.Audit")
    rows = [
        _describe(task) | {"status": "RUNNING"} | _ending(task)
        for task in reversed(call.cluster.tasks.by_upid.values())
        if task.node == call.node and (auditor or _is_own(call, task)) and _passes_filters(call.params, task)
    ]
    return rows[call.params.get("start", 0) :][: call.params.get("limit", PAGE)]


@route("GET /nodes/{node}/tasks/{upid}/status")
def status(call: Call) -> Json:
    task = _named(call)
    return _describe(task) | (
        {"status": "running"} if task.running else {"status": "stopped", "exitstatus": task.exitstatus}
    )


@route("GET /nodes/{node}/tasks/{upid}/log", tables.TASK_LOG)
def log(call: Call) -> list[Json]:
    lines = [{"n": number, "t": text} for number, text in enumerate(_named(call).log or ["no content"], 1)]
    # Here, unlike in the task list, a limit of 0 means no limit.
    return lines[call.params.get("start", 0) :][: call.params.get("limit", PAGE) or None]
