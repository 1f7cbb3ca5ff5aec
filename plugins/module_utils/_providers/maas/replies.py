"""What an answer says, and MAAS's ways of saying no."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from ..._engine.errors import BerthError
from ..common.failures import Unclear, Unreachable
from ..common.json_client import NOT_JSON, Refusal, Reply
from ..common.redaction import hidden
from .shapes import misfit_in

_LONGEST_TEXT = 500
_ADVICE = {
    401: "check the key, and that this machine's clock is within five minutes of MAAS's",
    403: "the machine may be locked, or the key may not be an administrator's",
    429: "run it again later, or with a lower `concurrency`",
}
_NO_RACK = "Unable to connect to any rack controller"
CHECK_THE_SERVER = "check `api_url`, and that the region controller is up"


class Refused(Refusal):
    """MAAS answered, and the answer was no."""

    def __init__(self, status: int, request: str, text: str, retry_after: float | None = None) -> None:
        super().__init__(status, "; ".join(filter(None, [f"{request}: {status} {text}", _ADVICE.get(status)])), text)
        self.retry_after = retry_after

    @property
    def collided(self) -> bool:
        """With another write to the same row. MAAS has rolled its database back."""
        return (self.status == 409 and self.retry_after is not None) or "could not serialize" in self.text


class QueryFailed(BerthError):
    """MAAS is up, and could not get a power state from the hypervisor."""

    def __init__(self, request: str, cause: str) -> None:
        super().__init__("unreachable", f"{request}: {cause}")
        self.cause = cause


def passing(error: BerthError) -> bool:
    """Whether MAAS did nothing, and may well do it next time."""
    return isinstance(error, Unreachable) or (isinstance(error, Refused) and (error.collided or error.status == 429))


def lost(request: str, problem: str, wait: float | None = None) -> BerthError:
    if request.startswith("GET"):
        return Unreachable(f"{request}: {problem}; {CHECK_THE_SERVER}", wait)
    return Unclear(f"{request}: {problem}")


def content(reply: Reply, request: str, key: Sequence[str]) -> Any:
    if reply.status not in (200, 204):
        raise _failure(reply, request, key)
    if (answer := reply.json() if reply.status == 200 else None) is NOT_JSON:
        raise lost(request, "the answer is not from MAAS's API")
    if place := misfit_in(request, answer):
        raise lost(request, f"the answer is not from MAAS's API (see {place})")
    return answer


def quoted(text: str, secrets: Sequence[str]) -> str:
    """A server's words, on one line and fit to be shown. A 401 may quote the signature, which is the secret itself."""
    line = " ".join("".join(char if char.isprintable() else " " for char in text[: 4 * _LONGEST_TEXT]).split())
    return hidden(re.sub(r" ?Expected signature base string: [^\s'\"]*", "", line), secrets)[:_LONGEST_TEXT]


def _failure(reply: Reply, request: str, key: Sequence[str]) -> BerthError:
    status, wait = reply.status, reply.retry_after
    text = quoted(_text(reply), key) or quoted(reply.reason, key)
    if status == 410:
        return BerthError(
            "unsupported_version",
            f"this MAAS has removed VM hosts, so there is nothing for Berth to place VMs on (410: {text}). "
            "Berth works with MAAS 3.2 to 3.8",
        )
    if 300 <= status < 400:
        target = quoted(reply.location.partition("?")[0], key)
        return Refused(status, request, f"redirects to {target}, where the key is not sent; correct `api_url`")
    if status == 503 and _NO_RACK in text:  # so no hypervisor was asked
        return Unreachable(f"{request}: {status} {text}; check that a rack controller is up", wait)
    if status in (500, 503, 504) and request.endswith("query_power_state") and not _is_a_page(reply):
        return QueryFailed(request, f"{status} {text}")
    # MAAS rolls its database back after a 5xx, and cannot roll back what a hypervisor has done.
    if status >= 500:
        return lost(request, f"{status} {text}", wait)
    if status == 404 and _is_a_page(reply):  # a proxy's, so it does not say that a machine is gone
        return Unreachable(f"{request}: 404 from a web server, and not from MAAS's API; {CHECK_THE_SERVER}")
    return Refused(status, request, text, wait)


def _is_a_page(reply: Reply) -> bool:
    return reply.is_html and "<" in reply.text


def _text(reply: Reply) -> str:
    """MAAS's errors are plain text, a JSON list, or JSON lists by field."""
    if (body := reply.json()) is NOT_JSON:
        body = "" if _is_a_page(reply) else reply.text
    if isinstance(body, dict):
        body = [f"{key}: {' '.join(map(str, said)) if isinstance(said, list) else said}" for key, said in body.items()]
    return " ".join(map(str, body)) if isinstance(body, list) else str(body)
