"""The front door of the simulator or of the real cluster: it lists requests, and deals out their faults."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Self

from lab.lxd import certificates
from lab.lxd.errors import ApiError
from lab.lxd.routing import failure, sync
from lab.lxd.site import Request, Site
from lab.serving import Incoming, LoopbackServer, Reply


class Server(LoopbackServer):
    """`url` is a unix socket."""

    def __init__(self, site: Site) -> None:
        super().__init__(unix=True)
        self.site = site

    def __enter__(self) -> Self:
        self._others = ExitStack()
        return super().__enter__()

    def __exit__(self, *_: object) -> None:
        with self._others:
            super().__exit__()

    @cached_property
    def https_url(self) -> str:
        """The simulator over TLS, for the logins of `add_login`. The real cluster has an `https_url` of its own."""
        secure = LoopbackServer(certificates.server(), client_issuer=certificates.issuer().path)
        secure.answer = lambda incoming: self.answer(incoming)
        return self._others.enter_context(secure).url

    def tick(self) -> None:
        self.site.tick()

    def answer(self, incoming: Incoming) -> Reply | None:
        site = self.site
        if incoming.target.startswith("/lab/"):
            return self._control(f"{incoming.method} {incoming.target}")
        with site.lock:
            hooks = site.faults.take_calls(incoming.method, incoming.target)
        for hook in hooks:
            hook()
        with site.lock:
            fault = site.faults.take_answer(incoming.method, incoming.target)
        reply = site.handle(incoming) if not fault or fault.after_effect else None
        if fault and fault.instead:
            reply = fault.instead
        elif fault:
            reply = (
                replace(failure(ApiError(fault.text, fault.status)), headers=fault.headers) if fault.status else None
            )
        site.requests.append(Request(incoming.method, incoming.target, incoming.body, reply.status if reply else 0))
        return reply

    def _control(self, request: str) -> Reply:
        """Through these, another process sees and ends the lab."""
        if request == "GET /lab/state":
            return sync({"writes": len(self.site.writes)})
        if request == "POST /lab/quit":
            self.asked_to_quit.set()
            return sync()
        return failure(ApiError("not found", 404))
