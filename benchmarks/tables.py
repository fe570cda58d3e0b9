"""A table of studies, from a CSV file to a CSV file."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import SIMLAB, process, seconds, table

STUDIES, PEER_STUDIES = 100_000, 5000


def t_tests(size):
    """Every study has its own n and t."""
    rng = np.random.default_rng(1)
    n, t = rng.integers(10, 500, size), rng.normal(0, 2, size).round(4)
    return pd.DataFrame({"study": [f"study {index}" for index in range(size)], "n": n, "statistic": t})


def tables():
    """Seconds for 1e5 t tests: the whole command, against pingouin's Bayes factors alone (from 5,000)."""
    import pingouin

    studies = t_tests(STUDIES)
    few = list(studies[["statistic", "n"]].head(PEER_STUDIES).itertuples(index=False))
    with_bad_rows = studies.assign(n=studies.n.mask(studies.index % 10 == 0, -1))
    row = table("table", "pingouin", "simlab", "times")
    for name, frame in {"all rows good": studies, "one row in ten bad": with_bad_rows}.items():
        with tempfile.TemporaryDirectory() as folder:
            frame.to_csv(Path(folder, "studies.csv"), index=False)
            theirs, ours = seconds(
                lambda: [pingouin.bayesfactor_ttest(t, n) for t, n in few],
                lambda: process(
                    SIMLAB, "evidence", "t", "--table", "studies.csv", "--out", "out.csv", folder=folder
                ),
            )
        theirs *= STUDIES / PEER_STUDIES
        row(name, theirs, ours, theirs / ours)
