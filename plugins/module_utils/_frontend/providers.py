"""Builds the provider that the options name."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .._engine.errors import InputError
from .._engine.inputs.requests import Blocks
from .._providers.aws import login as aws_login
from .._providers.aws import specs as aws_specs
from .._providers.aws.provider import AwsProvider
from .._providers.base import Provider
from .._providers.file import FileProvider
from .._providers.maas import login as maas_login
from .._providers.maas import specs as maas_specs
from .._providers.maas.provider import MaasProvider
from .._providers.proxmox import login as proxmox_login
from .._providers.proxmox import templates
from .._providers.proxmox.provider import ProxmoxProvider

# An entry of `vms` may hold a block for each provider, so that one inventory serves several sites.
BLOCKS: Blocks = {"proxmox": templates.BLOCK_KEYS, "maas": maas_specs.BLOCK_KEYS, "aws": aws_specs.BLOCK_KEYS}


def connect(
    options: Mapping[str, Any], environment: Mapping[str, str], locate: Callable[[str], str], warnings: list[str]
) -> Provider:
    name, fleet_file = options["provider"], options["fleet_file"]
    if name == "file":
        if not fleet_file:
            raise InputError("fleet_file: missing; provider `file` needs it")
        return FileProvider(locate(fleet_file), warnings)
    if fleet_file:  # whoever meant a what-if must not get the real thing
        raise InputError(f"fleet_file: goes with provider `file`, not with `{name}`")
    if name == "aws":
        return AwsProvider(aws_login.read_login(options, environment, locate), warnings)
    if stray := [key for key in aws_login.OPTIONS if options.get(key)]:
        raise InputError(*(f"{key}: goes with provider `aws`, not with `{name}`" for key in stray))
    if name == "maas":
        return MaasProvider(maas_login.read_login(options, environment, locate), warnings)
    return ProxmoxProvider(proxmox_login.read_login(options, environment, locate), warnings)
