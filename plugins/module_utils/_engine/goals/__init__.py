"""One planner for each goal that a task can have."""
