"""Which text is a template. Up to ansible-core 2.18 all is unless it is marked, and from 2.19 none is."""

from __future__ import annotations

from typing import Any

from ansible import template
from ansible.parsing.dataloader import DataLoader
from ansible.utils.unsafe_proxy import wrap_var

_MARKS_TRUST = hasattr(template, "trust_as_template")


def load_trusted(loader: DataLoader, path: str) -> Any:
    """Read afresh, for `meta: refresh_inventory`."""
    how: dict[str, Any] = {"cache": "none", "trusted_as_template": True} if _MARKS_TRUST else {"cache": False}
    return loader.load_from_file(path, **how)


def as_template(text: str) -> str:
    return template.trust_as_template(text) if _MARKS_TRUST else text


def as_text(value: Any) -> Any:
    """Marks only what could be evaluated, since ansible-inventory prints each marked string as a dictionary."""
    if isinstance(value, dict):
        return {key: as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(as_text, value))
    risky = isinstance(value, str) and (value in ("True", "False") or any(sign in value for sign in "{[#"))
    return wrap_var(value) if risky and not _MARKS_TRUST else value
