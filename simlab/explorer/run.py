"""The page of a run: any measure along any key, with a control for each of the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from simlab.errors import InputError, suggestion
from simlab.explorer.run_keys import Coded, coded, varying_keys
from simlab.explorer.shell import render_page, rounded
from simlab.formatting import counted
from simlab.report.style import is_wide
from simlab.report.sweep import Estimates, Sweep
from simlab.results import comparison
from simlab.results.findings import findings
from simlab.results.headlines import leading_measures
from simlab.results.manifest import FAILURES
from simlab.results.reading import Results
from simlab.results.readings import unsolved

MAX_NUMBERS = 2_000_000  # in a page, unless measures are named: some 6 MB
ABOUT_A_CELL = ("calibration_status", "calibration_note", "replicates", FAILURES)  # columns


class Measure(NamedTuple):
    """Anything that the page can draw: a measure, a solved key, or a statistic of the observed data."""

    label: str
    estimates: Estimates
    scale: str = "linear"

    def known_columns(self) -> dict[str, list[float | None]]:
        """Those of its value, error and exact value that some cell has."""
        columns = self.estimates._asdict().items()
        return {kind: rounded(values) for kind, values in columns if np.isfinite(values).any()}

    def size(self) -> int:
        """How many numbers it adds to the page."""
        return sum(values.size for values in self.estimates if np.isfinite(values).any())


def run_page(results: Results, measures: Sequence[str] = ()) -> str:
    """The HTML for some results, with the measures named, or else with as many as fit."""
    sweep = Sweep(results)
    controls, following = varying_keys(sweep)
    available = _measures(results, sweep)
    if not available:
        raise InputError("there is nothing to explore: no cell of these results has a value of any measure")
    for name in measures:
        if name not in available:
            raise InputError(f"these results have no measure {name!r}: {suggestion(name, available)}")
    shown = {name: available[name] for name in measures} or _as_many_as_fit(available)
    data = {
        "cells": len(sweep.table),
        "axis": _first_axis(sweep, controls),
        "unsolved": np.flatnonzero(unsolved(results.arrow("summary"))).tolist(),
        "keys": [key._asdict() for key in controls],
        "following": [key._asdict() for key in following],
        "about": [column._asdict() for column in _about_a_cell(results.summary)],
        "measures": [
            {"name": name, "label": measure.label, "scale": measure.scale, **measure.known_columns()}
            for name, measure in shown.items()
        ],
    }
    return render_page(
        "run",
        data,
        details=results.details,
        findings=findings(results.details, results.arrow("summary")),
        cells=counted(len(sweep.table), "cell"),
        left_out=[] if measures else [name for name in available if name not in shown],
    )


def _measures(results: Results, sweep: Sweep) -> dict[str, Measure]:
    """All that some cell has a value of, the most telling first."""
    manifest = results.details
    measures = _of_the_deciding_rule(results) if comparison.is_comparison(manifest) else {}
    for name in [*manifest.solved_columns(), *manifest.columns_with("solved")]:
        estimates = sweep.estimates(results.summary, name)
        solved = estimates._replace(value=np.where(np.isnan(estimates.error), np.nan, estimates.value))
        measures[name] = Measure(f"the solved {name}", solved, "log" if is_wide(solved.value) else "linear")
    others = [*manifest.columns_with("observed"), *manifest.measures, *manifest.columns_with("other_world")]
    for name in [*leading_measures(manifest), *others]:
        measures[name] = Measure(manifest.label(name), sweep.estimates(results.summary, name))
    return {name: measure for name, measure in measures.items() if measure.size()}


def _of_the_deciding_rule(results: Results) -> dict[str, Measure]:
    """The measures of `results.comparison`, where an error of 0 marks an exact value."""
    measures = {}
    manifest = comparison.comparison_manifest(results.details, results.arrow("summary"))
    for name in manifest.measures:
        value = np.asarray(results.comparison[name], float)
        error = np.asarray(results.comparison[manifest.companion("error", name)], float)
        is_exact = error == 0
        estimates = Estimates(
            value=np.where(is_exact, np.nan, value),
            error=np.where(is_exact, np.nan, error),
            exact=np.where(is_exact, value, np.nan),
        )
        label = "mean n, with or without looks" if name == comparison.MEAN_N else manifest.label(name)
        measures[f"comparison.{name}"] = Measure(label, estimates)
    return measures


def _as_many_as_fit(measures: dict[str, Measure]) -> dict[str, Measure]:
    """The leading measures that keep the page small, and at least one."""
    sizes = np.cumsum([measure.size() for measure in measures.values()])
    count = max(int((sizes <= MAX_NUMBERS).sum()), 1)
    return dict(list(measures.items())[:count])


def _first_axis(sweep: Sweep, controls: list[Coded]) -> str | None:
    """The report's axis, if it has a control; else the control with the most values."""
    if (usual := sweep.main_axis()) in [key.name for key in controls]:
        return usual
    return max(controls, key=lambda key: len(key.texts)).name if controls else None


def _about_a_cell(summary: pd.DataFrame) -> list[Coded]:
    """How each cell's numbers came about. A count of 0 and an empty note say nothing."""
    present = [name for name in ABOUT_A_CELL if name in summary]
    return [coded(name, summary[name].mask(summary[name].isin([0, ""]))) for name in present]
