"""Kept rows against working out the same columns with `simlab.evidence`, and writing them with pyarrow."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import simlab
from benchmarks.timing import seconds, table
from benchmarks.workloads import WORKLOADS

ROWS = {"z": 2**21, "t": 2**19, "binomial": 2**17, "proportions": 2**17}
ANALYSIS_KEYS = ("n", "prior")
RESULTS = ("estimate", "statistic", "p_value", "log_bf10", "posterior_null")


def summaries(name, draws):
    """The kept studies, as `simlab.evidence` takes them."""
    n = WORKLOADS[name]["n"]
    if name == "binomial":
        return {"successes": np.round(n * draws["estimate"].to_numpy())}
    if name == "proportions":  # the rows do not hold the two counts, so these are drawn from the same law
        control = np.full(len(draws), WORKLOADS[name]["baseline"])
        rates = control * np.exp(draws["theta"].to_numpy()), control
        return dict(
            zip(("successes", "successes2"), np.random.default_rng(1).binomial(int(n), rates), strict=True)
        )
    return {"statistic": draws["statistic"].to_numpy()}


def compare(name, rows):
    """Processor seconds of a whole run into a folder, and of the same table made from given studies."""
    experiment = WORKLOADS[name] | {"replicates": rows, "keep": rows}
    draws = simlab.run(experiment, jobs=1).arrow("draws")
    given = summaries(name, draws) | {key: experiment[key] for key in ANALYSIS_KEYS if key in experiment}
    others = {column: draws[column] for column in draws.column_names if column not in RESULTS}
    repeating = ["cell", "truth", "weight", "n"]

    def kept():
        with tempfile.TemporaryDirectory() as folder:
            simlab.run(experiment, folder, jobs=1)

    def by_hand():
        found = simlab.evidence(experiment["model"], **given)
        columns = others | {column: getattr(found, column) for column in RESULTS}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "draws.parquet")
            pq.write_table(pa.table(columns), path, use_dictionary=repeating, write_statistics=False)

    return seconds(kept, by_hand, rounds=2, clock=time.process_time)


def kept_rows():
    """Nanoseconds of processor time for a row. Only the run has to draw its studies."""
    row = table("workload", "keep", "evidence and pyarrow", "ratio")
    for name, rows in ROWS.items():
        ours, theirs = compare(name, rows)
        row(name, 1e9 * ours / rows, 1e9 * theirs / rows, ours / theirs)
