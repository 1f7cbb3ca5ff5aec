"""The /lab/ endpoints, through which another process sees and ends the simulator."""

from __future__ import annotations

import json
import threading

from lab.aws.account import Aws
from lab.aws.model import Json
from lab.serving import Reply

HOST_FIELDS = ("name", "zone", "instance_type", "instance_family", "state", "tags")
INSTANCE_FIELDS = ("id", "host", "state", "instance_type", "tags", "affinity", "tenancy", "subnet", "stops")


def snapshot(aws: Aws) -> Json:
    instances: Json = {}
    for instance in aws.instances:
        # Names need not be unique, and a duplicate is just what a test would want to notice.
        key = f"{instance.name}#{instance.id}" if instance.name in instances else instance.name or instance.id
        instances[key] = {name: getattr(instance, name) for name in INSTANCE_FIELDS}
    return {
        "hosts": {host.id: {name: getattr(host, name) for name in HOST_FIELDS} for host in aws.hosts.values()},
        "instances": instances,
        "parameters": aws.parameters,
        "writes": len(aws.writes),
    }


def answer(aws: Aws, request: str, asked_to_quit: threading.Event) -> Reply:
    if request == "GET /lab/state":
        with aws.lock:
            return Reply(200, "OK", json.dumps(snapshot(aws)).encode())
    if request == "POST /lab/quit":
        asked_to_quit.set()
        return Reply(200, "OK", b"{}")
    return Reply(404, "Not Found", b"{}")
