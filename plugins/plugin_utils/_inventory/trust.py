"""Which text is a template. Up to ansible-core 2.18 all is unless it is marked, and from 2.19 none is."""

from __future__ import annotations

import re
from typing import Any

from ansible import template
from ansible.parsing.dataloader import DataLoader
from ansible.utils.unsafe_proxy import wrap_var

_MARKS_TRUST = hasattr(template, "trust_as_template")
_TEMPLATE = re.compile(r"\{[{%#]|#jinja2:")
# Older versions also make a list or a boolean of what a template gives, if it looks like one.
_TEMPLATE_OR_LITERAL = re.compile(r"[{\[#]|^(True|False)\Z")


def load_trusted(loader: DataLoader, path: str) -> Any:
    """Read afresh, for `meta: refresh_inventory`."""
    how: dict[str, Any] = {"cache": "none", "trusted_as_template": True} if _MARKS_TRUST else {"cache": False}
    return loader.load_from_file(path, **how)


def as_template(text: str) -> str:
    return template.trust_as_template(text) if _MARKS_TRUST else text


def as_text(value: Any) -> Any:
    """For a provider's text, which must never be evaluated."""
    return _marked(value, _TEMPLATE_OR_LITERAL)


def as_setting(value: Any) -> Any:
    """For the source's own options, which are templated already. A pattern such as `pve[12]` is exported as it is."""
    return _marked(value, _TEMPLATE)


def _marked(value: Any, risky: re.Pattern[str]) -> Any:
    """Only risky text is left untrusted, since ansible-inventory exports that as a dictionary, and AWX stores it so."""
    if isinstance(value, dict):
        return {key: _marked(item, risky) for key, item in value.items()}
    if isinstance(value, list):
        return [_marked(item, risky) for item in value]
    if not isinstance(value, str):
        return value
    if risky.search(value):
        return value if _MARKS_TRUST else wrap_var(value)
    return as_template(value)
