"""Providers translate between a real API and the engine's model. They state facts and decide nothing."""
