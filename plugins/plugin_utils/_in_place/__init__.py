"""Runs a module from the collection's own files, when the controller's own Python would run it anyway."""
