"""Draining by replacement and shutdown on MAAS, which cannot migrate."""

from __future__ import annotations

from lab.maas import Maas, Server
from lab.maas.sites import empty_site

from . import Chapter, Tour

DRAIN = "berth.placement.drain -e berth_hosts=lxd-host-1"


def site() -> Maas:
    maas = empty_site(stage_seconds=0.2)
    maas.add_host("lxd-host-4", zone="az1", memory=65536)
    for number, host in enumerate(maas.hosts, 1):
        maas.add_vm(f"legacy-{number}", host)
    return maas


def layout(maas: Maas) -> dict[str, list[tuple[str, bool]]]:
    return {host: [(vm.hostname, vm.power == "on") for vm in maas.vms if vm.host == host] for host in maas.hosts}


TOUR = Tour(
    site=site,
    server=Server,
    login=lambda maas, url: {"MAAS_API_URL": url, "MAAS_API_KEY": maas.api_key},
    layout=layout,
    introduction="A simulated MAAS with four LXD hosts in three zones. Somebody made the legacy VMs by "
    "hand, so Berth does not know how to rebuild them.",
    chapters=[
        Chapter(
            "Provision",
            "A control plane of three and three workers, from demo/inventories/maas/group_vars/all.yml.",
            "berth.placement.provision",
        ),
        Chapter(
            "A drain that is blocked",
            "MAAS cannot move a VM, and Berth neither stops nor deletes one without consent. So this run is meant to "
            "fail. It changes nothing, and names the two ways forward: `replace` and `shutdown`. The role takes "
            "`allow` from berth_allow, and `vms` from berth_vms.",
            DRAIN,
            outcome="is blocked",
        ),
        Chapter(
            "Drain lxd-host-1",
            "With both consents, the VMs that the inventory describes are rebuilt on other hosts, which loses their "
            "disks, and legacy-1 is powered off. Each old VM is deleted only after demo/hooks/ready.yml has passed "
            "for the new one. MAAS hostnames are unique, so the new VMs get a suffix; Berth still knows them by "
            "their old names.",
            f"{DRAIN} -e berth_allow=replace,shutdown -e berth_after_move=hooks/ready.yml",
        ),
        Chapter(
            "Restore lxd-host-1",
            "The host takes VMs again, and legacy-1 is powered on. The replacements stay where they are.",
            "berth.placement.restore -e berth_hosts=lxd-host-1",
        ),
    ],
)
