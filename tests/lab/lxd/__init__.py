"""LXD and Incus for tests. `lab.lxd.real` runs a cluster of the real daemon."""
