"""Builds the provider that the options name.

Each is imported only when it is used: a module is compiled anew on every run, and the three together take longer
to load than most plans take to make.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from .._engine.errors import InputError
from .._engine.formats import fields
from .._engine.formats.requests import Blocks
from .interface import Provider


def _block(module: str) -> fields.Reader[dict[str, Any]]:
    return lambda value, path: fields.record(value, path, import_module(f".{module}", __package__).BLOCK_KEYS)


# An entry of `vms` may hold a block for each provider, so that one inventory serves several sites.
BLOCKS: Blocks = {
    "proxmox": _block("proxmox.read.templates"),
    "maas": _block("maas.read.specs"),
    "aws": _block("aws.read.specs"),
}


def connect(
    options: Mapping[str, Any], environment: Mapping[str, str], locate: Callable[[str], str], warnings: list[str]
) -> Provider:
    name, fleet_file = options["provider"], options["fleet_file"]
    if name == "file":
        from .file import FileProvider

        if not fleet_file:
            raise InputError("fleet_file: missing; provider `file` needs it")
        return FileProvider(locate(fleet_file), warnings)
    if fleet_file:  # whoever meant a what-if must not get the real thing
        raise InputError(f"fleet_file: goes with provider `file`, not with `{name}`")
    from .aws import login as aws

    if name == "aws":
        from .aws.provider import AwsProvider

        return AwsProvider(aws.read_login(options, environment, locate), warnings)
    if stray := [key for key in aws.OPTIONS if options.get(key)]:
        raise InputError(*(f"{key}: goes with provider `aws`, not with `{name}`" for key in stray))
    if name == "maas":
        from .maas.login import read_login as maas_login
        from .maas.provider import MaasProvider

        return MaasProvider(maas_login(options, environment, locate), warnings)
    from .proxmox.login import read_login
    from .proxmox.provider import ProxmoxProvider

    return ProxmoxProvider(read_login(options, environment, locate), warnings)
