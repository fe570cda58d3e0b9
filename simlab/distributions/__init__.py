"""Distributions, which serve as priors and as effects, and errors that break the assumptions."""
