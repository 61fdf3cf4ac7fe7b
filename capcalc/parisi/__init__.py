"""The variational formula: its functional, its priors, the search for its minimum, and the error of that."""
