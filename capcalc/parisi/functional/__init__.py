"""Evaluating the functional and its derivatives on one step path."""
