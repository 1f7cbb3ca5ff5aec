"""The tags of cluster-api-provider-maas, so that each tool sees the other's control planes and cordons."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..._engine.errors import InputError
from ..._engine.model import NO_NAMES, Cordon, Names

PREFIX = "maas-lxd-"
MEMBER = "maas-lxd-wlc-cp"
MAINTENANCE = "maas-lxd-host-maintenance"
NO_SCHEDULE = "maas-lxd-host-noschedule"
CORDON_TAGS = frozenset({MAINTENANCE, NO_SCHEDULE})

_CLUSTER = "maas-lxd-wlc-"
_OPERATION = "maas-lxd-hcp-op-"
_LONGEST_ID = 63


def cluster_tag(cluster: str) -> str:
    # Go lowers a capital I with a dot to one letter, and Python to two.
    lowered = cluster.replace("\u0130", "i").lower()
    sanitised = re.sub(r"[^a-z0-9]+", "-", lowered).strip("-")[:_LONGEST_ID].rstrip("-")
    return _CLUSTER + (sanitised or "x")


def member_tags(cluster: str | None) -> Names:
    return frozenset({MEMBER, cluster_tag(cluster)}) if cluster else NO_NAMES


def refuse_collisions(clusters: Iterable[str]) -> None:
    first: dict[str, str] = {}
    for cluster in sorted(clusters):
        tag = cluster_tag(cluster)
        if tag == MEMBER:
            raise InputError(f"control plane '{cluster}' would get the tag {tag}, which every member has; rename it")
        if first.setdefault(tag, cluster) != cluster:
            raise InputError(
                f"control planes '{first[tag]}' and '{cluster}' would share the tag {tag}. "
                "If they are one, spell them alike; otherwise rename one"
            )


def cluster_of(tags: Names, spellings: Iterable[str]) -> str | None:
    """The control plane that a machine's tags put it in, by the first of the spellings that fits."""
    clusters = sorted(tag for tag in tags - {MEMBER} if tag.startswith(_CLUSTER)) if MEMBER in tags else []
    if not clusters:
        return None
    return next((one for one in spellings if cluster_tag(one) in clusters), clusters[0].removeprefix(_CLUSTER))


def in_operation(tags: Names) -> bool:
    return any(tag.startswith(_OPERATION) for tag in tags)


def tags_for_a_cordon(present: Names) -> Names:
    """The tags to add. Beside an operation's tag, having both would make that project delete control-plane VMs."""
    if not in_operation(present):
        return CORDON_TAGS - present
    return NO_NAMES if present & CORDON_TAGS else frozenset({NO_SCHEDULE})


def foreign_cordon(present: Names, ours: Names) -> Cordon | None:
    theirs = present & CORDON_TAGS
    if not (in_operation(present) and theirs == CORDON_TAGS):
        theirs -= ours
    if not theirs:
        return None
    return Cordon("cluster-api", f"tagged {' and '.join(sorted(theirs))}", MAINTENANCE in theirs, native=True)
