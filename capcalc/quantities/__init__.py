"""One module for each question that capcalc answers."""
