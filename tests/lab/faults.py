"""Trouble that a test can order for the requests to any simulator."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from lab.serving import Reply

# What a proxy or a network can make of any reply.
SPOILED = {
    "reset": Reply(0, "", delivery="reset"),
    "hang": Reply(0, "", delivery="hang"),
    "trickle": Reply(200, "OK", delivery="trickle"),
    "cut": Reply(200, "OK", b'{"data": [{"name": "the rest never comes"}]}', delivery="cut"),
    "html": Reply(200, "OK", b"<html><body>Please sign in</body></html>", "text/html"),
    "empty": Reply(200, "OK"),
}


class Gate:
    """Keeps a piece of background work running until `release` is called."""

    def __init__(self) -> None:
        self.reached = threading.Event()
        self.released = False

    def release(self) -> None:
        self.released = True


@dataclass(kw_only=True)
class Counted:
    times: int | None
    skip: int = 0

    def fires(self) -> bool:
        if self.skip:
            self.skip -= 1
            return False
        if self.times is None:
            return True
        self.times -= 1
        return self.times >= 0


@dataclass
class RequestFault(Counted):
    method: str
    path: str
    # None closes the connection.
    status: int | None = None
    text: str = ""
    after_effect: bool = False
    fn: Callable[[], object] | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    # Sent as it is, in place of an error in the platform's own style.
    instead: Reply | None = None

    def hits(self, method: str, path: str) -> bool:
        return method == self.method and re.search(self.path, path) is not None and self.fires()


class RequestFaults:
    """`path` is a regular expression searched in the path, and `times=None` means always."""

    def __init__(self) -> None:
        self.answers: list[RequestFault] = []
        self.calls: list[RequestFault] = []

    def reply(
        self,
        method: str,
        path: str,
        status: int = 500,
        text: str = "internal error",
        times: int | None = 1,
        skip: int = 0,
        after_effect: bool = False,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Send this error instead of handling the request or, with `after_effect`, after handling it."""
        self.answers.append(
            RequestFault(method, path, status, text, after_effect, headers=headers or {}, times=times, skip=skip)
        )

    def drop(self, method: str, path: str, times: int | None = 1, skip: int = 0, after_effect: bool = False) -> None:
        """Close the connection with no reply."""
        self.answers.append(RequestFault(method, path, after_effect=after_effect, times=times, skip=skip))

    def spoil(
        self, method: str, path: str, how: str | Reply, times: int | None = 1, skip: int = 0, after_effect: bool = False
    ) -> None:
        """Send a reply of the test's own, or the one that `how` names in SPOILED."""
        reply = SPOILED[how] if isinstance(how, str) else how
        self.answers.append(
            RequestFault(method, path, reply.status, after_effect=after_effect, instead=reply, times=times, skip=skip)
        )

    def throttle(self, method: str, path: str, seconds: int = 0, times: int | None = 1, skip: int = 0) -> None:
        self.reply(method, path, 429, "Too Many Requests", times, skip, headers={"Retry-After": str(seconds)})

    def redirect(self, method: str, path: str, to: str, status: int = 307, times: int | None = 1) -> None:
        self.reply(method, path, status, "Moved", times, headers={"Location": to})

    def call(self, method: str, path: str, fn: Callable[[], object], times: int | None = 1, skip: int = 0) -> None:
        """Run `fn` just before the request is handled, outside the simulator's lock."""
        self.calls.append(RequestFault(method, path, fn=fn, times=times, skip=skip))

    def take_calls(self, method: str, path: str) -> list[Callable[[], object]]:
        return [fault.fn for fault in self.calls if fault.fn and fault.hits(method, path)]

    def take_answer(self, method: str, path: str) -> RequestFault | None:
        return next((fault for fault in self.answers if fault.hits(method, path)), None)

    def clear(self) -> None:
        self.answers.clear()
        self.calls.clear()
