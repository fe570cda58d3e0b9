"""Welch's test beside the default Bayes factor, which assumes that the variances are equal."""

import numpy as np
from scipy import special

import simlab


def sample(rng, theta, n, n2, sd_ratio):
    """One row for each study: both groups' means and variances. The first group's sd is sd_ratio."""
    first = rng.normal(theta[:, None], sd_ratio, (theta.size, n))
    second = rng.normal(0, 1, (theta.size, n2))
    return first.mean(axis=1) - second.mean(axis=1), first.var(axis=1, ddof=1), second.var(axis=1, ddof=1)


def analyse(data, n, n2):
    difference, variance, variance2 = data
    share, share2 = variance / n, variance2 / n2
    t = difference / np.sqrt(share + share2)
    df = (share + share2) ** 2 / (share**2 / (n - 1) + share2**2 / (n2 - 1))
    pooled = simlab.evidence(
        "two-sample-t", n=n, n2=n2, mean=difference, mean2=0, sd=np.sqrt(variance), sd2=np.sqrt(variance2)
    )
    p_value = 2 * special.stdtr(df, -np.abs(t))
    return {"p_value": p_value, "log_bf10": pooled.log_bf10, "estimate": difference, "statistic": t}


simlab.register("welch", sample, analyse, parameters={"n2": 60, "sd_ratio": 1.0}, vectorised=True)
