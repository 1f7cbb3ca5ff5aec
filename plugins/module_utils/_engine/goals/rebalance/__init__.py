"""The parts of a rebalance: a board to try moves on, and one search for each goal."""
