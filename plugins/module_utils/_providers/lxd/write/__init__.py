"""Changes a site."""
