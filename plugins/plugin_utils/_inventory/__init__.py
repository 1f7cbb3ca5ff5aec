"""The parts of the inventory plugin. They run on the controller, and are private."""
