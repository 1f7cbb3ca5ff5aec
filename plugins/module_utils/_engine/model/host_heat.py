"""How busy a host has been, as far as the choice of a host for a VM depends on it."""

from __future__ import annotations

from typing import NamedTuple


class HostHeat(NamedTuple):
    """Means over the window, in whole percent of what the host has, so that noise seldom changes a plan."""

    cpu: int = 0
    memory: int = 0
    hot: bool = False
