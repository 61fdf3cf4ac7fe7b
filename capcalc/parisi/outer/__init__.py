"""What surrounds the minimum over paths: an average over disorder, a maximum or a root in a parameter."""
