"""The stages that are YAML: hooks, facts, ha-manager and the inventory."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Tasks:
    """What only Ansible can do. The task file `file` finds `given` in `__berth_now`."""

    title: str
    file: str
    given: Mapping[str, Any] = field(default_factory=dict)


def keeping(fact: str) -> Tasks:
    """The stage that sets a fact to the result which the step before it has handed over."""
    return Tasks(f"Keep the result in {fact}", "keep", {"fact": fact})
