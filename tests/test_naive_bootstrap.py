"""Studies of resampled values, with one look and with 14, against a plain NumPy bootstrap."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support import assert_near, cell, errors_allowed

RNG = np.random.default_rng(2)
VALUES = {
    "sparse": np.r_[np.zeros(14_400), RNG.lognormal(3, 1.2, 600)],
    "dense": RNG.lognormal(0, 1.2, 600),
    "few": RNG.choice([1.0, 2, 3, 4, 5], 700, p=[0.1, 0.02, 0.08, 0.2, 0.6]),
}
RATIO, ALPHA, STUDIES = 3, 0.05, 10_000
LONGER = ((420, 14), (7000, 1), (7000, 14))
DESIGNS = [(420, 1), *(pytest.param(*design, marks=pytest.mark.slow) for design in LONGER)]


def naive_rejections(values, n, looks, lifts, studies, rng):
    """Whether Welch's test rejects at any look, [lift, study], from raw draws and SciPy's p-values."""
    groups = []
    for size in (n, RATIO * n):
        draws = rng.choice(values, (studies, looks, size // looks))
        sizes = np.arange(1, looks + 1) * (size // looks)
        means = draws.sum(axis=2).cumsum(axis=1) / sizes
        squares = np.einsum("ijk,ijk->ij", draws, draws).cumsum(axis=1)
        groups.append((means, np.sqrt((squares - sizes * means**2) / (sizes - 1)), sizes))
    (means, sds, sizes), second = groups
    tests = (
        stats.ttest_ind_from_stats(means * (1 + lift), sds * (1 + lift), sizes, *second, equal_var=False)
        for lift in lifts
    )
    return np.array([np.any(test.pvalue <= ALPHA, axis=1) for test in tests])


@pytest.mark.parametrize(("n", "looks"), DESIGNS)
@pytest.mark.parametrize("kind", VALUES)
def test_level_and_power_match_a_naive_bootstrap(kind, looks, n, tmp_path):
    values, path = VALUES[kind], tmp_path / "values.csv"
    pd.DataFrame({"revenue": values}).to_csv(path, index=False)
    percent = round(250 * values.std() / values.mean() / np.sqrt(n), 1)  # for a middling power
    design = {"model": "two-sample-t", "test": "welch", "n": n, "ratio": RATIO, "bayesian": "none"}
    if looks > 1:
        design |= {"looks": {"at": list(range(n // looks, n + 1, n // looks))}, "stop_on": "frequentist"}
    noise = {"family": "resample", "file": str(path)}
    row = cell(design, noise=noise, effect=f"{percent}%", alpha=ALPHA, replicates=4 * STUDIES)

    rng = np.random.default_rng(3)
    batches = [
        naive_rejections(values, n, looks, (0, percent / 100), 250, rng) for _ in range(STUDIES // 250)
    ]
    for measure, rate in zip(("type1_error", "power"), np.hstack(batches).mean(axis=1), strict=True):
        assert_near(row, measure, rate, np.sqrt(rate * (1 - rate) / STUDIES), errors_allowed(24))
