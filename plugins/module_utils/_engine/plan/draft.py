"""A planner's answer: the steps that change a site, and the blockers that stand in the way."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..model import NO_NAMES, Names, Vm
from ..steps import Blocker, Step, Terms


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What a planner learned on the way, for its caller. No step depends on it."""

    to_inspect: Names = NO_NAMES  # the ids of VMs that a better plan may move, once it is known that they can
    left_to_platform: tuple[Vm, ...] = ()  # the VMs that a drain leaves for the platform itself to move
    explanation: Mapping[str, str] = field(default_factory=dict)  # by name, why each VM is where it is
    verdicts: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by VM and host


@dataclass(frozen=True)
class Draft(Terms):
    """The steps that a planner proposes on the terms of its task, and what it could not do."""

    steps: tuple[Step, ...] = ()
    blockers: tuple[Blocker, ...] = ()
    warnings: tuple[str, ...] = ()
    findings: Findings = field(default_factory=Findings)
