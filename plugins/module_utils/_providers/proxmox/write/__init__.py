"""The changes that Berth makes to Proxmox."""
