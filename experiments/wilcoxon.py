"""Student's t test beside the Wilcoxon-Mann-Whitney test, on the same skewed draws."""

import numpy as np
from scipy import special

import simlab


def sample(rng, theta, n, sigma):
    """Two lognormal groups with sd 1, with a row for each study. The first is shifted by theta."""
    sd = np.sqrt(np.expm1(sigma**2) * np.exp(sigma**2))
    treated, control = np.exp(sigma * rng.standard_normal((2, theta.size, n))) / sd
    return treated + theta[:, None], control


def student(treated, control):
    """Student's two-sided p-value."""
    n, n2 = treated.shape[1], control.shape[1]
    df = n + n2 - 2
    variance = (n * treated.var(axis=1) + n2 * control.var(axis=1)) / df
    shift = treated.mean(axis=1) - control.mean(axis=1)
    t = shift / np.sqrt(variance * (1 / n + 1 / n2))
    return {"p_value": 2 * special.stdtr(df, -np.abs(t)), "statistic": t, "estimate": shift}


def wilcoxon(treated, control):
    """The two-sided p-value of U by the normal approximation, corrected for ties and for continuity."""
    n, n2 = treated.shape[1], control.shape[1]
    pooled = np.hstack([treated, control])
    order = pooled.argsort(axis=1)
    ranks = sorted_ranks(np.take_along_axis(pooled, order, axis=1))
    u = np.sum(ranks * (order < n), axis=1) - n * (n + 1) / 2
    variance = n * n2 / (n + n2 - 1) * ranks.var(axis=-1)
    z = (np.abs(u - n * n2 / 2) - 0.5) / np.sqrt(variance)
    shift = np.median(treated, axis=1) - np.median(control, axis=1)
    return {"p_value": np.minimum(2 * special.ndtr(-z), 1), "statistic": u, "estimate": shift}


def sorted_ranks(values):
    """The ranks of rows that are in order. Tied values share their mean rank."""
    if np.all(values[:, 1:] > values[:, :-1]):
        return np.arange(1.0, values.shape[1] + 1)
    return np.array(
        [(row.searchsorted(row, "left") + row.searchsorted(row, "right") + 1) / 2 for row in values]
    )


def analyse(data, method):
    return {"t": student, "wilcoxon": wilcoxon}[method](*data)


simlab.register("skewed", sample, analyse, parameters={"sigma": 1.0, "method": "wilcoxon"}, vectorised=True)
