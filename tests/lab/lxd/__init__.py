"""A simulated cluster of LXD or Incus. `lab.lxd.real` runs a cluster of the real daemon behind the same calls."""

from lab.lxd.cluster import Lxd
from lab.lxd.server import Server

__all__ = ["Lxd", "Server"]
