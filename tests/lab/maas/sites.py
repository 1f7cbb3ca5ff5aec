"""Ready-made regions."""

from __future__ import annotations

from lab.maas.region import Maas

# MAAS puts this on every VM host that it registers, and so on every VM that it composes.
CONSOLE_TAG = "pod-console-logging"


def empty_site(version: str = "3.4", **timings: float) -> Maas:
    """Three equal LXD hosts, each in a zone of its own."""
    maas = Maas(version, **timings)
    maas.add_tag(CONSOLE_TAG)
    for number in (1, 2, 3):
        maas.add_host(f"lxd-host-{number}", zone=f"az{number}", tags=[CONSOLE_TAG])
    return maas


def busy_site(version: str = "3.4", **timings: float) -> Maas:
    """The same hosts, each with a deployed VM that somebody else made, and a spare VM on the first."""
    maas = empty_site(version, **timings)
    for number in (1, 2, 3):
        maas.add_vm(f"legacy-{number}", f"lxd-host-{number}", tags=[CONSOLE_TAG])
    maas.add_vm("spare-1", "lxd-host-1", status="Ready", power="off", tags=[CONSOLE_TAG])
    return maas
