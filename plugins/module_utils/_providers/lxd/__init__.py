"""LXD and Incus, clustered or alone."""
