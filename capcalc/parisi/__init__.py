"""The variational formula: paths, the recursion, the spin costs, the minimiser and the ladder."""
