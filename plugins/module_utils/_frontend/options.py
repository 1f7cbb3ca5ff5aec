"""The option specs that modules share. plugins/doc_fragments describes them."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.common.parameters import env_fallback

from .._providers import registry

Spec = registry.Spec

COMMON: Spec = {
    "provider": {
        "type": "str",
        "required": True,
        "choices": list(registry.PROVIDERS),
        "fallback": (env_fallback, ["BERTH_PROVIDER"]),
    },
    **registry.OPTIONS,
    "policy": {"type": "dict"},
}

CHANGING: Spec = {
    "concurrency": {"type": "int", "default": 4},
    "wait_timeout": {"type": "int", "default": 3600},
    "lease_wait": {"type": "int", "default": 600},
    "plan": {"type": "raw"},
    "stale_plan": {"type": "str", "default": "fail", "choices": ["fail", "replan"]},
    "only_steps": {"type": "list", "elements": "int"},
}

# Berth's own parser reads what is inside, so that a fleet file and a task accept the same things.
LIST: dict[str, Any] = {"type": "list", "elements": "raw"}
ALL_OR_NOTHING: dict[str, Any] = {"type": "bool", "default": True}
