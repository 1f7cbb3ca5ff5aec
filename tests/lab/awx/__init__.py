"""A simulated AWX 24: the part of its API that awx.awx uses to set Berth up, and the way it starts jobs."""

from lab.awx.controller import Awx
from lab.awx.errors import Refusal
from lab.awx.launching import Launcher
from lab.awx.server import Server

__all__ = ["Awx", "Launcher", "Refusal", "Server"]
