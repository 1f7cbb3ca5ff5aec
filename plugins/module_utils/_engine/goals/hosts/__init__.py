"""Adds hosts, keeps pools of them, and gives them back."""
