"""The rows of the table. Each module has `rows(bench)`."""
