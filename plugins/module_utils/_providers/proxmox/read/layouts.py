"""The size that a guest's configuration gives it, the sizes that it can have, and the settings for another."""

from __future__ import annotations

import math
import re
from bisect import bisect
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate

from ...._engine.model import Obstacle, Size, Sizing
from ...._engine.model.units import CORE, GIB, cores
from ...interface import Json
from .. import config
from ..client import Api
from .listing import Guest

_DEFAULT_MEMORY = 512
_DIMM_SIZES, _DIMMS_OF_A_SIZE = 8, 32
# What a VM with memory hotplug can address: with the 40 bits of a virtual CPU model, and at the very most.
_USUAL_REACH, _WIDEST_REACH = 512 * GIB, 4096 * GIB


@dataclass(frozen=True)
class Layout:
    """One configuration."""

    settings: Json
    container: bool = False
    node_cpus: int = 0

    def number(self, key: str, default: int = 0) -> Fraction:
        return Fraction(str(self.settings.get(key, default)))

    def plugs(self, feature: str) -> bool:
        return feature in re.split(r"[;,\s]+", str(self.settings.get("hotplug", "")))

    @property
    def sockets(self) -> int:
        return int(self.number("sockets", 1))

    @property
    def slots(self) -> int:
        """The CPUs that a VM has a place for."""
        return config.cpu_count(self.settings)

    @property
    def size(self) -> Size:
        memory = config.properties(self.settings.get("memory"))
        if self.container:
            count = self.number("cores") or self.number("cpulimit") or self.node_cpus
        else:
            count = min(self.number("vcpus") or self.slots, self.slots)
        return Size(math.ceil(count * CORE), int(memory.get("") or memory.get("current") or _DEFAULT_MEMORY))

    @property
    def memory_steps(self) -> tuple[int, ...]:
        """The only sizes that it starts with, if there are such."""
        huge = str(self.settings.get("hugepages")) == "1024"
        base = GIB * self.sockets if huge else GIB
        if not self.plugs("memory"):
            return tuple(range(base, _WIDEST_REACH + 1, base)) if huge else ()
        smallest = GIB if huge else GIB // 2
        dimms = (smallest << size for size in range(_DIMM_SIZES) for _ in range(_DIMMS_OF_A_SIZE))
        wide = config.cpu_type(self.settings) in ("host", "max") or "phys-bits" in str(self.settings.get("cpu"))
        reach = _WIDEST_REACH if wide else _USUAL_REACH
        return tuple(step for step in accumulate(dimms, initial=base) if step <= reach)

    @property
    def memory_fault(self) -> str | None:
        """Why its memory keeps a VM from starting."""
        if self.plugs("memory") and not config.is_on(self.settings.get("numa")):
            return "memory hotplug needs `numa: 1`"
        steps, memory = self.memory_steps, self.size.memory
        if not steps or memory in steps:
            return None
        place = bisect(steps, memory)
        nearest = " or ".join(map(str, steps[max(place - 1, 0) : place + 1]))
        cause = "memory hotplug" if self.plugs("memory") else "1 GiB hugepages"
        return f"{memory} MiB is not a valid size with {cause}; the nearest is {nearest}"

    @property
    def start_fault(self) -> str | None:
        """Why its size keeps a VM from starting on any node."""
        if self.number("vcpus") > self.slots:
            return f"it has {self.number('vcpus')} vcpus, and {self.slots} cores to put them on"
        return self.memory_fault

    @property
    def fault(self) -> str | None:
        """Why its size keeps a guest from starting."""
        if not self.container and self.slots > self.node_cpus:
            return f"it would have {self.slots} cores, and its node has {self.node_cpus}"
        return self.start_fault


@dataclass(frozen=True)
class Layouts:
    """A guest's configuration as it is in force, and as it will be after a restart."""

    now: Layout
    next: Layout

    @classmethod
    def read(cls, api: Api, guest: Guest, node_cpus: int) -> Layouts:
        rows = api.get(guest.path("pending"))
        now = {row["key"]: row["value"] for row in rows if "value" in row}
        later = {row["key"]: row.get("pending", row.get("value")) for row in rows if not row.get("delete")}
        return cls(*(Layout(settings, guest.kind == "lxc", node_cpus) for settings in (now, later)))

    @property
    def sizes(self) -> tuple[Size, Size]:
        return self.now.size, self.next.size

    def sizing(self, most_memory: int) -> Sizing:
        now, later = self.sizes
        if self.now.container:
            return Sizing(whole_cores=not self._has_only_a_quota)
        if config.numbered(self.next.settings, "numa"):
            return Sizing(Obstacle("numa", "its cpu and memory are laid out by hand (numa0), which Berth leaves alone"))
        # A smaller size that is pending in spite of hotplug is one that the guest has refused.
        return Sizing(
            whole_cores=True,
            live_cpu=self.now.slots * CORE if self.now.plugs("cpu") and later.cpu >= now.cpu else 0,
            live_memory=self.now.plugs("memory") and later.memory >= now.memory,
            memory_steps=tuple(step for step in self.now.memory_steps or self.next.memory_steps if step <= most_memory),
            defers=True,
            pending=None if later == now else later,
        )

    def plugs_in(self, key: str, value: object) -> bool:
        """Whether a running guest is given this setting at once."""
        if key == "vcpus":
            return self.now.plugs("cpu") and int(str(value or 0)) <= self.now.slots
        return self.now.container or (key == "memory" and self.now.plugs("memory"))

    def settings_for(self, size: Size) -> Json:
        """What these keys are to be after a restart. None is no such key."""
        cpu = self._container_cpu(size.cpu) if self.now.container else self._vm_cpu(size.cpu // CORE)
        memory = self.now.settings.get("memory") if size.memory == self.now.size.memory else size.memory
        floor = {"balloon": size.memory} if self.next.number("balloon") > size.memory else {}
        return {**cpu, "memory": memory, **floor}

    @property
    def _has_only_a_quota(self) -> bool:
        return bool(self.now.number("cpulimit")) and not self.now.number("cores")

    def _container_cpu(self, cpu: int) -> Json:
        if cpu == self.now.size.cpu:
            return {}
        if self._has_only_a_quota:
            return {"cpulimit": cores(cpu)}
        # A quota that let it use all of its cores goes on doing so. A lower one is somebody's throttle.
        outgrown = 0 < self.now.number("cores") <= self.now.number("cpulimit") < cores(cpu)
        return dict.fromkeys(("cores", "cpulimit") if outgrown else ("cores",), cores(cpu))

    def _vm_cpu(self, count: int) -> Json:
        now, later = self.now, self.next
        if now.size.cpu == later.size.cpu == count * CORE:
            return {}
        topology = {key: now.settings.get(key) for key in ("sockets", "cores", "vcpus")}
        if now.size.cpu == count * CORE:
            return topology
        counts_vcpus = now.plugs("cpu") or "vcpus" in now.settings
        if counts_vcpus and count <= now.slots:
            # Somebody may have stored more slots and kept the size, to let it grow later.
            spare = later.size.cpu == now.size.cpu and later.slots >= count
            return ({} if spare else topology) | {"vcpus": count}
        per_socket = math.ceil(count / now.sockets)
        if per_socket * now.sockets > now.node_cpus:
            return {"sockets": 1, "cores": count, "vcpus": count if "vcpus" in now.settings else None}
        # To delete `vcpus` would plug in every free slot at once.
        exact = per_socket * now.sockets == count and "vcpus" not in now.settings
        return topology | {"cores": per_socket, "vcpus": None if exact else count}
