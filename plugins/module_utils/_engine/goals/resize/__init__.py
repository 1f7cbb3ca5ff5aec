"""Brings VMs to their right sizes."""
