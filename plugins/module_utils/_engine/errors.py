"""The errors that Berth raises on purpose. Each has a code, listed in docs/errors.md."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from typing import TypeVar

T = TypeVar("T")


class BerthError(Exception):
    """A failure with a sentence for people and a code for playbooks."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class InputError(BerthError):
    """One or more faults in what the user wrote."""

    SHOWN = 20
    GATHERED = 200  # the search for faults ends here, since each hint takes time

    def __init__(self, *faults: str) -> None:
        self.faults = tuple(dict.fromkeys(faults))
        lines = list(self.faults[: self.SHOWN])
        if len(self.faults) > self.SHOWN:
            more = "many" if len(self.faults) >= self.GATHERED else len(self.faults) - self.SHOWN
            lines.append(f"and {more} more faults")
        super().__init__("invalid_input", "\n".join(lines))


def combine(failures: Iterable[tuple[str, BerthError]]) -> BerthError | None:
    """One error for several, each given with its target. The order in which they came makes no difference."""
    targets: dict[tuple[str, str], set[str]] = defaultdict(set)
    for target, error in failures:
        targets[error.code, str(error)].add(target)
    alike = sorted((sorted(names), code, text) for (code, text), names in targets.items())
    lines = [f"{'; '.join(names)} failed: {text}" for names, _, text in alike]
    return BerthError(alike[0][1], "\n".join(lines)) if alike else None


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest right one, or else the choices."""
    choices = sorted(set(known))
    by_lower_case = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(word.lower(), by_lower_case, n=1):
        return f"did you mean '{by_lower_case[nearest[0]]}'?"
    if not choices:
        return "there are none"
    return "expected one of: " + ", ".join(choices[:40]) + (", ..." if len(choices) > 40 else "")


def certain(value: T | None) -> T:
    """For a value that only a fault in Berth could leave out. Unlike `assert`, this also holds under `python -O`."""
    if value is None:
        raise AssertionError("a value that must be there is missing")
    return value
