"""Carries a plan out: the lease, intents, and the executor."""
