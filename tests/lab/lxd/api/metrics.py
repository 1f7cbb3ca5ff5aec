"""One member's running instances, as OpenMetrics text. Unlike the real daemon, it keeps no answer for 8 seconds."""

from __future__ import annotations

from collections.abc import Iterator

from lab.lxd.model import Instance
from lab.lxd.routing import Call, route
from lab.lxd.state import State
from lab.serving import Reply


def _samples(lxd: State, instance: Instance) -> Iterator[tuple[str, dict[str, str], float]]:
    total = lxd.memory_of(instance) or lxd.members[instance.location].memory
    yield "cpu_seconds_total", {"cpu": "0", "mode": "system"}, instance.cpu_seconds / 4
    yield "cpu_seconds_total", {"cpu": "0", "mode": "user"}, instance.cpu_seconds * 3 / 4
    if instance.is_vm:
        # The agent reports the guest's own counters, and so the time that it did nothing.
        yield "cpu_seconds_total", {"cpu": "0", "mode": "idle"}, 86400 + instance.cpu_seconds * 9
    yield "memory_MemAvailable_bytes", {}, total - instance.memory_used
    yield "memory_MemFree_bytes", {}, total - instance.memory_used
    yield "memory_MemTotal_bytes", {}, total


@route("GET", "metrics")
def metrics(call: Call) -> Reply:
    lxd, only = call.lxd, call.query.get("project")
    call.need(call.identity.sees(only) if only else call.identity.admin or not lxd.flavour.original)
    lxd.count_cpu_time()
    families: dict[str, list[str]] = {}
    for instance in lxd.instances_on(call.target.name):
        if instance.running and only in (None, instance.project) and call.identity.sees(instance.project):
            for name, labels, value in _samples(lxd, instance):
                labels |= {"name": instance.name, "project": instance.project, "type": instance.type}
                listed = ",".join(f'{key}="{text}"' for key, text in labels.items())
                families.setdefault(f"{lxd.flavour.server}_{name}", []).append(f"{{{listed}}} {value:.11g}")
    lines = []
    for name, samples in families.items():
        lines += [
            f"# TYPE {name} {'counter' if name.endswith('_total') else 'gauge'}",
            *(name + one for one in samples),
        ]
    return Reply(200, "OK", "\n".join([*lines, "# EOF", ""]).encode(), "text/plain")
