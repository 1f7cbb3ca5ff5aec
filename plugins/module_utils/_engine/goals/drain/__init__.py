"""Empties hosts in the least harmful way that is allowed."""
