"""Compiled random variates and tallies. Nothing here knows of priors or rules."""
