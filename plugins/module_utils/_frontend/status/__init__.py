"""What is under way on a site, or was left there: the sections of the module site_status."""
