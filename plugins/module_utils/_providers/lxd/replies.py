"""Turns an HTTP reply into its data, or into the error that says how much is known."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ..._engine.errors import BerthError
from ..common.failures import Unclear, Unreachable
from ..common.json_client import NoAnswer, Refusal, Reply
from ..common.shapes import has_shape
from .shapes import OPERATION, shape_of

_LONGEST_TEXT = 500
_NO_QUORUM = re.compile(r"(?i)failed (to )?begin(ning)? transaction|no available (dqlite|cowsql) leader")
_TRUST_IT = "Add the client's certificate with `lxc config trust add`"


class Answer(NamedTuple):
    data: Any
    etag: str | None = None
    operation: str | None = None  # the id of the one that carries a write out


class Refused(Refusal):
    """LXD answered, and the answer was no. Many reasons share the status 500, and only the text tells them apart."""

    def __init__(self, status: int, message: str, text: str) -> None:
        super().__init__(status, message, text, "no_quorum" if _NO_QUORUM.search(text) else None)


def untrusted(url: str) -> BerthError:
    return BerthError("login_failed", f"{url} does not trust `client_cert`. {_TRUST_IT}")


def no_answer(url: str, method: str, path: str, error: NoAnswer) -> BerthError:
    request = _shown(method, path)
    if error.wrong_pin:
        return BerthError("tls_error", f"{url} shows another certificate than `server_cert`, so nothing was sent to it")
    if reason := error.certificate_fault:
        return BerthError(
            "tls_error",
            f"the certificate of {url} cannot be verified ({reason}). "
            "Set `server_cert` to a copy of its cluster.crt, or of its server.crt if it stands alone",
        )
    if reason := error.cannot_connect:
        return Unreachable(f"{request}: cannot connect to {url} ({reason})")
    return _lost(method, f"{request}: no answer from {url} ({error.kind})")


def answer(reply: Reply, method: str, path: str, hide: Callable[[str], str]) -> Answer:
    request, body = _shown(method, path), reply.json()
    kind = body.get("type") if isinstance(body, dict) else None
    if kind == "error":  # it may come under the status 200
        code, text = body.get("error_code"), str(body.get("error"))
        status = code if isinstance(code, int) and reply.status < 300 else reply.status
        raise Refused(status, f"{request}: {status} {cleaned(text, hide)}", text)
    if reply.status == 429 or (reply.status == 503 and method == "GET"):
        raise Unreachable(f"{request}: {reply.status} {reply.reason}", reply.retry_after)
    if 300 <= reply.status < 500:
        advice = "which is not an answer of LXD's API; correct `api_url`"
        raise Refused(reply.status, f"{request}: {reply.status} {reply.reason}, {advice}", "")
    if reply.status < 300:
        if path == "/metrics" and kind is None and "# EOF" in reply.text:
            return Answer(reply.text)
        if kind == "async" and has_shape(OPERATION, body.get("metadata")):
            return Answer(None, operation=body["metadata"]["id"])
        if kind == "sync" and (method != "GET" or has_shape(shape_of(path), body.get("metadata"))):
            return Answer(body.get("metadata"), reply.etag)
    raise _lost(method, f"{request}: the answer ({reply.status}) is not from LXD's API")


def cleaned(text: str, hide: Callable[[str], str]) -> str:
    return " ".join(hide(text).split())[:_LONGEST_TEXT]


def _shown(method: str, path: str) -> str:
    return f"{method} /1.0{path}"


def _lost(method: str, problem: str) -> BerthError:
    return Unreachable(problem) if method == "GET" else Unclear(problem)
