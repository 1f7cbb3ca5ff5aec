"""Says what hosts lack before the next one may go down."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._engine.errors import InputError
from ..._engine.model import Host
from ..._providers.common import clock
from ..._providers.interface import HostProber, Provider


def hosts_lack(provider: Provider, hosts: Sequence[Host], booted_after: float | None) -> Iterator[str]:
    """Only a host that the site lists as fit is asked for its own state, since any other may not answer."""
    unfit = {host.name: lack for host in hosts if (lack := _unfit(host))}
    yield from unfit.values()
    if isinstance(provider, HostProber) and (up := frozenset(host.name for host in hosts).difference(unfit)):
        asked = clock.wall()
        for name, pulse in provider.pulses(up).items():
            yield from pulse.lacks
            if booted_after is None:
                continue
            if pulse.uptime is None:
                raise InputError(f"booted_after: the site does not tell the uptime of {name}, so no reboot can be seen")
            if asked - pulse.uptime < booted_after:
                yield f"{name} to reboot (it has been up for {pulse.uptime} s)"


def _unfit(host: Host) -> str | None:
    why = f" ({host.closed.message})" if host.closed else ""
    if not host.online:
        return f"{host.name} to be online{why}"
    return f"{host.name} to be fit for VMs{why}" if host.closed or host.pending else None
