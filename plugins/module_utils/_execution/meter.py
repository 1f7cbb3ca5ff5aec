"""Gets measured load for a job, from the provider's history and from `metrics`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from .._engine.analysis.heat import heat
from .._engine.analysis.samples import measured
from .._engine.model import Fleet, Names, Vm
from .._engine.model.measured import DEFAULT_WINDOW, Measured, Recording
from .._providers.interface import HasLoad, Provider


def with_heat(provider: Provider, fleet: Fleet) -> Fleet:
    """The fleet of the provider's last read, with its hosts' recent load. No VM is asked about or waited for."""
    if not isinstance(provider, HasLoad):
        return fleet
    found = heat(fleet, measured(fleet, provider.loads_at_hand(_online(fleet)), {}, {}))
    return replace(fleet, heat={name: one.summary for name, one in found.items()})


def _online(fleet: Fleet) -> Names:
    return frozenset(host.name for host in fleet.hosts.values() if host.online)


class Meter:
    """Each history is read once, so all the plans of a run rest on the same figures."""

    def __init__(
        self, provider: Provider, window: int = DEFAULT_WINDOW, given: Mapping[str, Recording] | None = None
    ) -> None:
        self._source = provider if isinstance(provider, HasLoad) else None
        self._window = window
        self._given = given or {}  # by VM id
        self._hosts: Mapping[str, Recording] | None = None
        self._vms: dict[str, Recording] = {}

    def measure(self, fleet: Fleet, vms: Iterable[Vm] = ()) -> Measured:
        """The load of every host, and apart from it that of these VMs and of those that were asked for before.

        `fleet` is from the provider's last read, and no VM has moved since the first call.
        """
        if self._source and self._hosts is None:
            self._hosts = self._source.host_loads(_online(fleet), self._window)
        # A VM with `metrics` must be taken out of its host's history, or it would count twice.
        wanted = {vm.id: vm for vm in (*vms, *map(fleet.vms.__getitem__, self._given))} if self._hosts else {}
        unread = [vm for vm in wanted.values() if vm.running and vm.id not in self._vms]
        if self._source and unread:
            found = self._source.vm_loads(unread, self._window)
            self._vms |= {vm.id: found.get(vm.id, Recording()) for vm in unread}
        return measured(fleet, self._hosts or {}, self._vms, self._given)
