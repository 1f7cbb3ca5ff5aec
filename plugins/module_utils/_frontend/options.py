"""The option specs that modules share. plugins/doc_fragments describes them."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.common.parameters import env_fallback

Spec = dict[str, dict[str, Any]]

# The action plugin names a file here, and shows each line that is added to it.
PROGRESS_VARIABLE = "BERTH_PROGRESS_FILE"
# A module runs in its playbook's folder, which for Berth's own playbooks holds nothing of the user's.
START_FOLDER_VARIABLE = "BERTH_START_FOLDER"

# These have no defaults here, since the provider's environment variables come before any default.
COMMON: Spec = {
    "provider": {
        "type": "str",
        "required": True,
        "choices": ["proxmox", "maas", "aws", "file"],
        "fallback": (env_fallback, ["BERTH_PROVIDER"]),
    },
    "api_url": {"type": "list", "elements": "str"},
    "api_host": {"type": "str"},
    "api_port": {"type": "int"},
    "api_token": {"type": "str", "no_log": True},
    "api_user": {"type": "str"},
    "api_password": {"type": "str", "no_log": True},
    "api_token_id": {"type": "str", "no_log": False},
    "api_token_secret": {"type": "str", "no_log": True},
    "validate_certs": {"type": "bool"},
    "ca_path": {"type": "path"},
    "api_timeout": {"type": "int"},
    "region": {"type": "str", "aliases": ["aws_region"]},
    "profile": {"type": "str", "aliases": ["aws_profile"]},
    "access_key": {"type": "str", "no_log": False, "aliases": ["aws_access_key_id", "aws_access_key"]},
    "secret_key": {"type": "str", "no_log": True, "aliases": ["aws_secret_access_key", "aws_secret_key"]},
    "session_token": {"type": "str", "no_log": True, "aliases": ["aws_session_token"]},
    "endpoint_url": {"type": "str", "aliases": ["aws_endpoint_url"]},
    "fleet_file": {"type": "path"},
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
