"""Estimating how far a path lies above the minimum."""
