"""Turns an HTTP reply into its data, or into the error that says how much is known."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from ..._engine.errors import BerthError
from ..common.failures import Unclear, Unreachable
from ..common.transport import cannot_connect, certificate_fault, retry_after
from .shapes import fits

if TYPE_CHECKING:
    import requests

_LONGEST_TEXT = 500
_NODE_DOWN = 595


class Refused(BerthError):
    """Proxmox answered, and the answer was no. Only the text tells most reasons apart."""

    def __init__(self, status: int, message: str, text: str) -> None:
        code = {401: "login_failed", 403: "missing_privileges"}.get(status, "api_error")
        super().__init__("no_quorum" if "no quorum" in text else code, message)
        self.status = status
        self.text = text  # as it came, so it is to be matched and never shown


class NodeSilent(Unreachable):
    """The API answered, but the node that it forwarded the request to did not."""


def _origin(url: str) -> str:
    """As much of a URL as cannot hold a secret."""
    return re.sub(r"//[^/]*@", "//", re.sub(r"(?<!/)/(?!/).*|[?#].*", "", url))


def _lost(request: str, problem: str) -> BerthError:
    harmless = request.startswith(("GET ", "POST /access/ticket"))
    return (Unreachable if harmless else Unclear)(f"{request}: {problem}")


def no_answer(url: str, request: str, error: Exception) -> BerthError:
    node = _origin(url)
    if reason := certificate_fault(error):
        return _tls_error(node, reason)
    if reason := cannot_connect(error):
        return Unreachable(f"{request}: cannot connect to {node} ({reason})")
    return _lost(request, f"no answer from {node} ({type(error).__name__})")


def _tls_error(node: str, reason: str) -> BerthError:
    advice = "Set `ca_path` to a copy of /etc/pve/pve-root-ca.pem and use a name that the certificate lists"
    if "key usage" in reason:
        advice = "Python 3.13 refuses the CA of a cluster made before Proxmox 9.1. Use certificates from another CA"
    return BerthError(
        "tls_error",
        f"the certificate of {node} cannot be verified ({reason}). {advice}, or set `validate_certs: false`",
    )


def data(response: requests.Response, request: str, params: Mapping[str, object], hide: Callable[[str], str]) -> Any:
    body = _body(response)
    if response.status_code != 200:
        raise _error(response, request, _text(response, body), hide)
    if "data" not in body or not fits(request, params, body["data"]):
        raise _lost(request, "the answer is not from Proxmox's API")
    return body["data"]


def _body(response: requests.Response) -> dict[str, Any]:
    try:
        body = response.json(object_hook=_without_nulls)
    except (ValueError, RecursionError):
        return {}
    return body if isinstance(body, dict) else {}


def _without_nulls(row: dict[str, Any]) -> dict[str, Any]:
    """Perl writes a value that it does not have as null, or leaves it out, as it happens."""
    return {key: value for key, value in row.items() if value is not None or key == "data"}


def _text(response: requests.Response, body: Mapping[str, Any]) -> str:
    errors = body["errors"] if isinstance(body.get("errors"), dict) else {}
    return " ".join([str(body.get("message") or response.reason), *(f"{k}: {v}" for k, v in sorted(errors.items()))])


def _error(response: requests.Response, request: str, text: str, hide: Callable[[str], str]) -> BerthError:
    status = response.status_code
    shown = f"{status} {' '.join(hide(text).split())[:_LONGEST_TEXT]}"
    if status in (429, _NODE_DOWN) or (status in (503, 596, 597, 598, 599) and request.startswith("GET ")):
        kind = NodeSilent if status >= _NODE_DOWN else Unreachable
        return kind(f"{request}: {shown}", retry_after(response.headers))
    # A 500 that is a web page comes from a proxy, which cannot know how far Proxmox got.
    if status > 501 or status < 300 or (status == 500 and "html" in response.headers.get("Content-Type", "")):
        return _lost(request, shown)
    if status < 400:
        elsewhere = hide(_origin(response.headers.get("Location", ""))) or "another path"
        shown = f"{status} redirects to {elsewhere}, where credentials are not sent; correct `api_url`"
    if status == 401:
        shown += "; check the token, or the user, realm and password"
    return Refused(status, f"{request}: {shown}", text)
