"""Stateful simulators of the platforms that Berth drives, served over HTTP on loopback."""
