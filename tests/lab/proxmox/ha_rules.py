"""Where HA wants a guest to run: groups (version 8) and rules (version 9)."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from lab.proxmox.model import Json, split_list


@dataclass
class NodePreference:
    nodes: str
    strict: bool
    negative: bool = False

    def priorities(self, usable: Iterable[str]) -> dict[str, int]:
        """The usable nodes that are allowed. Unless strict, a node that is not listed comes last."""
        listed = {name: int(rank or 0) for name, _, rank in (item.partition(":") for item in split_list(self.nodes))}
        if self.negative:
            return {node: -1 if node in listed else 0 for node in usable if node not in listed or not self.strict}
        return {node: listed.get(node, -1) for node in usable if node in listed or not self.strict}


class Rules:
    """Groups and rules are kept as the API returns them."""

    def __init__(self) -> None:
        self.groups: dict[str, Json] = {}
        self.rules: dict[str, Json] = {}

    def together(self, sid: str) -> set[str]:
        """The others that must share a node with `sid`. Positive rules with a member in common count as one."""
        found, size = {sid}, 0
        while len(found) > size:
            size = len(found)
            found = found.union(*(members for members in self._members("positive") if members & found))
        return found - {sid}

    def apart(self, sid: str) -> set[str]:
        """The others that must not share a node with `sid`, or with anything that is tied to it."""
        own = self.together(sid) | {sid}
        rivals = {other for members in self._members("negative") if members & own for other in members - own}
        return rivals.union(*map(self.together, rivals))

    def preference(self, sid: str, group: str | None) -> NodePreference:
        if group in self.groups:
            return NodePreference(self.groups[group]["nodes"], bool(self.groups[group].get("restricted")))
        own = self.together(sid) | {sid}
        for rule in self._enabled():
            if rule["type"] == "node-affinity" and own & set(split_list(rule["resources"])):
                return NodePreference(rule["nodes"], bool(rule.get("strict")), rule.get("affinity") == "negative")
        return NodePreference("", strict=False)

    def forget(self, sid: str) -> None:
        for name, rule in list(self.rules.items()):
            rule["resources"] = ",".join(other for other in split_list(rule["resources"]) if other != sid)
            if not rule["resources"]:
                del self.rules[name]

    def _enabled(self) -> list[Json]:
        return [rule for rule in self.rules.values() if not rule.get("disable")]

    def _members(self, affinity: str) -> list[set[str]]:
        rules = (rule for rule in self._enabled() if rule["type"] == "resource-affinity")
        return [set(split_list(rule["resources"])) for rule in rules if rule["affinity"] == affinity]
