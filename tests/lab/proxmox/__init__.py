"""A simulated Proxmox VE cluster, version 8 or 9."""

from lab.proxmox.cluster import Cluster
from lab.proxmox.model import Guest, Migration, Request
from lab.proxmox.server import Server

__all__ = ["Cluster", "Guest", "Migration", "Request", "Server"]
