"""Potentials u(h), and the terminal functions that they give the recursion."""
