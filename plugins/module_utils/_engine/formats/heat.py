"""The measured load of a host in a fleet file."""

from __future__ import annotations

from ..analysis.heat import Heat
from ..model.host_heat import HostHeat
from ..model.measured import NO_PRESSURE
from . import fields


def read_heat(value: object, path: str) -> HostHeat:
    """Without `hot`, the figures decide. An export states it, since stalls make a host hot at any load."""
    keys = {**dict.fromkeys(("cpu", "memory"), fields.integer(0, 100)), "hot": fields.boolean}
    values = fields.record(value, path, keys)
    cpu, memory = values.get("cpu", 0), values.get("memory", 0)
    return HostHeat(cpu, memory, values.get("hot", Heat((cpu / 100,), (memory / 100,), NO_PRESSURE).hot))
