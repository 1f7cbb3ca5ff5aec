"""How much more a costly move must gain than a cheap one."""

from __future__ import annotations

from math import sqrt

from ...model.move_cost import MoveCost
from ...model.units import GIB

_USUAL_DATA = 16 * GIB
_FOR_A_RESTART = 2


def effort(cost: MoveCost, vms: int = 1) -> float:
    """It is 1 for each VM that copies nothing. Data counts by its root, or no large VM could ever leave a hot host."""
    return sqrt(vms * (vms + cost.copies.total / _USUAL_DATA)) + _FOR_A_RESTART * cost.restarts


def disk_effort(disk: int) -> float:
    """For a balance by allocation, where a VM's memory is what its move gains, and so is no reason to spare it."""
    return sqrt(1 + disk / (4 * _USUAL_DATA))
