"""Allocating, draining and releasing EC2 Dedicated Hosts."""

from __future__ import annotations

from lab.aws import Aws, Host, Server
from lab.aws.sites import empty_site

from . import Chapter, Tour


def pool_host(aws: Aws) -> str:
    return next(host.id for host in aws.billed if host.name == "base")


def drain(aws: Aws) -> str:
    return f"berth.placement.drain -e berth_hosts={pool_host(aws)} -e berth_allow=restart"


def label(host: Host) -> str:
    kind = "pool base" if host.name == "base" else "own host" if host.instance_type else "added"
    return f"{host.id} {kind:<9}"


def layout(aws: Aws) -> dict[str, list[tuple[str, bool]]]:
    return {
        label(host): [(vm.name or vm.id, vm.state == "running") for vm in aws.instances if vm.host == host.id]
        for host in aws.billed
    }


TOUR = Tour(
    site=lambda: empty_site(state_seconds=0.2),
    server=Server,
    login=lambda _, url: {"AWS_URL": url},
    real_login="AWS_PROFILE",
    layout=layout,
    introduction="A simulated AWS account, on this machine and with dummy keys, so nothing here costs money. A real "
    "Dedicated Host is billed from the second that it is allocated. After each step, every billed host is listed.",
    chapters=[
        Chapter(
            "Provision",
            "demo/inventories/aws/group_vars/all.yml has a standing pool of one host, which holds two of the three "
            "app VMs. So they need a host from berth_host_offers, and db asks for a host of its own. A host that "
            "has yet to be allocated is called new:NAME in a plan.",
            "berth.placement.provision",
        ),
        Chapter(
            "Plan a drain",
            "An instance changes host only while it is stopped, so this needs the consent `restart`. The other hosts "
            "lack room. --check shows the host that would be bought, and buys nothing.",
            lambda aws: f"{drain(aws)} --check",
            outcome="plans",
        ),
        Chapter("Drain the pool's host", "The same command without --check.", drain),
        Chapter(
            "Restore it",
            "The VMs go home. That empties the host that the drain added, so it is released.",
            lambda aws: f"berth.placement.restore -e berth_hosts={pool_host(aws)}",
        ),
        Chapter(
            "Deprovision",
            "Hosts that were added for VMs go with them. The standing pool goes only with berth_release_hosts.",
            "berth.placement.deprovision -e berth_delete=all -e berth_release_hosts=true",
        ),
    ],
)
