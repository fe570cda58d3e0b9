"""Resampling a user's values, against a plain NumPy bootstrap and a tuned Numba loop."""

import tempfile
import time
from pathlib import Path

import numba
import numpy as np
import pandas as pd

from benchmarks.timing import running, seconds, table

VALUES = 500_000
U = np.uint64


@numba.njit(fastmath=True, error_model="numpy")
def tuned_sums(values, draws, seed):
    """Each study's sum and sum of squares of `draws[study]` values.

    SplitMix64 is written inline and gives two indices from each word, by multiplying and with no
    rejection. The compiler may reorder the sums, and so vectorise the loop.
    """
    out, size, state = np.empty((2, draws.size)), U(values.size), U(seed)
    for study in range(draws.size):
        total = squares = b = 0.0
        for _ in range((draws[study] + 1) // 2):
            state += U(0x9E3779B97F4A7C15)
            bits = (state ^ (state >> U(30))) * U(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> U(27))) * U(0x94D049BB133111EB)
            bits ^= bits >> U(31)
            a = values[((bits >> U(32)) * size) >> U(32)]
            b = values[((bits & U(0xFFFFFFFF)) * size) >> U(32)]
            total += a + b
            squares += a * a + b * b
        spare = b * (draws[study] % 2)
        out[0, study], out[1, study] = total - spare, squares - spare * spare
    return out


def plain_sums(values, n, studies, rng):
    """The bootstrap as it is usually written."""
    samples = (values[rng.integers(values.size, size=n)] for _ in range(studies))
    return np.array([(sample.sum(), sample @ sample) for sample in samples]).T


def microseconds(values, n, studies):
    """The time of one sample of n: by NumPy, by the tuned loop, and in a whole run of a t test."""
    rng = np.random.default_rng(1)
    not_zero = values[values != 0]
    plain_studies = 10_000_000 // n
    tuned_studies = studies // 10
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "values.parquet")
        pd.DataFrame({"revenue": values}).to_parquet(path)
        experiment = {"model": "t", "n": n, "effect": 2 / n**0.5, "bayesian": "none", "replicates": studies}
        times = seconds(
            lambda: plain_sums(values, n, plain_studies, rng),
            lambda: tuned_sums(not_zero, rng.binomial(n, not_zero.size / values.size, tuned_studies), 1),
            running(experiment, noise={"family": "resample", "file": str(path)}),
            clock=time.process_time,
        )
    return 1e6 * np.array(times) / (plain_studies, tuned_studies, studies)


def resampling():
    """Microseconds on one core for one sample of n, from 500,000 values."""
    rng = np.random.default_rng(1)
    dense = rng.lognormal(3, 1.2, VALUES)
    sparse = dense * (np.arange(VALUES) % 25 == 0)
    row = table("values", "n", "NumPy", "tuned", "simlab", "times NumPy", "times tuned")
    for name, values, n, studies in (
        ("96% zeros", sparse, 1_000_000, 200_000),
        ("all distinct", dense, 1_000_000, 10_000),
        ("96% zeros", sparse, 2000, 5_000_000),
        ("all distinct", dense, 2000, 300_000),
    ):
        plain, tuned, ours = microseconds(values, n, studies)
        row(name, n, plain, tuned, ours, plain / ours, tuned / ours)
