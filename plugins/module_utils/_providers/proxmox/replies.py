"""Turns an HTTP reply into its data, or into the error that says how much is known."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from ..._engine.errors import BerthError
from ..common.failures import Unclear, Unreachable
from ..common.json_client import NoAnswer, Refusal, Reply
from .shapes import fits

_LONGEST_TEXT = 500
_NODE_DOWN = 595


class Refused(Refusal):
    """Proxmox answered, and the answer was no. Only the text tells most reasons apart.

    That is as it came, so it is to be matched and never shown.
    """

    def __init__(self, status: int, message: str, text: str) -> None:
        super().__init__(status, message, text, "no_quorum" if "no quorum" in text else None)


class NodeSilent(Unreachable):
    """The API answered, but the node that it forwarded the request to did not."""


def _origin(url: str) -> str:
    """As much of a URL as cannot hold a secret."""
    return re.sub(r"//[^/]*@", "//", re.sub(r"(?<!/)/(?!/).*|[?#].*", "", url))


def _lost(request: str, problem: str) -> BerthError:
    harmless = request.startswith(("GET ", "POST /access/ticket"))
    return (Unreachable if harmless else Unclear)(f"{request}: {problem}")


def no_answer(url: str, request: str, error: NoAnswer) -> BerthError:
    node = _origin(url)
    if reason := error.certificate_fault:
        return _tls_error(node, reason)
    if reason := error.cannot_connect:
        return Unreachable(f"{request}: cannot connect to {node} ({reason})")
    return _lost(request, f"no answer from {node} ({error.kind})")


def _tls_error(node: str, reason: str) -> BerthError:
    advice = "Set `ca_path` to a copy of /etc/pve/pve-root-ca.pem and use a name that the certificate lists"
    if "key usage" in reason:
        advice = "Python 3.13 refuses the CA of a cluster made before Proxmox 9.1. Use certificates from another CA"
    return BerthError(
        "tls_error",
        f"the certificate of {node} cannot be verified ({reason}). {advice}, or set `validate_certs: false`",
    )


def data(reply: Reply, request: str, params: Mapping[str, object], hide: Callable[[str], str]) -> Any:
    body = _body(reply)
    if reply.status != 200:
        raise _error(reply, request, _text(reply, body), hide)
    if "data" not in body or not fits(request, params, body["data"]):
        raise _lost(request, "the answer is not from Proxmox's API")
    return body["data"]


def _body(reply: Reply) -> dict[str, Any]:
    body = reply.json(_without_nulls)
    return body if isinstance(body, dict) else {}


def _without_nulls(row: dict[str, Any]) -> dict[str, Any]:
    """Perl writes a value that it does not have as null, or leaves it out, as it happens."""
    return {key: value for key, value in row.items() if value is not None or key == "data"}


def _text(reply: Reply, body: Mapping[str, Any]) -> str:
    errors = body["errors"] if isinstance(body.get("errors"), dict) else {}
    return " ".join([str(body.get("message") or reply.reason), *(f"{k}: {v}" for k, v in sorted(errors.items()))])


def _error(reply: Reply, request: str, text: str, hide: Callable[[str], str]) -> BerthError:
    status = reply.status
    shown = f"{status} {' '.join(hide(text).split())[:_LONGEST_TEXT]}"
    if status in (429, _NODE_DOWN) or (status in (503, 596, 597, 598, 599) and request.startswith("GET ")):
        kind = NodeSilent if status >= _NODE_DOWN else Unreachable
        return kind(f"{request}: {shown}", reply.retry_after)
    # A 500 that is a web page comes from a proxy, which cannot know how far Proxmox got.
    if status > 501 or status < 300 or (status == 500 and reply.is_html):
        return _lost(request, shown)
    if status < 400:
        elsewhere = hide(_origin(reply.location)) or "another path"
        shown = f"{status} redirects to {elsewhere}, where credentials are not sent; correct `api_url`"
    if status == 401:
        shown += "; check the token, or the user, realm and password"
    return Refused(status, f"{request}: {shown}", text)
