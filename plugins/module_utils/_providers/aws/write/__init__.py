"""The changes that Berth makes to AWS."""
