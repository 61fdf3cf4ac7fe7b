"""Functions stored on graded panels, and the Gaussian transform that acts on them."""
