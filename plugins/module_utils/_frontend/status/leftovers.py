"""What Berth has stored that has outlived its reason, and how to clear it. check_site shows these too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from shlex import quote

from ..._engine.model import Fleet
from ..._execution.noout import holders
from ..words import in_order, some
from .items import Item, Site

_MOST_NAMED = 5


def leftovers(site: Site) -> Iterator[Item]:
    fleet, waiting = site.fleet, defaultdict(list)
    for vm in fleet.vms.values():
        for host in {vm.marks.home, vm.marks.stopped_for} - {None}:
            waiting[host or ""].append(vm.name)
    for name in in_order(fleet.departed):
        kept = [f"the cordon of '{cordon.owner}'" for cordon in fleet.stray_cordons.get(name, ())]
        kept += [f"the marks of {some(waiting[name], _MOST_NAMED)}"] if name in waiting else []
        message = f"{name} has left the site, and is still named by {' and '.join(kept)}. {_run('forget', name)}"
        yield Item(message, {"kind": "departed_host", "host": name})
    for name in in_order(waiting.keys() & fleet.hosts.keys()):
        if fleet.hosts[name].online and not fleet.hosts[name].cordons:
            vms = some(waiting[name], _MOST_NAMED)
            message = f"{name} is in service, and its restore is not finished for {vms}. {_run('restore', name)}"
            yield Item(message, {"kind": "half_restored", "host": name})
    for owner in sorted(holders(site.provider.records()) - _draining_owners(fleet)):
        arguments = quote(f"owner={quote(owner)} noout=false check_ceph=false")
        yield Item(
            f"'{owner}' holds Ceph's noout, and has no host drained. "
            f"Run `ansible localhost -m berth.placement.site_health -a {arguments}`",
            {"kind": "noout", "owner": owner},
        )


def _draining_owners(fleet: Fleet) -> set[str]:
    return {cordon.owner for host in fleet.hosts.values() for cordon in host.cordons if cordon.drained}


def _run(playbook: str, host: str) -> str:
    hosts = quote(f"berth_hosts={quote(host)}")
    return f"Run `ansible-playbook berth.placement.{playbook} -e {hosts}`"
