"""The trusted core of `prove`: ball arithmetic only, and nothing from the solver. docs/proofs.md has its lemmas."""
