"""Builds the provider that the options name.

Each is imported only when it is used: a module is compiled anew on every run, and the three together take longer
to load than most plans take to make.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from .._engine.errors import InputError
from .._engine.inputs import fields
from .._engine.inputs.requests import Blocks
from .._providers.base import Provider


def _block(module: str) -> fields.Reader[dict[str, Any]]:
    return lambda value, path: fields.record(
        value, path, import_module(f".._providers.{module}", __package__).BLOCK_KEYS
    )


# An entry of `vms` may hold a block for each provider, so that one inventory serves several sites.
BLOCKS: Blocks = {"proxmox": _block("proxmox.templates"), "maas": _block("maas.specs"), "aws": _block("aws.specs")}


def connect(
    options: Mapping[str, Any], environment: Mapping[str, str], locate: Callable[[str], str], warnings: list[str]
) -> Provider:
    name, fleet_file = options["provider"], options["fleet_file"]
    if name == "file":
        from .._providers.file import FileProvider

        if not fleet_file:
            raise InputError("fleet_file: missing; provider `file` needs it")
        return FileProvider(locate(fleet_file), warnings)
    if fleet_file:  # whoever meant a what-if must not get the real thing
        raise InputError(f"fleet_file: goes with provider `file`, not with `{name}`")
    from .._providers.aws import login as aws

    if name == "aws":
        from .._providers.aws.provider import AwsProvider

        return AwsProvider(aws.read_login(options, environment, locate), warnings)
    if stray := [key for key in aws.OPTIONS if options.get(key)]:
        raise InputError(*(f"{key}: goes with provider `aws`, not with `{name}`" for key in stray))
    if name == "maas":
        from .._providers.maas.login import read_login as maas_login
        from .._providers.maas.provider import MaasProvider

        return MaasProvider(maas_login(options, environment, locate), warnings)
    from .._providers.proxmox.login import read_login
    from .._providers.proxmox.provider import ProxmoxProvider

    return ProxmoxProvider(read_login(options, environment, locate), warnings)
