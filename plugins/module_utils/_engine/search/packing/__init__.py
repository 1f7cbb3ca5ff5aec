"""Packs VMs into hosts, as plain numbers. The fit check judges what it finds."""
