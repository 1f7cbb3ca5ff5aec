"""A cluster of the real LXD daemon, in namespaces that have no route out."""

from lab.lxd.real.cluster import Member, RealCluster, why_not

__all__ = ["Member", "RealCluster", "why_not"]
