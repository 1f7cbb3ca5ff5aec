"""Judges a site: what is amiss with it, and whether it is healthy enough for a host to go down."""
