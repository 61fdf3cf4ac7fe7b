"""Array helpers, Gaussian tails and their audit, and root finding."""
