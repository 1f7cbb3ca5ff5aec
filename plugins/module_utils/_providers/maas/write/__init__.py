"""The changes that Berth makes to MAAS."""
