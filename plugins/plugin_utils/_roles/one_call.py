"""What the roles share that are one call of a module, and have no hooks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .run import Run
from .stages import Stage


def call_and_publish(run: Run, module: str, options: Mapping[str, Any], fact: str) -> list[Stage]:
    result = run.call(module, {**run.settings.limits(), **run.settings.saved_plan(), **options}, shown=True)
    return [run.publish(fact, result, result["plan"])]
