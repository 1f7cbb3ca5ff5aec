"""The table of routes, and what a handler is given."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from lab.maas.decoding import Decoded
from lab.maas.errors import ApiError, missing
from lab.maas.model import Machine, User
from lab.maas.state import State


@dataclass
class Call:
    maas: State
    user: User
    request: Decoded
    # The ID or name in the path.
    key: str
    # The scheme, host and port of the server.
    origin: str

    @property
    def data(self) -> dict[str, str]:
        """The body, with the last value of each name."""
        return {name: values[-1] for name, values in (self.request.data or {}).items() if values}

    @property
    def form(self) -> dict[str, str]:
        return {name: values[-1] for name, values in self.request.form.items()}

    def need_admin(self, text: str = "") -> None:
        if not self.user.admin:
            raise ApiError(403, text)

    def machine(self, even_locked: bool = False) -> Machine:
        machine = self.maas.machines.get(self.key)
        if machine is None or machine.controller:
            raise missing("Machine")
        if not machine.visible_to(self.user) or (machine.locked and not even_locked):
            raise ApiError(403)
        return machine


Handler = Callable[[Call], Any]


@dataclass
class Resource:
    name: str
    path: str
    # Needs no key.
    public: bool = False
    # MAAS has other, keyless operations here, so it calls a keyless request unknown rather than unauthorised.
    has_anonymous: bool = False
    # Left out of `describe/`.
    hidden: bool = False
    # Gone along with VM hosts.
    removable: bool = False
    handlers: dict[tuple[str, str | None], Handler] = field(default_factory=dict)

    def __post_init__(self) -> None:
        RESOURCES.append(self)

    def on(self, method: str, op: str | None = None) -> Callable[[Handler], Handler]:
        """A handler returns what is sent as JSON. One for DELETE gets an empty 204."""

        def register(handler: Handler) -> Handler:
            self.handlers[method, op] = handler
            return handler

        return register


RESOURCES: list[Resource] = []


def find(path: str) -> tuple[Resource, str]:
    for resource in RESOURCES:
        if found := re.fullmatch(re.sub(r"\{\w+\}", "([^/]+)", resource.path), path):
            return resource, "".join(found.groups())
    raise ApiError(404, f"Unknown API endpoint: {path}.")
