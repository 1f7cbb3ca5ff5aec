"""What a section of the status is given, and what it yields."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._engine.model import Fleet
from ..._engine.model.policy import Policy
from ..._providers.interface import Provider


@dataclass(frozen=True)
class Site:
    """A site that has just been read whole. A section may ask the provider for more, but only reads."""

    fleet: Fleet
    policy: Policy
    provider: Provider


@dataclass(frozen=True)
class Item:
    """One line for a person, with the same as `facts` for a playbook."""

    message: str
    facts: Mapping[str, Any] = field(default_factory=dict)
