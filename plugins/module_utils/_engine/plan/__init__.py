"""A plan in the making: its draft, the order of its steps, and the fleet that they leave."""
