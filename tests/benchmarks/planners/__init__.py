"""Berth and its peers behind one interface.

Each function takes a case, prepares the input in the planner's own format, and returns the call that is timed.
"""
