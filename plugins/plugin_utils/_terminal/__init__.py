"""What Berth prints on the controller."""
