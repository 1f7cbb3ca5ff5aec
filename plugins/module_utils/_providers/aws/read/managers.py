"""Tells whether another tool holds an instance's definition, and might answer a move by rebuilding it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...._engine.model import Obstacle
from ...._engine.text import brief
from ...interface import Json
from .. import tags

_TOOLS = {
    "terraform": "Terraform",
    "terragrunt": "Terragrunt",
    "opentofu": "OpenTofu",
    "tofu": "OpenTofu",
    "pulumi": "Pulumi",
    "crossplane": "Crossplane",
    "cloudformation": "CloudFormation",
    "cdk": "CloudFormation",
}
# The ends of keys whose value names the tool, in lower case and without punctuation.
_BY = ("managedby", "managed", "manager", "createdby", "provisionedby", "provisioner", "deployedby", "builtby")
_HOW = ("builtwith", "managedwith", "createdwith", "iac", "tool", "automation", "orchestration", "origin", "source")
_NO = ("false", "no", "off", "0")


def own_consent(instance: Json) -> Obstacle | None:
    risk = next(_risks(instance), None)
    if risk is None:
        return None
    return Obstacle("managed_elsewhere", f"{risk}; `allow: [restart]` in the VM's own rules permits a move")


def _risks(instance: Json) -> Iterator[str]:
    for key, value in sorted(tags.of(instance).items()):
        if tool := _tool(key.lower(), value.lower()):
            yield f"{tool} manages it, by its tag {brief(key)}, and may rebuild it once it is on another host"
    if instance.get("Placement", {}).get("HostResourceGroupArn"):
        yield "License Manager placed it through a host resource group, which a move would take it out of"


def _tool(key: str, value: str) -> str | None:
    """Only CloudFormation tags by itself. The others are known by convention: `Terraform=true`, `ManagedBy=pulumi`."""
    if key.startswith(tags.PREFIX) or value in _NO:
        return None
    text = f"{key} {value}" if re.sub("[^a-z]", "", key).endswith((*_BY, *_HOW)) else key
    return next((tool for word, tool in _TOOLS.items() if re.search(f"(?<![a-z]){word}|{word}(?![a-z])", text)), None)
