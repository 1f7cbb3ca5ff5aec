"""Which host is best, for one VM and for a whole batch."""
