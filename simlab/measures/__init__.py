"""From tallies to measures and their standard errors."""
