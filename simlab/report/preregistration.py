"""A planned study as a preregistration states it: a paragraph, the boundaries, and the spread of n."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from simlab.formatting import number, plain
from simlab.report.sweep import Sweep
from simlab.report.titles import in_words
from simlab.results.boundary_view import shown_looks
from simlab.results.comparison import DECISION, STATUS, is_comparison
from simlab.results.manifest import MAX_DESIGNS, DesignInWords
from simlab.results.reading import Results
from simlab.results.readings import BOUND_ERRORS
from simlab.results.text_tables import View

QUANTILES = {"10%": 0.1, "25%": 0.25, "median": 0.5, "75%": 0.75, "90%": 0.9}
ROUNDING = 1e-12  # a share that falls so little short of a quantile's level has reached it
MAX_LISTED_LOOKS, MAX_ROWS = 8, 100
RULES = {"frequentist": ("frequentist", ""), "bayesian": ("Bayesian", "bayes_")}  # name, measures' prefix
BOUNDARY_HEADINGS = {
    "look": "look",
    "n": "n",
    "reject_below": "reject below",
    "reject_from": "reject from",
    "accept_from": "accept from",
    "accept_below": "accept below",
    "p_value": "p-value",
    "log_bf10": "log BF10",
    "estimate": "estimate",
    "spent": "alpha spent",
}
OBEYED = "These rates assume that every stop is obeyed, including those that accept H0."


class PlannedStudy(NamedTuple):
    """What the report says of one cell."""

    cell: str
    name: str  # empty if it is the only one
    is_unsolved: bool
    paragraph: str
    tables: list[View]


def is_planned(results: Results) -> bool:
    """Whether the run is one design, a calibration or a comparison, and so plans studies."""
    manifest = results.details
    plans = len(results.summary) == 1 or bool(manifest.solved) or is_comparison(manifest)
    return plans and not manifest.columns_with("observed")


def planned_studies(results: Results) -> list[PlannedStudy]:
    """Each cell of a run that plans a few studies; none of any other run."""
    if not is_planned(results) or len(results.summary) > MAX_DESIGNS:
        return []
    sweep = Sweep(results)
    return [_planned_study(results, sweep, cell) for cell in sweep.table.cell]


def _planned_study(results: Results, sweep: Sweep, cell: str) -> PlannedStudy:
    own = sweep.table[sweep.table.cell == cell]
    row, name = sweep.one_cell(cell)
    design = _design(results, cell)
    if row.get(STATUS) == "unreachable":
        goal = f" The goal was to {_goal(results, design.goal)}." if design.goal else ""
        return PlannedStudy(cell, name, True, f"No design was found.{goal} {row['calibration_note']}", [])
    stopping = results.of_cell("stopping", cell)
    sentences = [design.text, _solution(results, row, design), _looks(stopping)]
    sentences += [_error_rates(sweep, own, school) for school in _schools(row)]
    early = stopping[stopping.n < stopping.n.max()]
    if early.probability[early.verdict == "accept"].any():
        sentences.append(OBEYED)
    sizes = size_quantiles(stopping)
    sentences += [
        f"Under {truth} the median n at the stop is {number(own_sizes['median'])}, with quartiles "
        f"{number(own_sizes['25%'])} and {number(own_sizes['75%'])}."
        for truth, own_sizes in sizes.iterrows()
    ]
    tables = [_boundary_table(results.of_cell("boundaries", cell)), _size_table(sweep, own, stopping, sizes)]
    return PlannedStudy(cell, name, False, " ".join(filter(None, sentences)), list(filter(None, tables)))


def _design(results: Results, cell: str) -> DesignInWords:
    """A folder of format 1 has no words for each cell, but those of the whole run describe a single one."""
    manifest = results.details
    of_run = " ".join([*manifest.world, *manifest.analyst]) if len(results.summary) == 1 else ""
    stored = (design for design in manifest.designs if design.cell == cell)
    return next(stored, DesignInWords(cell, of_run, manifest.goal))


def _goal(results: Results, goal: str) -> str:
    """A goal with words for the names of its measures."""
    named = {name: in_words(results.details, name) for name in results.details.measures}
    worded = re.sub(r"\w+", lambda word: named.get(word[0], word[0]), goal)
    return worded.replace(" <= ", " to be at most ").replace(" >= ", " to be at least ")


def _solution(results: Results, row: pd.Series, design: DesignInWords) -> str:
    """The goal, and the values that meet it. A key that this cell was given has no error."""
    if not design.goal:
        return ""
    manifest, values = results.details, []
    for name in manifest.solved_columns():
        error = row.get(manifest.companion("error", name), 0)
        if pd.notna(error):
            values.append(f"{name} = {number(row[name])}{_in_brackets(error)}")
    return f"The goal was to {_goal(results, design.goal)}; the solution is {' and '.join(values)}."


def _in_brackets(error: float) -> str:
    return f" (Monte Carlo standard error {error:.2g})" if error else ""


def _looks(stopping: pd.DataFrame) -> str:
    sizes = list(map(number, stopping.n.unique()))
    if len(sizes) < 2:
        return ""
    if len(sizes) > MAX_LISTED_LOOKS:
        return f"The data are analysed up to {len(sizes):,} times, from n = {sizes[0]} to n = {sizes[-1]}."
    return f"The data are analysed at n = {', '.join(sizes[:-1])} and {sizes[-1]}."


def _schools(row: pd.Series) -> list[str]:
    """The school that decides; or else both, with first the one that stops the study."""
    if row.get(DECISION) in RULES:
        return [row[DECISION]]
    return sorted(RULES, key=lambda school: school != row.get("stop_on"))


def _error_rates(sweep: Sweep, own: pd.DataFrame, school: str) -> str:
    """How often one rule rejects and accepts under each truth; nothing if it takes no part."""
    rule, prefix = RULES[school]
    false, true = (_estimate(sweep, own, prefix + name) for name in ("type1_error", "power"))
    rejects = [f"{false} under H0 (the type I error rate)"] if false else []
    rejects += [f"{true} under H1 (the power)"] if true else []
    if not rejects:
        return ""
    text = f"The {rule} rule rejects H0 with probability {' and '.join(rejects)}."
    accepting = {truth: f"{prefix}accept_{truth.lower()}" for truth in ("H0", "H1")}
    if all(sweep.estimates(own, name).best[0] >= 0 for name in accepting.values()) and any(
        sweep.estimates(own, name).best[0] > 0 for name in accepting.values()
    ):
        accepts = [f"{_estimate(sweep, own, name)} under {truth}" for truth, name in accepting.items()]
        text += f" It accepts H0 with probability {' and '.join(accepts)}."
    return text


def _estimate(sweep: Sweep, own: pd.DataFrame, measure: str) -> str:
    """A measure of one cell: exact, or with its error, or a bound if it had no events; empty if unknown."""
    value, error, exact = (float(values[0]) for values in sweep.estimates(own, measure))
    if not np.isnan(exact):
        return _four_digits(exact)
    if np.isnan(value):
        return ""
    if value == 0 and error:
        return f"below {BOUND_ERRORS * error:.2g}"
    return f"{_four_digits(value)}{_in_brackets(error)}"


def _four_digits(value: float) -> str:
    if 0.99995 <= value < 1:
        return "above 0.9999"
    return number(round(value)) if value >= 1000 else f"{value:.4g}"


def size_quantiles(stopping: pd.DataFrame) -> pd.DataFrame:
    """For each truth, the least n by which each share of the studies has stopped: exact, or else as drawn."""
    quantiles = {}
    for truth, rows in stopping.groupby("truth"):
        masses = rows.groupby("n")[_mass_column(rows)].sum()
        if masses.any():
            stopped = masses.cumsum() / masses.sum()
            quantiles[truth] = [masses.index[stopped >= level - ROUNDING][0] for level in QUANTILES.values()]
    return pd.DataFrame.from_dict(quantiles, orient="index", columns=list(QUANTILES))


def _mass_column(stopping: pd.DataFrame) -> str:
    is_exact = "probability_exact" in stopping and stopping.probability_exact.sum() > 0
    return "probability_exact" if is_exact else "count"


def _size_table(sweep: Sweep, own: pd.DataFrame, stopping: pd.DataFrame, sizes: pd.DataFrame) -> View | None:
    if sizes.empty:
        return None
    rows = [
        [str(truth), *map(number, quantiles), _estimate(sweep, own, f"mean_n_{str(truth).lower()}")]
        for truth, quantiles in sizes.iterrows()
    ]
    source = "of the simulated studies" if _mass_column(stopping) == "count" else "exact"
    caption = f"The sample size at the stop: its quantiles ({source}) and its mean."
    return View(["under", *QUANTILES, "mean"], rows, caption)


def _boundary_table(boundaries: pd.DataFrame) -> View | None:
    """The columns that hold some finite number. A cut that cannot be crossed is a dash."""
    shown = boundaries if len(boundaries) <= MAX_ROWS else boundaries.iloc[shown_looks(len(boundaries))]
    names = [name for name in BOUNDARY_HEADINGS if np.isfinite(shown[name].to_numpy(float)).any()]
    if set(names) <= {"look", "n"}:
        return None
    rows = [
        [plain(value if np.isfinite(value) else None, 4) for value in row]
        for row in shown[names].to_numpy(float)
    ]
    caption = "The boundaries, on the scale of the test statistic."
    if len(shown) < len(boundaries):
        caption += f" These are {len(shown)} of {len(boundaries):,} looks; boundaries.parquet has them all."
    if evidence := [BOUNDARY_HEADINGS[name] for name in ("p_value", "log_bf10", "estimate") if name in names]:
        caption += f" Given at the edge of rejection: {', '.join(evidence)}."
    if "spent" in names:
        caption += " Alpha spent is the chance under H0 of having rejected so far."
    return View([BOUNDARY_HEADINGS[name] for name in names], rows, caption)
