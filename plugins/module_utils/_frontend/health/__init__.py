"""Whether a site is healthy enough for a host to go down."""
