"""The work of each module, under its name."""
