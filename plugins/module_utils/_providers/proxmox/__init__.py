"""Proxmox VE 8.1 and later."""
