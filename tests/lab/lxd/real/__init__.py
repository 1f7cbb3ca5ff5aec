"""A cluster of the real LXD daemon, in namespaces that have no route out."""

from lab.lxd.real.cluster import RealCluster, why_not

__all__ = ["RealCluster", "why_not"]
