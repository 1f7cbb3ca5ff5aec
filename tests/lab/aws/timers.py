"""Changes that are due later."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from lab import timing


class Timers:
    def __init__(self) -> None:
        self._waiting: dict[Hashable, tuple[float, Callable[[], object]]] = {}

    def after(self, seconds: float, change: Callable[[], object], key: Hashable | None = None) -> None:
        """A change replaces an earlier one with the same key, as a terminate overtakes a start."""
        self._waiting.pop(key, None)
        if seconds > 0:
            self._waiting[key or object()] = (timing.now() + seconds, change)
        else:
            change()

    def run(self, until: float) -> None:
        while self._waiting:
            key, (due, change) = min(self._waiting.items(), key=lambda entry: entry[1][0])
            if due > until:
                return
            del self._waiting[key]
            change()
