"""What a provider must offer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from .._engine.errors import BerthError
from .._engine.model import Cordon, Fleet, Image, Marks, Vm
from .._engine.plan import Draft, Step
from .._engine.request import Request


class NoEffect(BerthError):
    """A write failed, and the provider was seen to be as it was before. Any other failure may have left a trace."""


class IdTaken(NoEffect):
    """Somebody else got the id first. Another one will do."""

    def __init__(self, vm_id: str) -> None:
        super().__init__("api_error", f"id {vm_id} was taken by somebody else")


@dataclass(frozen=True)
class Claim:
    """What identifies a new VM until it carries marks."""

    name: str
    vm_id: str
    token: str


class Records(Protocol):
    """Small named documents that every run on a site sees. Leases and intents are kept in them."""

    def list(self) -> dict[str, dict[str, Any]]: ...

    def create(self, name: str, content: Mapping[str, Any]) -> bool:
        """Atomic: of several callers exactly one gets True."""

    def update(self, name: str, content: Mapping[str, Any]) -> None: ...

    def delete(self, name: str) -> None:
        """A record that is not there is no error."""


class Writer(Protocol):
    """Each method returns once it has read the outcome, and picks up whatever an earlier attempt left."""

    def set_cordon(self, host: str, cordon: Cordon) -> None: ...

    def lift_cordon(self, host: str, owner: str) -> None: ...

    def write_marks(self, vm: Vm, marks: Marks) -> None: ...

    def free_id(self, avoid: Collection[str]) -> str: ...

    def create(self, claim: Claim, request: Request, vm: Vm, host: str, fleet: Fleet) -> None: ...

    def discard(self, claim: Claim) -> None:
        """Deletes a half-made VM, if the claim proves it to be ours."""

    def delete(self, vm: Vm) -> None: ...

    def move(self, vm: Vm, target: str, mode: str) -> None: ...

    def stop(self, vm: Vm) -> None: ...

    def start(self, vm: Vm) -> None: ...


class Provider(Protocol):
    def prepare(self, request: Request) -> Request:
        """The request in this provider's terms. What the provider cannot honour is refused."""

    def read(self) -> Fleet:
        """The site as it is now, from bulk listings alone."""

    def inspect(self, vms: Sequence[Vm]) -> list[Vm]:
        """These VMs of the last `read`, with the facts that cost requests of their own."""

    def images(self, requests: Sequence[Request] | None, creating: bool = False) -> tuple[Image, ...]:
        """The images that the requests name, or all of them for None."""

    def holds(self, claim: Claim) -> bool:
        """Whether the last `read` had a VM that is, or may turn out to be, the one claimed."""

    def id_in(self, url: str) -> str:
        """The id of the VM that an address in the provider's own interface shows."""

    def authorize(self, draft: Draft, steps: Sequence[Step], requests: Mapping[str, Request]) -> None:
        """Refuses steps that the provider would refuse, before any of them has run."""

    def records(self, guard: Callable[[], None] | None = None) -> Records:
        """`guard` is called before each write, and raises to forbid it."""

    def writer(self, guard: Callable[[], None], timeout: float) -> Writer: ...
