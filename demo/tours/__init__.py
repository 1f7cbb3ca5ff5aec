"""What the demo shows. Each module here is named after a provider and has a `TOUR`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Chapter:
    title: str
    note: str
    command: str | Callable[[Any], str]  # what follows `ansible-playbook`; a function gets the lab, to look up ids
    # A run that changes the site is repeated, to show that it is finished. The others must send no write.
    outcome: Literal["changes", "plans", "is blocked"] = "changes"


@dataclass(frozen=True)
class Tour:
    site: Callable[[], Any]  # builds a lab, which has `lock`, `writes` and `settle()`
    server: Callable[[Any], AbstractContextManager[Any]]
    login: Callable[[Any, str], Mapping[str, str]]  # environment variables, from the lab and its URL
    layout: Callable[[Any], Mapping[str, Iterable[tuple[str, bool]]]]  # for each host: VMs' names, and whether they run
    introduction: str
    chapters: Sequence[Chapter]
    real_login: str = ""  # what to set for a real site, if not the variables of `login`
