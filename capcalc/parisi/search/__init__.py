"""Searching for the minimum over paths."""
