"""The handlers. Importing this package registers their routes."""

from lab.proxmox.api import (
    capabilities,
    ceph,
    configs,
    datacenter,
    guests,
    ha,
    history,
    migrations,
    nodes,
    pools,
    resources,
    storages,
    tasks,
)

__all__ = [
    "capabilities",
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
    "storages",
    "tasks",
]
