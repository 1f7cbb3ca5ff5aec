"""From an HTTP request to its path, operation and parameters."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from email import message_from_bytes
from email.utils import collapse_rfc2231_value
from urllib.parse import parse_qs, unquote

from lab.maas.model import API, Params
from lab.serving import Incoming


@dataclass(frozen=True)
class Decoded:
    path: str
    op: str | None
    # Whether the operation was spelled `machines/ID/op-deploy`.
    op_in_path: bool
    query: Params
    # The body of a form. Some handlers read only this, and so overlook JSON.
    form: Params
    # The body, whatever its type. None if it cannot be read.
    data: Params | None

    @property
    def target(self) -> str:
        return f"{self.path}?op={self.op}" if self.op else self.path


def decode(incoming: Incoming) -> Decoded:
    raw_path, _, raw_query = incoming.target.partition("?")
    path, query = unquote(raw_path).removeprefix(API), parse_qs(raw_query, keep_blank_values=True)
    is_json = incoming.headers.get_content_type() == "application/json"
    form = {} if is_json else _form(incoming)
    ops = form.pop("op", []) + query.pop("op", [])
    if in_path := re.fullmatch(r"(.+/)op-([^/]+)", path):
        path, ops = in_path[1], [in_path[2], *ops]
    return Decoded(path, ops[-1] if ops else None, bool(in_path), query, form, _json(incoming) if is_json else form)


def _form(incoming: Incoming) -> Params:
    kind = incoming.headers.get_content_type()
    if kind == "application/x-www-form-urlencoded":
        return parse_qs(incoming.body.decode(errors="replace"), keep_blank_values=True)
    form: Params = {}
    if kind == "multipart/form-data":
        message = message_from_bytes(
            f"Content-Type: {incoming.headers['Content-Type']}\r\n\r\n".encode() + incoming.body
        )
        for part in message.walk():
            name, value = part.get_param("name", header="Content-Disposition"), part.get_payload(decode=True)
            if name and isinstance(value, bytes):
                form.setdefault(collapse_rfc2231_value(name), []).append(value.decode(errors="replace"))
    return form


def _json(incoming: Incoming) -> Params | None:
    try:
        parsed = json.loads(incoming.body or "{}")
    except ValueError:
        return None
    if not isinstance(parsed, dict):
        return None
    return {name: list(map(str, value if isinstance(value, list) else [value])) for name, value in parsed.items()}
