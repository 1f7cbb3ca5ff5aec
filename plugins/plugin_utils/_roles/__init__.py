"""The roles' decisions, as plain functions. They run on the controller, and are private."""
