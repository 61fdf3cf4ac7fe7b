"""The channel of a model: which potential each pattern has, and the rules that average over that."""
