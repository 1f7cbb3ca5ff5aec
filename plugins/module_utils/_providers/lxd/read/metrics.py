"""What instances use, from each member's metrics. LXD keeps no history, so a rate takes two readings."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...common import clock
from ...common.parallel import in_parallel
from ...common.waiting import sleep
from ..client import Api
from ..config import MIB
from ..server import Server

_LINE = re.compile(
    r"^(?:lxd|incus)_(cpu_seconds_total|memory_(?:MemTotal|MemAvailable|Cached)_bytes)\{(.*)\} ([-+\d.e]+)$", re.M
)
_LABEL = re.compile(r'(\w+)="([^"]*)"')
_NOT_BUSY = ("idle", "iowait", "steal")
_CACHE_SECONDS = 8
_LONGEST_WATCH = 24


@dataclass(frozen=True)
class Reading:
    cpu_seconds: float  # since it started
    memory: int | None  # MiB
    with_cache: bool  # of a VM without its agent, only the size of its process is known


class Use(NamedTuple):
    cores: float
    last: Reading


Readings = Mapping[str, Reading]  # by the id of an instance


def read_metrics(api: Api, server: Server, hosts: Collection[str]) -> dict[str, Readings]:
    """By host. One that does not answer is left out."""
    texts = in_parallel(lambda host: api.ask_member(server.target(host), "/metrics"), sorted(hosts))
    return {host: _parsed(text) for host, text in zip(sorted(hosts), texts, strict=True) if isinstance(text, str)}


def watch(api: Api, server: Server, hosts: Collection[str], window: int) -> dict[str, dict[str, Use]]:
    """By host and instance, the mean use from now on, for as much of `window` as a task can well wait."""
    before = _fresh(api, server, hosts)
    sleep(min(window, _LONGEST_WATCH))
    found: dict[str, dict[str, Use]] = {}
    for host, (ended, readings) in _fresh(api, server, before).items():
        began, earlier = before[host]
        found[host] = {}
        for vm_id in readings.keys() & earlier.keys():
            spent = readings[vm_id].cpu_seconds - earlier[vm_id].cpu_seconds
            if spent >= 0:  # or it was restarted meanwhile
                found[host][vm_id] = Use(round(spent / (ended - began), 3), readings[vm_id])
    return found


def _fresh(api: Api, server: Server, hosts: Collection[str]) -> dict[str, tuple[float, Readings]]:
    """Readings with the time that they are of. A member repeats its last ones for 8 s, so a change is waited for."""
    stale = read_metrics(api, server, hosts)
    fresh: dict[str, tuple[float, Readings]] = {}
    for tries_left in range(_CACHE_SECONDS, -1, -1):
        if stale.keys() == fresh.keys():
            break
        sleep(1)
        for host, readings in read_metrics(api, server, stale.keys() - fresh.keys()).items():
            if readings != stale[host] or not tries_left:
                fresh[host] = clock.now(), readings
    return fresh


def _parsed(text: str) -> Readings:
    figures: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for metric, written, value in _LINE.findall(text):
        labels = dict(_LABEL.findall(written))
        if labels.get("mode") not in _NOT_BUSY:
            own = figures[f"{labels.get('project')}/{labels.get('name')}"]
            own[metric] += float(value)
            own["is_vm"] = labels.get("type") == "virtual-machine"
    return {vm_id: _reading(own) for vm_id, own in figures.items()}


def _reading(figures: Mapping[str, float]) -> Reading:
    total = figures["memory_MemTotal_bytes"]
    return Reading(
        cpu_seconds=figures["cpu_seconds_total"],
        memory=max(round((total - figures["memory_MemAvailable_bytes"]) / MIB), 1) if total else None,
        with_cache=bool(figures["is_vm"]) and not figures["memory_Cached_bytes"],
    )
