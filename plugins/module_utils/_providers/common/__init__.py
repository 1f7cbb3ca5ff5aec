"""What the providers share: HTTP, logins, records and waiting."""
