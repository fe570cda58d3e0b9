"""Quadrature, root finding and special functions, for whole batches at once."""
