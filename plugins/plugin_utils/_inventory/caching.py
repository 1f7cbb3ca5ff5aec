"""The key of a cache entry, which must differ whenever the site or the reading of it may."""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path

from ...module_utils._frontend.call import Call
from ...module_utils._providers.registry import site_key

_FORMAT = 1
# The key is a file's name, and is made from a password among other things.
_ROUNDS = 200_000


def cache_key(call: Call, inspect: bool, source: Path) -> str:
    site = site_key(call.options, os.environ, lambda: call.provider)
    facts = json.dumps([_FORMAT, inspect, call.options["policy"], site], sort_keys=True)
    return "berth_" + hashlib.pbkdf2_hmac("sha256", facts.encode(), os.fsencode(source), _ROUNDS, 16).hex()
