"""Finds misspelt variables in `compose`, `groups` and `keyed_groups`. Ansible would skip such an entry in silence."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from jinja2 import Environment, TemplateSyntaxError, nodes

from ...module_utils._engine.errors import InputError, suggest
from .members import FACTS

_PREFIX = "fleet_"


def refuse_unknown_facts(
    compose: Mapping[str, Any], groups: Mapping[str, Any], keyed: Sequence[Any], others: Collection[str]
) -> None:
    """`strict` is no cure, since it also refuses a fact that only hosts have, or only VMs."""
    expressions = {
        **{f"compose.{name}": text for name, text in compose.items()},
        **{f"groups.{name}": text for name, text in groups.items()},
        **{f"keyed_groups[{index}]": one.get("key") for index, one in enumerate(keyed) if isinstance(one, Mapping)},
    }
    facts = {_PREFIX + fact for fact in FACTS}
    known = {*facts, *compose, *others}
    if faults := [
        f"{path}: there is no variable {name}; {suggest(name, facts)}"
        for path, text in expressions.items()
        for name in _variables(text)
        if name.startswith(_PREFIX) and name not in known
    ]:
        raise InputError(*faults)


def _variables(expression: object) -> Iterator[str]:
    try:
        tree = Environment(autoescape=True).parse(f"{{{{ {expression} }}}}")
    except TemplateSyntaxError:  # Ansible takes some forms that are no expression, and judges them itself
        return
    yield from (node.name for node in tree.find_all(nodes.Name))
