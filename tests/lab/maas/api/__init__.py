"""The handlers. Importing this package registers their routes."""

from lab.maas.api import allocation, catalogue, deployment, describe, hosts, machines, tags

__all__ = ["allocation", "catalogue", "deployment", "describe", "hosts", "machines", "tags"]
