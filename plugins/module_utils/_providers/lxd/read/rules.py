"""LXD's own say on where an instance may live, as Berth's rules."""

from __future__ import annotations

from collections.abc import Mapping

from ...._engine.model import NO_RULES, Names, Rules
from ...interface import Json
from ..config import Config, is_on

CLUSTER_GROUP = "volatile.cluster.group"  # the group that it was created in

_STOPS = ("stop", "stateful-stop", "force-stop")
_BY_POLICY_AND_RIGOR = {
    ("spread", "strict"): "anti_affinity",
    ("spread", "permissive"): "spread_groups",
    ("compact", "strict"): "affinity",
}


def implied_rules(config: Config, project: Json, groups: Mapping[str, Json], members: Mapping[str, Names]) -> Rules:
    """`groups` are the placement groups, and `members` has each member's cluster groups."""
    rules: dict[str, object] = {}
    if config.get("cluster.evacuate") in _STOPS:  # which is the user's own consent to that
        rules |= {"move": "never", "allow": frozenset({"shutdown"})}
    if any(config.get(CLUSTER_GROUP) in some for some in members.values()):
        rules["host_tags"] = frozenset({config[CLUSTER_GROUP]})
    name = f"{project.get('name')}/{config.get('placement.group')}"
    wish = groups.get(name, {}).get("config") or {}
    if key := _BY_POLICY_AND_RIGOR.get((wish.get("policy", ""), wish.get("rigor", ""))):
        rules[key] = frozenset({name})
    limits = project.get("config") or {}
    if is_on(limits.get("restricted")) and limits.get("restricted.cluster.groups"):
        permitted = {group.strip() for group in limits["restricted.cluster.groups"].split(",")}
        rules["not_hosts"] = frozenset(member for member, some in members.items() if permitted.isdisjoint(some))
    return Rules(**rules) if rules else NO_RULES  # type: ignore[arg-type]
