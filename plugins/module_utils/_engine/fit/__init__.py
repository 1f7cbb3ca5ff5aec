"""Whether a VM may be on a host, and why not."""
