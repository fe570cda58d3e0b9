"""Formulas that NumPy evaluates for observed data and Numba for simulated ones. This imports no Numba."""

from typing import Any

import numpy as np


def pooled_score(first: Any, second: Any, n: Any, n2: Any) -> Any:
    """(p2 - p1) / sqrt(p (1 - p) (1 / n + 1 / n2)) from successes, p pooled; 0 if all outcomes are alike."""
    total, size = first + second, n + n2
    spread = np.sqrt(np.maximum((size - total) * total, 1e-9))
    return (second * n - first * n2) / spread * np.sqrt(size / (n * n2))
