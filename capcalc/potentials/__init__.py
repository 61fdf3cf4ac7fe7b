"""Single potentials, in the form from which the recursion starts."""
