"""From an experiment file to validated cells."""
