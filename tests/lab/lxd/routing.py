"""The table of routes, what a handler is given, and the envelopes around what it returns."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.message import Message
from http.client import responses
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from lab.lxd.errors import ApiError, bad_request, forbidden
from lab.lxd.faults import Faults
from lab.lxd.model import ROOT, Identity, Instance, Json, Member, url_of
from lab.lxd.operations import Operation, Work
from lab.lxd.state import State
from lab.serving import Incoming, Reply


def envelope(status: int, headers: Mapping[str, str] | None = None, /, **fields: Any) -> Reply:
    empty = {
        "type": "",
        "status": "",
        "status_code": 0,
        "operation": "",
        "error_code": 0,
        "error": "",
        "metadata": None,
    }
    body = json.dumps(empty | fields).encode()
    return Reply(status, responses.get(status, "Unknown"), body, "application/json", headers or {})


def sync(metadata: Any = None, status: int = 200, etag: str | None = None) -> Reply:
    headers = {"ETag": etag} if etag else {}
    return envelope(status, headers, type="sync", status="Success", status_code=200, metadata=metadata)


def failure(error: ApiError, status: int | None = None) -> Reply:
    return envelope(status or error.status, type="error", error_code=error.status, error=error.text)


def etag_of(*content: Any) -> str:
    return f'"{hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()}"'


@dataclass
class Call:
    lxd: State
    # None for a certificate that is not trusted.
    identity: Identity | None
    query: dict[str, str]
    headers: Message
    raw: bytes
    faults: Faults

    @property
    def body(self) -> Json:
        try:
            body = json.loads(self.raw)
        except ValueError as error:
            raise bad_request(str(error)) from None
        maps = [body.get("config") or {}, *(body.get("devices") or {}).values()]
        if not all(isinstance(value, str) for one in maps for value in one.values()):
            raise bad_request("json: cannot unmarshal into Go struct field config of type string")
        return {key: value for key, value in body.items() if value is not None}

    @property
    def project(self) -> str:
        return self.query.get("project") or "default"

    @property
    def recursion(self) -> int:
        return int(self.query.get("recursion", "0").partition(";")[0])

    @property
    def target(self) -> Member:
        return self.lxd.reach(self.query.get("target") or self.lxd.front.name)

    def projects(self, extension: str) -> list[str]:
        """Those that a listing covers. Later releases leave out, without a word, what the login may not see."""
        if self.query.get("all-projects") != "true" or not self.lxd.flavour.has(extension):
            self.need(self.identity.sees(self.project))
            return [self.project]
        if "project" in self.query:
            raise bad_request("Cannot specify a project when requesting all projects")
        self.need(self.identity.admin or not self.lxd.flavour.original)
        return [name for name in self.lxd.projects if self.identity.sees(name)]

    def need(self, allowed: bool) -> None:
        if not allowed:
            raise forbidden()

    def match(self, etag: str) -> None:
        if self.headers.get("If-Match", etag).strip('"') != etag.strip('"'):
            raise ApiError(f"ETag doesn't match: {etag} vs {self.headers['If-Match']}", 412)

    def listing(self, kind: str, items: list[Json], key: str = "name") -> list[Any]:
        return items if self.recursion else [url_of(kind, item[key], item.get("project", "default")) for item in items]

    def instance(self, name: str, to_edit: bool = False) -> Instance:
        self.need((self.identity.edits if to_edit else self.identity.sees)(self.project))
        instance = self.lxd.instance(name, self.project)
        self.lxd.reach(instance.location)
        return instance

    def begin(self, description: str, work: Work, instance: Instance | None = None) -> Reply:
        lxd, resources = self.lxd, {}
        if instance:
            # 5.0.2 leaves the project out.
            resources["instances"] = [url_of("instances", instance.name) if lxd.flavour.original else instance.url]
        member = instance.location if instance and not lxd.members[instance.location].dead else lxd.front.name
        operation = Operation(description, self.project, lxd.location_of(member), resources, work, self.faults)
        lxd.operations[operation.id] = operation
        url = f"/1.0/operations/{operation.id}"
        begun = {"status": "Operation created", "status_code": 100, "operation": url, "metadata": operation.render()}
        operation.advance(lxd.stage_seconds)
        return envelope(202, {"Location": url}, type="async", **begun)


ROUTES: dict[str, dict[str, tuple[Callable[..., Any], str | None]]] = {}


def route(method: str, path: str, extension: str | None = None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A handler gets the call and each `*` of its path. It returns a reply, or the metadata of a plain one."""

    def register(handler: Callable[..., Any]) -> Callable[..., Any]:
        ROUTES.setdefault(f"/1.0/{path}".rstrip("/").replace("*", "([^/]+)"), {})[method] = handler, extension
        return handler

    return register


def dispatch(lxd: State, incoming: Incoming, faults: Faults) -> Reply:
    url = urlsplit(incoming.target)
    identity = ROOT if incoming.client is None else lxd.identities.get(hashlib.sha256(incoming.client).hexdigest())
    call = Call(lxd, identity, dict(parse_qsl(url.query)), incoming.headers, incoming.body, faults)
    try:
        handler, keys = _find(lxd, incoming.method, url.path)
        if (incoming.method, url.path) != ("GET", "/1.0"):
            call.need(identity is not None)
            if not lxd.has_quorum:
                raise ApiError("Failed to begin transaction: no available dqlite leader server found", 503)
        answer = handler(call, *keys)
    except ApiError as error:
        return failure(error)
    return answer if isinstance(answer, Reply) else sync(answer)


def _find(lxd: State, method: str, path: str) -> tuple[Callable[..., Any], list[str]]:
    for pattern, methods in ROUTES.items():
        offered = {name: handler for name, (handler, needs) in methods.items() if not needs or lxd.flavour.has(needs)}
        if offered and (found := re.fullmatch(pattern, path)):
            if method not in offered:
                raise ApiError("not implemented", 501)
            return offered[method], [unquote(key) for key in found.groups()]
    raise ApiError("not found", 404)
