"""Hosts that Ansible can log in to, each a root folder with real apt and dpkg. See machine.py."""
