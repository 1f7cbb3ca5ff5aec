"""OAuth 1.0 with PLAINTEXT signatures."""

from __future__ import annotations

import re
import time
from urllib.parse import unquote

from lab.maas.errors import ApiError
from lab.maas.model import User
from lab.maas.state import State

NEEDED = {"consumer_key", "token", "signature", "signature_method", "timestamp", "nonce"}
MAX_AGE_SECONDS = 300


def identify(maas: State, header: str) -> User | None:
    """A header that lacks a field counts as no header at all."""
    fields = {name: unquote(value) for name, value in re.findall(r'oauth_(\w+)="?([^",]*)', header)}
    if not header.startswith("OAuth ") or not fields.keys() >= NEEDED:
        return None
    user = next((user for user in maas.users.values() if user.consumer == fields["consumer_key"]), None)
    if user is None:
        raise ApiError(401, "Authorization Error: Invalid API key.")
    if problem := _problem(maas, user, fields):
        raise ApiError(401, f"Authorization Error: {problem!r}")
    return user


def _problem(maas: State, user: User, fields: dict[str, str]) -> str | None:
    stamp, nonce, now = fields["timestamp"], (user.token, fields["nonce"]), int(time.time() + maas.clock_ahead)
    if fields["token"] != user.token:
        return f"Invalid access token: {fields['token']}"
    # A timestamp from the future passes.
    if not stamp.isdecimal() or now - int(stamp) > MAX_AGE_SECONDS:
        return f"Expired timestamp: given {stamp} and now {now} has a greater difference than threshold 300"
    if nonce in maas.nonces:
        return f"Nonce already used: {fields['nonce']}"
    maas.nonces.add(nonce)
    if (fields["signature_method"], fields["signature"]) != ("PLAINTEXT", f"&{user.secret}"):
        # With PLAINTEXT, what Piston calls the base string is the signature itself.
        return f"Invalid signature. Expected signature base string: &{user.secret}"
    return None
