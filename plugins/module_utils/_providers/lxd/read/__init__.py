"""Reads a site, and translates it into the model."""
