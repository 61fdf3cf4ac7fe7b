"""Gaussian masses of intervals, and their audit against mpmath."""
