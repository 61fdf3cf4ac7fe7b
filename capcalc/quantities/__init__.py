"""One file for each question that a command can ask."""
