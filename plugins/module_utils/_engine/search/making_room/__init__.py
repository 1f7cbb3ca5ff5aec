"""Finds the moves that make room for VMs, as plain numbers. The fit check judges what it finds."""
