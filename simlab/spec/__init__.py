"""From an experiment file to checked cells."""
