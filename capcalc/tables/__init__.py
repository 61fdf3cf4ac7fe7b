"""From one case to a table: options, sweeps, batch files, workers and writers."""
