"""Draws with replacement from a set of values. `population` loads Numba only when it first draws."""
