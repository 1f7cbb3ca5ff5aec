"""Reads Proxmox into the engine's model, and checks requests against it."""
