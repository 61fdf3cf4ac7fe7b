"""Errors, and numbers and names as people write them. Nothing here imports numpy."""
