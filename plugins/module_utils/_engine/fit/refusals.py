"""What a host says when it will not take a VM."""

from __future__ import annotations

from dataclasses import dataclass

from ..model import Obstacle

_DECLARED: dict[str, Code] = {}


@dataclass(frozen=True)
class Code:
    """A kind of refusal: its name in results, its words in messages, and what might cure it."""

    name: str
    phrase: str  # what it says of one host
    plural: str = ""  # and of several, if that differs
    lack_of_room: bool = False  # the host would do, given room or a return to service
    too_full: bool = False  # the host is short of what VMs run on, and so would refuse any other VM of that size
    cured_by_moves: bool = False  # the host would do if other VMs left it
    out_of_play: bool = False  # the host takes no VM at all, so its refusal says nothing about this one
    lasting: bool = False  # waiting will not help, so a restore forgets the VM's home

    def __hash__(self) -> int:
        return hash(self.name)

    def said_of(self, hosts: int) -> str:
        return self.plural if hosts > 1 and self.plural else self.phrase


def declare(code: Code) -> Code:
    """Makes a code known by its name, which is all that an obstacle carries."""
    if _DECLARED.setdefault(code.name, code) != code:
        raise ValueError(f"the refusal code '{code.name}' is declared twice")
    return code


def code_named(name: str) -> Code:
    """The declared code, or one for a reason of the provider's own."""
    return _DECLARED.get(name) or Code(name, "out of reach")


@dataclass(frozen=True)
class Refusal:
    code: Code
    detail: str = ""
    wanted: int | None = None
    available: int | None = None
    circumstantial: bool = False  # it rests on a setting, a passing state or a blind spot

    @classmethod
    def because(cls, obstacle: Obstacle) -> Refusal:
        return cls(code_named(obstacle.reason), obstacle.message, circumstantial=obstacle.circumstantial)
