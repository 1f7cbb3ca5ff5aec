"""Ready-made clusters."""

from __future__ import annotations

from typing import Any

from lab.lxd.cluster import Lxd
from lab.lxd.site import MEMBERS


def empty_site(flavour: str = "5.21", clustered: bool = True, **timings: Any) -> Lxd:
    """The real cluster's members: m1 with 8 cores and 16 GiB, m2 with 4 and 8, and m3 with 2 and 4."""
    lxd = Lxd(flavour, clustered, **timings)
    for member in MEMBERS[: None if clustered else 1]:
        lxd.add_host(*member)
    return lxd
