"""The numbers that the gallery reproduces.

numbers.csv says where each lies in the results, what was printed, and which reference row checks it.
"""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from simlab.results.reading import Results

Number = dict[str, str]  # a row of numbers.csv


class Reproduced(NamedTuple):
    """A number as simlab finds it. What it has not is NaN."""

    simulated: float
    error: float
    exact: float


with open(Path(__file__).with_name("numbers.csv"), encoding="utf-8") as lines:
    NUMBERS = list(csv.DictReader(lines))


def of_figure(name: str) -> list[Number]:
    """The numbers that are listed under one figure."""
    return [number for number in NUMBERS if number["figure"] == name]


def reproduce(number: Number, results: Results) -> Reproduced:
    """Find a number in its experiment's results."""
    rows, measure = results.summary.query(number["where"]), number["measure"]
    if measure == "nulls_between":
        return _nulls_between(rows)
    (row,) = rows.to_dict("records")
    if measure == "p_value":
        return Reproduced(np.nan, np.nan, row["p_value"])
    if measure == "bf01":
        return Reproduced(np.nan, np.nan, np.exp(-row["log_bf10"]))
    if measure not in ("posterior_null", "posterior_h1"):
        return Reproduced(row[measure], row[measure + "_mcse"], row[measure + "_exact"])
    null = Reproduced(
        row["sampled_posterior_null"], row["sampled_posterior_null_mcse"], row["posterior_null"]
    )
    return null if measure == "posterior_null" else Reproduced(1 - null.simulated, null.error, 1 - null.exact)


def _nulls_between(rows: pd.DataFrame) -> Reproduced:
    """The share of nulls among the studies that the larger of two alphas adds to the rejections."""
    lambda_, half = rows["lambda"].iloc[0], rows.replicates.iloc[0] / 2

    def share_of_nulls(null: float, real: float) -> float:
        return float(lambda_ * null / (lambda_ * null + (1 - lambda_) * real))

    null, real = np.ptp(rows[["type1_error", "power"]].to_numpy(), axis=0)
    exact = share_of_nulls(*np.ptp(rows[["type1_error_exact", "power_exact"]].to_numpy(), axis=0))
    share = share_of_nulls(null, real)
    error = share * (1 - share) * np.sqrt((1 / null + 1 / real - 2) / half)  # by the delta method
    return Reproduced(share, error, exact)
