"""Welch's test beside the default Bayes factor, which assumes that the variances are equal."""

import numpy as np

import simlab


def sample(rng, theta, n, n2, sd_ratio):
    """Both groups, with a row for each study. The first group's sd is sd_ratio."""
    return rng.normal(theta[:, None], sd_ratio, (theta.size, n)), rng.normal(0, 1, (theta.size, n2))


def analyse(data, n, n2):
    first, second = data
    difference = first.mean(axis=1) - second.mean(axis=1)
    sd, sd2 = first.std(axis=1, ddof=1), second.std(axis=1, ddof=1)
    summaries = {"n": n, "n2": n2, "mean": difference, "mean2": 0, "sd": sd, "sd2": sd2}
    pooled = simlab.evidence("two-sample-t", test="student", **summaries)
    t = difference / np.sqrt(sd**2 / n + sd2**2 / n2)
    return {
        "p_value": pooled.welch_p_value,
        "log_bf10": pooled.log_bf10,
        "estimate": difference,
        "statistic": t,
    }


simlab.register("welch", sample, analyse, parameters={"n2": 60, "sd_ratio": 1.0}, vectorised=True)
