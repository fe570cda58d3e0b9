"""The numbers that the gallery reproduces.

numbers.csv says where each lies in the results, what was printed, and which reference row checks it.
"""

import csv
from pathlib import Path

import numpy as np

with open(Path(__file__).with_name("numbers.csv"), encoding="utf-8") as lines:
    NUMBERS = list(csv.DictReader(lines))


def of_figure(name):
    return [number for number in NUMBERS if number["figure"] == name]


def reproduce(number, results):
    """The simulated value, its standard error and the exact value; NaN where there is none."""
    rows, measure = results.summary.query(number["where"]), number["measure"]
    if measure == "nulls_between":
        return _nulls_between(rows)
    (row,) = rows.to_dict("records")
    if measure in ("p_value", "bf01"):
        return np.nan, np.nan, row["p_value"] if measure == "p_value" else np.exp(-row["log_bf10"])
    if measure == "posterior_null":
        return row["sampled_posterior_null"], row["sampled_posterior_null_mcse"], row[measure]
    if measure == "posterior_h1":
        return (
            1 - row["sampled_posterior_null"],
            row["sampled_posterior_null_mcse"],
            1 - row["posterior_null"],
        )
    return row[measure], row[measure + "_mcse"], row[measure + "_exact"]


def _nulls_between(rows):
    """The share of nulls among the studies that the larger of two alphas adds to the rejections."""
    lambda_, half = rows["lambda"].iloc[0], rows.replicates.iloc[0] / 2
    null, real, exact_null, exact_real = np.ptp(
        rows[["type1_error", "power", "type1_error_exact", "power_exact"]].to_numpy(), axis=0
    )
    share, exact = (
        lambda_ * a / (lambda_ * a + (1 - lambda_) * b) for a, b in ((null, real), (exact_null, exact_real))
    )
    return share, share * (1 - share) * np.sqrt((1 / null + 1 / real - 2) / half), exact
