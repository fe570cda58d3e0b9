"""Users' own models, given as a sampler and an analysis."""
