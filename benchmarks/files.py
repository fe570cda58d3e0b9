"""What reading a user's large file costs."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.timing import process, seconds, table

ROWS = 10_000_000


def samples():
    """The name, the model and the columns of each file."""
    rng = np.random.default_rng(0)
    arm = pa.array(["control", "treatment"]).take(rng.integers(2, size=ROWS))
    yield "a group and a score", "two-sample-t", {"group": arm, "score": rng.normal(50, 10, ROWS).round(3)}
    yield "one column, 17 digits", "t", {"score": rng.normal(size=ROWS)}
    converted = rng.binomial(1, 0.1, ROWS)
    yield (
        "an id, an arm and 0/1",
        "two-proportions",
        {"user_id": np.arange(ROWS), "arm": arm, "won": converted},
    )


def large_files():
    """A CSV file of 1e7 rows through `simlab.evidence`, and read by pandas, each in a new process."""
    row = table("file", "simlab, s", "pandas, s", "ratio", "simlab, MB", "pandas, MB", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        for name, model, columns in samples():
            pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))
            programs = (
                f"import simlab; simlab.evidence({model!r}, data={str(path)!r})",
                f"import pandas; pandas.read_csv({str(path)!r})",
            )
            works = [partial(process, sys.executable, "-c", program) for program in programs]
            times, peaks = seconds(*works), [work() for work in works]
            row(name, *times, times[0] / times[1], *peaks, peaks[0] / peaks[1])
