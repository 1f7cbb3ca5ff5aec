"""The key of a cache entry, which must differ whenever the site or the reading of it may."""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path

from ...module_utils._frontend.runner import Call
from ...module_utils._providers.interface import Account

_FORMAT = 1
_VARIABLES = ("PROXMOX_", "MAAS_")
# The key is a file's name, and is made from a password among other things.
_ROUNDS = 200_000


def cache_key(call: Call, inspect: bool, source: Path) -> str:
    facts = json.dumps([_FORMAT, inspect, call.options["policy"], _site(call)], sort_keys=True)
    return "berth_" + hashlib.pbkdf2_hmac("sha256", facts.encode(), os.fsencode(source), _ROUNDS, 16).hex()


def _site(call: Call) -> object:
    options = call.options
    if options["provider"] == "file":
        file = Path(options["fleet_file"] or "")
        return [options, file.is_file() and file.stat().st_mtime_ns]
    # A profile or a role can come to mean another account with no change that shows here, so AWS is asked.
    if options["provider"] == "aws" and isinstance(call.provider, Account):
        return [call.provider.site, options["endpoint_url"] or os.environ.get("AWS_URL")]
    # With the secrets, since two sites can take turns behind one tunnel.
    return [options, {name: value for name, value in os.environ.items() if name.startswith(_VARIABLES)}]
