"""Ready-made clusters."""

from __future__ import annotations

from lab.proxmox.cluster import Cluster


def empty_site(version: int = 9, nodes: int = 3, **timings: float) -> Cluster:
    """Equal nodes with Ceph and local storage, and one template."""
    cluster = Cluster(version, "lab", **timings)
    for number in range(1, nodes + 1):
        cluster.add_node(f"pve{number}", cpus=16, memory_gib=128)
    cluster.add_storage("ceph", size_gib=4096, shared=True, kind="rbd")
    cluster.add_storage("local-lvm", size_gib=512, shared=False, kind="lvmthin")
    cluster.add_storage("local", size_gib=96, shared=False, kind="dir", content="iso,vztmpl,backup")
    cluster.add_template(9000, "debian-12", "pve1")
    return cluster


def racked_site(version: int = 9, racks: int = 3, per_rack: int = 2, **timings: float) -> Cluster:
    """Ceph keeps a copy in each rack, and has a monitor and a manager in the first three. Rack 1 has pve1 and pve2."""
    cluster = empty_site(version, racks * per_rack, **timings)
    ceph, nodes = cluster.add_ceph(), list(cluster.nodes)
    ceph.racks = {f"rack{number + 1}": nodes[number * per_rack :][:per_rack] for number in range(racks)}
    ceph.monitors = nodes[::per_rack][:3]
    ceph.managers = list(ceph.monitors)
    ceph.add_pool("vms", domain="rack")
    return cluster


def ceph_site(version: int = 9, **timings: float) -> Cluster:
    """The commonest site: three nodes with HA guests, containers and one VM that cannot move."""
    cluster = empty_site(version, 3, **timings)
    cluster.add_ceph()
    cluster.add_vm(100, "app-1", "pve1", memory=4096)
    cluster.add_vm(101, "app-2", "pve2", memory=4096)
    cluster.add_vm(102, "db-1", "pve3", cores=4, memory=8192)
    cluster.add_vm(110, "gpu-1", "pve1", cores=4, memory=8192, hostpci0="0000:01:00.0")
    cluster.add_container(200, "dns-1", "pve1", cores=1, memory=2048)
    cluster.add_container(201, "dns-2", "pve2", cores=1, memory=2048)
    cluster.add_ha(100)
    cluster.add_ha(101)
    return cluster
