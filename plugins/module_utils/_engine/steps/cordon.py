"""The actions `cordon` and `uncordon`, which close a host to new VMs and open it again, for one owner."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..model import Cordon, Host
from .on_host import HostStep
from .terms import Terms


@dataclass(frozen=True, kw_only=True)
class CordonHost(HostStep):
    action = "cordon"
    is_gate = True

    def host_after(self, terms: Terms, host: Host) -> Host:
        """Cordoning again neither forgets the reason nor makes a drained host count as up."""
        new = terms.cordon
        kept = host.cordon_of(new.owner) or new
        cordon = replace(new, reason=new.reason or kept.reason, drained=new.drained or kept.drained)
        return _with_own_cordons(host, new.owner, cordon)

    def _would_change(self, host: Host, terms: Terms) -> bool:
        return not (host.drained if terms.draining else host.cordons)


@dataclass(frozen=True, kw_only=True)
class UncordonHost(HostStep):
    action = "uncordon"
    is_gate = True

    @property
    def restores_service(self) -> bool:
        return True

    def host_after(self, terms: Terms, host: Host) -> Host:
        return _with_own_cordons(host, terms.cordon.owner)

    def _would_change(self, host: Host, terms: Terms) -> bool:
        return host.cordon_of(terms.cordon.owner) is not None


def _with_own_cordons(host: Host, owner: str, *own: Cordon) -> Host:
    old = host.cordon_of(owner)
    cordons = [*(cordon for cordon in host.cordons if cordon is not old), *own]
    return replace(host, cordons=tuple(sorted(cordons, key=lambda cordon: cordon.owner)), cordon_incomplete=False)
