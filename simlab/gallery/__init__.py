"""The papers' figures, from the example experiments."""
