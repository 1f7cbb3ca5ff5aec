"""Names for inventory hosts and groups. Two things never get one name, however alike the provider's are."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # every role imports this file, and `members` loads the whole engine
    from .members import Group, Member


def name_groups(groups: Iterable[Group], prefix: str, warnings: list[str]) -> dict[Group, str]:
    """Where several come to one name, only the one that was spelt so keeps it."""
    valid = {group: prefix + re.sub(r"\W", "_", "".join(group)) for group in sorted(set(groups))}
    uses = Counter(valid.values())
    for group, name in valid.items():
        if uses[name] > 1 and name != prefix + "".join(group):
            valid[group] = f"{name}_{_digest(group[1])}"
            warnings.append(f"the group for '{group[1]}' is {valid[group]}, since {name} could mean another as well")
    return valid


def name_members(members: Sequence[Member], prefix: str, reserved: Collection[str], warnings: list[str]) -> list[str]:
    """Hosts go first, since hooks delegate to them by name. A name that VMs share goes to none of them."""
    wanted = [prefix + usable(member["name"]) for member in members]
    ranks = [(member["kind"] == "vm", member.get("spare", False), _is_altered(member)) for member in members]
    claims = Counter(zip(wanted, ranks, strict=True))
    best = dict(sorted(claims, reverse=True))
    taken, names = {*reserved, *wanted}, []
    for member, name, rank in zip(members, wanted, ranks, strict=True):
        if name in reserved or rank != best[name] or claims[name, rank] > 1:
            why = "Ansible or a group uses its name" if name in reserved else "another has that name too"
            name = _distinct(name, member, taken)
            taken.add(name)
            warnings.append(_renamed(member, name, why))
        elif member["kind"] == "host" and _is_altered(member):
            warnings.append(_renamed(member, name, "its name is not fit for an inventory"))
        names.append(name)
    return names


def usable(name: str) -> str:
    """A name is also a pattern, a file in host_vars, an argument of ssh and, in older versions, a template."""
    return re.sub(r"^[.-]|[^\w.-]", "_", name)


def _is_altered(member: Member) -> bool:
    return bool(usable(member["name"]) != member["name"])


def _distinct(name: str, member: Member, taken: Collection[str]) -> str:
    name += "_host" if member["kind"] == "host" else f"_{usable(member['id'])}"
    while name in taken:
        name += f"_{_digest(member['id'])}"
    return name


def _renamed(member: Member, name: str, why: str) -> str:
    return f"{'VM' if member['kind'] == 'vm' else 'host'} '{member['name']}' is listed as {name}, since {why}"


def _digest(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:6]
