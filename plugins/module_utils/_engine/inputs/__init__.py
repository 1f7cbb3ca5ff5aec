"""The one parser for requests, policy, fleet files and saved plans."""
