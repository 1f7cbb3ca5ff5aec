"""The API's front door: faults, keys, dispatch and the shape of replies."""

from __future__ import annotations

import json
from dataclasses import replace
from http.client import responses
from typing import Any, Self

from lab.maas import api, control, oauth, routing  # noqa: F401 (importing api registers the routes)
from lab.maas.decoding import Decoded, decode
from lab.maas.errors import ApiError
from lab.maas.model import Request, User
from lab.maas.state import State
from lab.serving import CertificateFiles, Incoming, LoopbackServer, Reply

NOBODY = User("", False, "", "", "")
# The default of the nginx that a region runs in front of its API.
LONGEST_TARGET = 8192


def _reply(status: int, body: Any) -> Reply:
    reason = responses.get(status, "Unknown")
    if isinstance(body, str):
        return Reply(status, reason, body.encode(), "text/plain; charset=utf-8")
    return Reply(status, reason, json.dumps(body).encode(), "application/json; charset=utf-8")


def _count_machines(body: Any) -> int:
    return sum(isinstance(item, dict) and "node_type" in item for item in (body if isinstance(body, list) else [body]))


def _unrecognised(incoming: Incoming, request: Decoded) -> ApiError:
    return ApiError(400, f"Unrecognised signature: method={incoming.method} op={request.op}")


class Server(LoopbackServer):
    def __init__(self, maas: State, tls: CertificateFiles | None = None) -> None:
        super().__init__(tls)
        self.maas = maas

    def __enter__(self) -> Self:
        super().__enter__()
        self.url += "/MAAS"
        return self

    def tick(self) -> None:
        self.maas.tick()

    def answer(self, incoming: Incoming) -> Reply | None:
        maas, request = self.maas, decode(incoming)
        if (path := request.path.removeprefix("/MAAS")).startswith("/lab/"):
            return _reply(*control.answer(maas, f"{incoming.method} {path}", self.asked_to_quit))
        with maas.lock:
            hooks = maas.faults.take_calls(incoming.method, request.target)
        for hook in hooks:
            hook()
        with maas.lock:
            maas.tick()
            fault = maas.faults.take_answer(incoming.method, request.target)
            status, body = self._handle(incoming, request) if not fault or fault.after_effect else (0, "")
            if fault:
                status, body = fault.status or 0, fault.text
            params = request.query | (request.data or {})
            maas.requests.append(
                Request(incoming.method, request.path, request.op, params, incoming.body, status, _count_machines(body))
            )
        if fault and fault.instead:
            return fault.instead
        return replace(_reply(status, body), headers=fault.headers if fault else {}) if status else None

    def _handle(self, incoming: Incoming, request: Decoded) -> tuple[int, Any]:
        try:
            self._check_shape(incoming, request)
            body = self._dispatch(incoming, request)
        except ApiError as error:
            return error.status, error.body
        return (204, "") if incoming.method == "DELETE" else (200, body)

    def _check_shape(self, incoming: Incoming, request: Decoded) -> None:
        if len(incoming.target) > LONGEST_TARGET:
            raise ApiError(414, "Request-URI Too Large")
        if request.op_in_path and self.maas.release < (3, 3):
            raise ApiError(404, f"Unknown API endpoint: {incoming.target}.")
        empty_multipart = incoming.headers.get_content_type() == "multipart/form-data" and not request.form
        if request.data is None or (empty_multipart and incoming.method == "POST" and self.maas.release >= (3, 6)):
            raise ApiError(400, "Bad Request")

    def _dispatch(self, incoming: Incoming, request: Decoded) -> Any:
        resource, key = routing.find(request.path)
        user = NOBODY if resource.public else oauth.identify(self.maas, incoming.headers.get("Authorization", ""))
        if user is None:
            raise _unrecognised(incoming, request) if resource.has_anonymous else ApiError(401, "Forbidden")
        handler = resource.handlers.get((incoming.method, request.op))
        if handler is None:
            raise _unrecognised(incoming, request)
        if resource.removable and not self.maas.has_vm_hosts:
            raise ApiError(410, "VM host (KVM) support has been removed from MAAS.")
        return handler(routing.Call(self.maas, user, request, key, self.url.removesuffix("/MAAS")))
