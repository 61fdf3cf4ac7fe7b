"""Independent checks: re-evaluation of results, and finite-size simulation."""
