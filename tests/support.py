"""Checks and reference values that the tests share."""

import csv
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from scipy import stats

import simlab

ROOT = Path(__file__).parent.parent
DATA = Path(__file__).parent / "data"
COMMAND = [sys.executable, "-m", "simlab"]


def examples(count):
    """Property tests that try the same cases on every run."""
    return settings(
        max_examples=count,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


def run(experiment=None, **keys):
    return simlab.run({**(experiment or {}), **keys}, jobs=1)


def cell(experiment=None, **keys):
    (row,) = run(experiment, **keys).summary.to_dict("records")
    return row


def command(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=200, **options
    )


def table_in_docs(page, heading):
    """The rows of the table under a heading of the manual."""
    section = (ROOT / "docs" / page).read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return [
        [cell.strip(" `") for cell in line.split("|")[1:-1]]
        for line in section.splitlines()
        if line.startswith("|")
    ]


def errors_allowed(comparisons):
    """4 standard errors for one comparison, and the same chance of a false alarm for many."""
    return stats.norm.isf(stats.norm.sf(4) / max(comparisons, 1))


def assert_near(row, measure, expected, its_error=0.0, errors=4):
    combined = np.hypot(row[measure + "_mcse"], its_error)
    assert row[measure] == pytest.approx(expected, abs=errors * combined), measure


def assert_counts_fit(counts, probabilities):
    """Each count against its exact binomial tails, and all of them together by chi-square."""
    counts, probabilities = np.asarray(counts), np.clip(probabilities, 0, 1)
    total = counts.sum(axis=-1, keepdims=True)
    tails = np.minimum(
        stats.binom.cdf(counts, total, probabilities), stats.binom.sf(counts - 1, total, probabilities)
    )
    assert tails.min() > stats.norm.sf(4) / counts.size
    expected = total * probabilities
    common = expected > 20
    if common.any():
        statistic = ((counts - expected)[common] ** 2 / expected[common]).sum()
        assert stats.chi2.sf(statistic, common.sum()) > stats.norm.sf(4)


def assert_matches_exact(results):
    """Every table of a run against its exact values."""
    for table in (results.verdicts, results.pvalues):
        shape = (2 * len(results.summary), -1)
        exact = table.probability_exact.to_numpy().reshape(shape)
        assert table.groupby("cell").probability_exact.sum().to_numpy() == pytest.approx(1, abs=1e-7)
        assert_counts_fit(table["count"].to_numpy().reshape(shape), exact / exact.sum(axis=1, keepdims=True))
    summary, names = results.summary, results.manifest["measures"]
    value, error, exact = (
        summary[[name + end for name in names]].to_numpy() for end in ("", "_mcse", "_exact")
    )
    many_events = np.minimum(value, 1 - value) > 5 * error  # the counts above cover the others
    distances = (np.abs(value - exact) / error)[many_events]
    assert distances.size > len(summary)
    assert distances.max() < errors_allowed(distances.size)


def assert_same_tables(first, second):
    for name in ("summary", "verdicts", "pvalues", "stopping", "boundaries", "draws"):
        assert getattr(first, name).equals(getattr(second, name)), name


def reference(file, source, quantity=None, table=""):
    """Rows of a reference file, with `inputs` as a mapping and the right number as `value`."""
    with open(DATA / file, encoding="utf-8") as lines:
        rows = [
            row
            | {
                "text": row["inputs"],
                "inputs": _inputs(row["inputs"]),
                "value": float(row.get("exact") or row["recomputed"]),
            }
            for row in csv.DictReader(lines)
            if source in row["source"]
            and quantity in (None, row["quantity"])
            and table in (row.get("table") or row["example"])
        ]
    assert rows
    return rows


def _inputs(text):
    pairs = (pair.split("=") for pair in text.split(";"))
    return {key: value if value[0].isalpha() else float(Fraction(value)) for key, value in pairs}


def published(*arguments, **options):
    return reference("published_tables.csv", *arguments, **options)


def worked(*arguments, **options):
    return reference("worked_examples.csv", *arguments, **options)
