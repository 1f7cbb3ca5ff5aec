"""What lies between a module and the rest: option specs, the runner, and the shape of results."""
