"""The API client: which member is asked, when a request is sent again, and how a write is seen through."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import quote

from ..._engine.errors import BerthError
from ..common.failures import Unclear, Unreachable
from ..common.json_client import JsonClient, NoAnswer
from ..common.libraries import require
from ..common.redaction import Redactor
from ..common.retries import retrying
from ..common.waiting import ticks, timed_out
from ..interface import Guard, Json
from . import replies
from .login import Login
from .replies import Answer, Refused

T = TypeVar("T")

_HICCUP_SECONDS = 0.8
# LXD gives up on a dead member after 10 s. A silent one must be passed over before the lease runs out.
_PROMPT_SECONDS = 15
_SENDS = 3  # of a write whose replies are lost
_WAIT_SECONDS = 5  # for an operation, in one request
_BUSY = re.compile(r"(?i)is busy running|database is locked|currently being built")
_MEMBER_DOWN = re.compile(r"(?i)missing event connection|unable to connect|connection refused|no route to host")


class TaskFailed(BerthError):
    """An operation is over, and did not do its work."""

    def __init__(self, message: str) -> None:
        super().__init__("task_failed", message)


@dataclass(frozen=True)
class Call:
    """One request. An underscore in a key of its query stands for a dash."""

    method: str
    path: str
    body: Json | None = None
    query: Mapping[str, object] = field(default_factory=dict)
    etag: str | None = None


def path(*parts: object) -> str:
    """A path in which every part stays one part, whatever characters it holds."""
    return "".join(f"/{quote(str(part), safe='')}" for part in parts)


class Api:
    def __init__(self, login: Login) -> None:
        require("provider `lxd`", "requests")
        self.login = login
        self.redactor = Redactor()
        self._client = JsonClient(login.verify, certificate=login.certificate, pin=login.pin, socket=login.socket)
        self._urls = list(login.urls)
        # An API that has answered is waited for. One that never has, or was waited for in vain, is not.
        self._was_up = False

    def get(self, path: str, /, **query: object) -> Any:
        return self.read(path, **query).data

    def rows(self, path: str, /, recursion: int = 1, **query: object) -> list[Json]:
        return self.get(path, recursion=recursion, **query) or []

    def read(self, path: str, /, **query: object) -> Answer:
        return self._patiently(lambda: self._send(Call("GET", path, query=query)), reading=True)

    def find(self, path: str, /, **query: object) -> Answer | None:
        try:
            return self.read(path, **query)
        except Refused as error:
            if error.status != 404:
                raise
            return None

    def ask_member(self, member: str | None, path: str, /, **query: object) -> Any:
        """What one member says, or None if it is down. No member means the server itself, where it stands alone."""
        if member is None:
            return self.get(path, **query)
        for _ in range(2):
            try:
                return self._send(Call("GET", path, query={**query, "target": member}), _PROMPT_SECONDS).data
            except (Refused, Unreachable) as error:
                if isinstance(error, Refused) and error.status < 500 and not _BUSY.search(error.text):
                    raise
                if isinstance(error, Refused) and _MEMBER_DOWN.search(error.text):
                    return None
            self.get("/cluster/members", recursion=1)  # the fault may be the whole API's, which this waits out
        return None

    def write(self, write: Call, guard: Guard, done: Callable[[], bool], timeout: float | None = None) -> None:
        """Makes a write, and waits for its operation. Where the replies leave any doubt, `done` reads the outcome.

        A write may land though its reply is lost or is an error, and may land twice. Only one that was lost, and that
        `done` does not find, is sent again.
        """

        def attempt() -> Answer:
            if guard:
                guard()
            return self._send(write)

        for sent in range(1, _SENDS + 1):
            try:
                operation = self._patiently(attempt, reading=False).operation
                if operation is None or self._await(operation, write, timeout or self.login.timeout):
                    return
                raise TaskFailed(f"{write.method} /1.0{write.path}: its operation is gone, and has not done its work")
            except (Refused, TaskFailed, Unclear) as error:
                if _read_back(done, error):
                    return
                if sent == _SENDS or not (isinstance(error, Unclear) or _may_pass(error)):
                    raise

    def _await(self, operation: str, write: Call, timeout: float) -> bool:
        """Whether the operation was seen to succeed. LXD forgets one 5 s after its end."""
        where, project = path("operations", operation), write.query.get("project")
        for _ in ticks(timeout, longest_pause=0.2):
            try:
                state = self._send(Call("GET", f"{where}/wait", query={"timeout": _WAIT_SECONDS, "project": project}))
            except (Refused, Unreachable):  # later versions tell of a failure and of a timeout alike
                if (found := self._operation(where, project, write)) is None:
                    return False
                state = found
            if state.data["status"] == "Success":
                return True
            if state.data["status"] in ("Failure", "Cancelled"):
                raise TaskFailed(replies.cleaned(str(state.data.get("err")), self.redactor.cleaned))
        raise timed_out(timeout, f"{write.method} /1.0{write.path}")

    def _operation(self, where: str, project: object, write: Call) -> Answer | None:
        try:
            return self.find(where, project=project)
        except Refused as error:  # it says nothing of the write
            raise Unreachable(f"{write.method} /1.0{write.path} was begun, and cannot be followed: {error}") from None

    def _patiently(self, attempt: Callable[[], T], reading: bool) -> T:
        """A hiccup is given a moment. An outage of the API or of the quorum, or a busy instance, gets `api_timeout`."""

        def outage(error: BerthError) -> bool:
            if isinstance(error, Refused):
                return bool(_BUSY.search(error.text)) or (reading and self._was_up and error.code == "no_quorum")
            return isinstance(error, Unreachable) and (self._was_up or error.retry_after is not None)

        def hiccup(error: BerthError) -> bool:
            flaky = isinstance(error, Refused) and reading and error.status >= 500
            return (flaky or isinstance(error, Unreachable)) and not outage(error)

        try:
            result = retrying(lambda: retrying(attempt, hiccup, _HICCUP_SECONDS), outage, self.login.timeout)
        except BerthError as error:
            if outage(error) and error.code != "api_error":
                self._was_up = False
            raise
        self._was_up = True
        return result

    def _send(self, request: Call, seconds: int | None = None) -> Answer:
        """To the first member that can be reached. One that fails goes to the end of the line."""
        urls, failures = self._urls, []
        if len(urls) > 1 and not request.path.startswith("/instances"):
            seconds = _PROMPT_SECONDS
        for url in urls:
            try:
                return self._send_to(url, request, min(seconds or self.login.timeout, self.login.timeout))
            except BerthError as error:
                if error.code in ("unreachable", "unclear_reply", "no_quorum"):
                    self._urls = [*(other for other in self._urls if other != url), url]
                if not isinstance(error, Unreachable):
                    raise
                failures.append(error)
        raise Unreachable("; ".join(map(str, failures)), failures[-1].retry_after)

    def _send_to(self, url: str, request: Call, timeout: float) -> Answer:
        method, origin = request.method, "http://lxd" if self.login.socket else url
        query = {key.replace("_", "-"): value for key, value in request.query.items()}
        headers = {"If-Match": request.etag} if request.etag else None
        try:
            reply = self._client.send(
                method, f"{origin}/1.0{request.path}", timeout, query, headers=headers, body=request.body
            )
        except NoAnswer as error:
            raise replies.no_answer(url, method, request.path, error) from None
        return replies.answer(reply, method, request.path, self.redactor.cleaned)


def _may_pass(error: BerthError) -> bool:
    """An operation finds an instance busy only once it runs, and an election takes the quorum for some seconds."""
    return error.code == "no_quorum" or bool(_BUSY.search(str(error)))


def _read_back(done: Callable[[], bool], failure: BerthError) -> bool:
    try:
        return done()
    except (Refused, Unreachable) as error:
        if isinstance(failure, Refused) and (failure.status < 500 or failure.code == "no_quorum"):
            raise failure from None
        raise Unclear(f"{getattr(failure, 'problem', failure)}, and then {error}") from None
