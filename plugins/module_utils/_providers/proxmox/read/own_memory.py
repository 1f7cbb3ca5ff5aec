"""The memory that a node needs for itself. It follows from what is set up, so it is the same from run to run."""

from __future__ import annotations

from collections import Counter

from ...._engine.errors import BerthError
from ...._engine.model.units import GIB
from ..client import Api
from ..privileges import Privileges
from .ceph import find_ceph
from .listing import Listing, Node

# Proxmox's system requirements ask this for the operating system and its own services.
_SYSTEM = 2 * GIB
_TIB = 1024 * GIB


class OwnMemory:
    """Asks Ceph once in a run, however often the cluster is read."""

    def __init__(self, api: Api, privileges: Privileges, warnings: list[str]) -> None:
        self._api = api
        self._privileges = privileges
        self._warnings = warnings
        self._ceph: Counter[str] | None = None

    def of(self, listing: Listing) -> dict[str, int]:
        """MiB by node. Most of it is cache, so a node too small for the full figures keeps a quarter for its guests."""
        if self._ceph is None:
            self._ceph = self._for_ceph(listing)
        wanted = {name: _SYSTEM + self._ceph[name] + _for_zfs(node) for name, node in listing.nodes.items()}
        return {name: min(wanted[name], node.memory * 3 // 4) for name, node in listing.nodes.items()}

    def _for_ceph(self, listing: Listing) -> Counter[str]:
        try:
            ceph = find_ceph(self._api, self._privileges, listing)
            return ceph.memory_by_node() if ceph else Counter()
        except BerthError as error:
            if error.code not in ("api_error", "unreachable"):
                raise
            self._warnings.append(
                f"Ceph does not list its daemons, so it gets a quarter of each node's memory: {error}"
            )
            return Counter({name: node.memory // 4 for name, node in listing.nodes.items()})


def _for_zfs(node: Node) -> int:
    """The API does not show the cache's limit, so this is the installer's or the manual's, whichever is more.

    The installer sets a tenth of the memory, up to 16 GiB. The manual asks for 2 GiB, and one more for each TiB of
    storage. Left to itself, ZFS takes half.
    """
    if node.zfs_size is None:
        return 0
    wanted = max(min(node.memory // 10, 16 * GIB), (2 + round(node.zfs_size / _TIB)) * GIB)
    return min(wanted, node.memory // 2)
