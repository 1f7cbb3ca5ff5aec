"""The tags of a guest that are not Berth's marks, and ProxLB's among them as rules."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..._engine.model import Names, Rules

PREFIX = "berth."


def split(tags: object) -> Names:
    return frozenset(re.split(r"[;,\s]+", str(tags or ""))) - {""}


def registered(options: Mapping[str, Any]) -> Names:
    """The tags that the datacenter reserves for privileged users."""
    listed = options.get("registered-tags")
    return split(";".join(map(str, listed)) if isinstance(listed, list) else listed)


def plain(tags: Iterable[str]) -> Names:
    """Everybody else's tags, in the lower case that Proxmox gives them by default."""
    return frozenset(tag.lower() for tag in tags if not tag.lower().startswith(PREFIX))


def proxlb_rules(tags: Names, nodes: Iterable[str]) -> Rules:
    """A pin to a node that is not in the cluster is passed over, as ProxLB does."""

    def groups(prefix: str) -> Names:
        return frozenset(tag.removeprefix(f"{prefix}_") for tag in tags if tag.startswith(prefix))

    pins = groups("plb_pin")
    return Rules(
        affinity=groups("plb_affinity"),
        anti_affinity=groups("plb_anti_affinity"),
        only_hosts=frozenset(node for node in nodes if node.lower() in pins) if pins else pins,
        move="never" if groups("plb_ignore") else None,
    )
