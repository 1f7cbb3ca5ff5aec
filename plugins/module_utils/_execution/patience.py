"""Waits for the locks that end by themselves, such as a backup's. The lease is not held meanwhile."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

from .._engine.errors import BerthError
from .._engine.model import Vm
from .._providers.common import clock
from .._providers.common.waiting import ticks
from .._providers.interface import HasLocks, Provider

_LONGEST_PAUSE = 10.0


class Locked(BerthError):
    """A step has not begun, since its VM is locked for now."""

    def __init__(self, vm: Vm, lock: str) -> None:
        super().__init__("timeout", f"{vm.name} is still locked ({lock})")
        self.vm, self.lock = vm, lock


class Patience:
    """Each VM is waited for up to `timeout`, counted from the first wait for it."""

    def __init__(self, provider: Provider, timeout: float, say: Callable[[str], None]) -> None:
        self.waits = 0
        self._provider = provider
        self._timeout = timeout
        self._say = say
        self._since: dict[str, float] = {}

    def locks_on(self, vms: Iterable[Vm]) -> list[Locked]:
        if not isinstance(provider := self._provider, HasLocks):
            return []
        return [Locked(vm, lock) for vm in vms if (lock := provider.lock_on(vm.id, vm.host))]

    def until_one_ends(self, locks: Collection[Locked]) -> bool:
        """False if the time is up for all of them first."""
        self.waits += 1
        for one in (one for one in locks if one.vm.id not in self._since):
            self._since[one.vm.id] = clock.now()
            self._say(f"waiting for {one.vm.name}, which is locked ({one.lock})")
        vms = [one.vm for one in locks]
        left = max(self._since[vm.id] for vm in vms) + self._timeout - clock.now()
        return left > 0 and any(len(self.locks_on(vms)) < len(vms) for _ in ticks(left, _LONGEST_PAUSE))

    def until_all_end(self, vms: Collection[Vm]) -> None:
        while locks := self.locks_on(vms):
            if not self.until_one_ends(locks):
                raise BerthError("timeout", f"{', '.join(map(str, locks))} after {self._timeout:g} s")
