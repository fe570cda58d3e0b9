"""A comparison of rules: for each cell, the measures of the rule whose verdict is acted on."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from simlab.numerics.arrays import Floats, Mask
from simlab.results.manifest import Manifest
from simlab.results.readings import Reading, moot, readings, unsolved
from simlab.results.roles import Role, error_column, exact_column

DECISION, NAME, STATUS, MEAN_N = "decision", "name", "calibration_status", "mean_n"  # columns of the summary
MEASURES = {  # with their labels
    "type1_error": "P(the rule rejects | H0)",
    "power": "P(the rule rejects | H1)",
    "false_ship_rate": "P(no gain | the rule ships)",
    "missed_win_rate": "P(the rule does not ship | a gain)",
    MEAN_N: "mean n at the stop",
    "mean_gain": "mean gain from what the rule ships",
}
NOT_RATES = (MEAN_N, "mean_gain")


def is_comparison(manifest: Manifest) -> bool:
    """Whether the experiment gave `decision`. In format 1, only a plugin's parameter can have that name."""
    return manifest.format_version > 1 and DECISION in manifest.roles


def comparison_table(manifest: Manifest, summary: pa.Table) -> pa.Table:
    """Each cell's place, and its deciding rule's measures: exact with an error of 0, or else simulated."""
    if not is_comparison(manifest):
        return pa.table({name: pa.array([], pa.float64()) for name in _measure_roles()})
    is_bayesian = np.array(summary[DECISION].to_pylist()) == "bayesian"
    table = summary.select(_place_columns(manifest))
    for name in MEASURES:
        if name == MEAN_N:
            with_looks = _best_estimates(summary, name)
            estimates = np.where(_has_looks(summary), with_looks, _fixed_sizes(summary))
        else:
            bayesian, frequentist = _best_estimates(summary, f"bayes_{name}"), _best_estimates(summary, name)
            estimates = np.where(is_bayesian, bayesian, frequentist)
        for column, values in zip((name, error_column(name)), estimates, strict=True):
            table = table.append_column(column, pa.array(values, mask=np.isnan(values)))
    return table


def comparison_manifest(manifest: Manifest, summary: pa.Table) -> Manifest:
    """A manifest under which `comparison_table` can be printed and drawn as a summary is."""
    roles = {name: manifest.roles[name] for name in _place_columns(manifest)} | _measure_roles()
    return replace(
        manifest,
        columns=list(roles),
        roles=roles,
        swept=_row_labels(manifest, summary),
        measures=list(MEASURES),
        solved=None,
        stopping_schools=[],
    )


def comparison_readings(manifest: Manifest, summary: pa.Table) -> dict[str, list[Reading]]:
    """Each measure as it is shown: with no value where the goal was not met, or where nothing can ship."""
    compared, table = comparison_manifest(manifest, summary), comparison_table(manifest, summary)
    found = {}
    for name in MEASURES:
        rows = zip(readings(compared, table, name), unsolved(summary), moot(summary, name), strict=True)
        found[name] = [Reading(None) if is_unsolved or is_moot else own for own, is_unsolved, is_moot in rows]
    return found


def _place_columns(manifest: Manifest) -> list[str]:
    solved = manifest.columns_with("solved")
    with_errors = [column for name in solved for column in (name, error_column(name))]
    names = dict.fromkeys(["cell", NAME, *manifest.swept, DECISION, *with_errors, STATUS])
    return [name for name in names if name in manifest.roles]


def _measure_roles() -> dict[str, Role]:
    roles = {}
    for name, label in MEASURES.items():
        roles[name] = Role("estimate", label=label, is_rate=name not in NOT_RATES)
        roles[error_column(name)] = Role("error", of=name)
    return roles


def _row_labels(manifest: Manifest, summary: pa.Table) -> list[str]:
    """The columns that tell the rows apart. A name stands for all the keys that are fixed in its case."""
    if NAME not in manifest.roles:
        return manifest.swept or [DECISION]
    return [NAME, *(column for column in manifest.swept if _varies_in_a_case(summary, column))]


def _varies_in_a_case(summary: pa.Table, column: str) -> bool:
    """Whether some case was given several values of a key. Those that it solved for do not count."""
    was_given = np.isnan(_numbers(summary, error_column(column)))
    rows = zip(summary[NAME].to_pylist(), summary[column].to_pylist(), was_given, strict=True)
    pairs = {(case, value) for case, value, is_given in rows if is_given and value is not None}
    return len(pairs) > len({case for case, _ in pairs})


def _numbers(summary: pa.Table, column: str) -> Floats:
    """A column with NaN for each null; all NaN if the summary lacks it."""
    if column not in summary.column_names:
        return np.full(summary.num_rows, np.nan)
    return np.asarray(summary[column].to_numpy(), float)


def _best_estimates(summary: pa.Table, measure: str) -> Floats:
    """[value or error, cell]: the exact value where there is one."""
    exact = _numbers(summary, exact_column(measure))
    simulated = [_numbers(summary, measure), _numbers(summary, error_column(measure))]
    return np.where(np.isnan(exact), simulated, [exact, np.zeros_like(exact)])


def _fixed_sizes(summary: pa.Table) -> Floats:
    """[value or error, cell]: n, which has an error only if it was solved for on draws."""
    n = _numbers(summary, "n")
    return np.array([n, np.where(np.isnan(n), np.nan, np.nan_to_num(_numbers(summary, error_column("n"))))])


def _has_looks(summary: pa.Table) -> Mask:
    if "stop_on" not in summary.column_names:
        return np.zeros(summary.num_rows, bool)
    return np.array([school is not None for school in summary["stop_on"].to_pylist()])
