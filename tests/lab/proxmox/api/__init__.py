"""The handlers. Importing this package registers their routes."""

from lab.proxmox.api import configs, datacenter, guests, ha, migrations, nodes, pools, resources, tasks

__all__ = ["configs", "datacenter", "guests", "ha", "migrations", "nodes", "pools", "resources", "tasks"]
