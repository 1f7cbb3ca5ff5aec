"""The handlers. Importing them registers their routes."""

from lab.lxd.api import access, catalogue, instances, members, metrics, operations, profiles, projects

__all__ = ["access", "catalogue", "instances", "members", "metrics", "operations", "profiles", "projects"]
