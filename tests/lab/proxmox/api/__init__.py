"""The handlers. Importing this package registers their routes."""

from lab.proxmox.api import ceph, configs, datacenter, guests, ha, history, migrations, nodes, pools, resources, tasks

__all__ = [
    "ceph",
    "configs",
    "datacenter",
    "guests",
    "ha",
    "history",
    "migrations",
    "nodes",
    "pools",
    "resources",
    "tasks",
]
