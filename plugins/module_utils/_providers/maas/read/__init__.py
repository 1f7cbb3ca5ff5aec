"""Reads MAAS into the engine's model, and checks requests against it."""
