"""Formulas that NumPy evaluates for observed data and Numba for simulated ones. This imports no Numba."""

import numpy as np

from simlab.numerics.arrays import Floats, Real


def pooled_score(first: Floats, second: Floats, n: Real, n2: Real) -> Floats:
    """(p2 - p1) / sqrt(p (1 - p) (1 / n + 1 / n2)) from successes, p pooled; 0 if all outcomes are alike."""
    total, size = first + second, n + n2
    spread = np.sqrt(np.maximum((size - total) * total, 1e-9))
    score: Floats = (second * n - first * n2) / spread * np.sqrt(size / (n * n2))
    return score
