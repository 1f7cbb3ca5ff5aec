"""Searches over plain numbers. They know nothing of VMs or rules, and the fit check judges what they find."""
