"""The option `metrics`, whose keys are the names or ids of VMs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from .._engine.formats import fields, sizing
from .._engine.model import Fleet

T = TypeVar("T")


def by_vm_id(fleet: Fleet, read: Mapping[str, T], written: Mapping[Any, object]) -> dict[str, T]:
    """What was `read` from the option, once its keys and its units have been held against the site."""
    ids = ids_of(fleet, read, "metrics")
    fields.refuse_repeats(((id, f"metrics.{reference}") for reference, id in ids.items()), "VM with the id")
    for key, figures in written.items():
        sizing.check_scale(figures, fleet.vms[ids[fields.name(key, "metrics")]].memory, f"metrics.{key}")
    return {id: read[reference] for reference, id in ids.items()}


def ids_of(fleet: Fleet, references: Iterable[str], path: str) -> Mapping[str, str]:
    found = {}
    for reference in sorted(references):
        if (vm := fleet.find(reference, path)) is None:
            raise fleet.not_found(reference, path)
        found[reference] = vm.id
    return found
