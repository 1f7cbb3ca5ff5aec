"""A simulated MAAS region with VM hosts, version 3.2 or later."""

from lab.maas.model import Machine, Request, Tag, VmHost
from lab.maas.region import Maas
from lab.maas.server import Server

__all__ = ["Maas", "Machine", "Request", "Server", "Tag", "VmHost"]
