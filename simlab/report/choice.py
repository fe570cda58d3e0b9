"""Which figures a run gets, from what it swept."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from simlab.report import cell_plots, sweep_plots
from simlab.report.comparison_plot import comparison
from simlab.report.sweep import Sweep
from simlab.results.comparison import MEASURES, is_comparison
from simlab.results.headlines import goal_measures, headline_measures, own_rates
from simlab.results.reading import Results

BANDS = "Points are simulated, within two standard errors. Solid lines and dashes are exact."
OWN_MEASURE = "That of the rule which decides, within two standard errors. An exact value has none."
USUAL_RATES = ("type1_error", "power", "false_discovery_rate", "bayes_power")
PARADOX, WHO_WAS_RIGHT, DISAGREEMENT = "lindley_rate", "null_given_lindley", "disagreement_rate"
HEATMAP_KEYS, MAX_HEATMAPS = ("lambda", "effect"), 2


class Chosen(NamedTuple):
    """A figure of the report. Its name is that of its files."""

    name: str
    caption: str
    draw: Callable[..., Axes]  # takes `ax`


def figures(results: Results) -> Iterator[Chosen]:
    """The report's figures in order: those across the sweep, then those of one typical cell."""
    sweep = Sweep(results)
    if is_comparison(results.details):
        for measure in MEASURES:
            if results.comparison[measure].notna().any():
                yield Chosen(measure, OWN_MEASURE, partial(comparison, results, measure))
    elif x := sweep.main_axis():
        yield from _across_cells(results, sweep, x)
    else:
        caption = "The main rates, with two standard errors."
        yield Chosen("measures", caption, partial(cell_plots.measures, results))
    yield from _of_one_cell(results, sweep)


def _across_cells(results: Results, sweep: Sweep, x: str) -> Iterator[Chosen]:
    manifest = results.details
    known = {
        name for name in manifest.measures if not np.isnan(sweep.estimates(sweep.table, name).best).all()
    }
    for key in manifest.solved_columns():
        if sweep.table[key].notna().any():
            name = "thresholds" if key == manifest.solved else f"solved_{key}"
            draw = partial(sweep_plots.thresholds, results, key=key)
            yield Chosen(name, f"The {key} that meets the goal.", draw)
    # The paradox leads if it ever happened.
    usual = [PARADOX, *USUAL_RATES] if WHO_WAS_RIGHT in known else [*USUAL_RATES, PARADOX]
    if manifest.stopping_schools == ["bayesian"]:  # the p-value's rates would pass for the rule's own
        usual = [PARADOX]
    for measure in dict.fromkeys(
        [*goal_measures(manifest), *own_rates(manifest), *usual, *headline_measures(manifest)]
    ):
        if measure in known and measure != WHO_WAS_RIGHT:
            yield Chosen(measure, BANDS, partial(sweep_plots.rates, results, measure))
    if WHO_WAS_RIGHT in known:
        caption = "Who was right when the frequentist rejected and the Bayesian accepted."
        yield Chosen("who_was_right", caption, partial(sweep_plots.who_was_right, results))
    if DISAGREEMENT in known:
        caption = "How often the schools disagree; exact where that is known."
        for y in _heatmap_axes(sweep, x):
            draw = partial(sweep_plots.heatmap, results, DISAGREEMENT, x, y)
            yield Chosen(f"disagreement_by_{y}", caption, draw)


def _heatmap_axes(sweep: Sweep, x: str) -> list[str]:
    """The dimensions to draw against `x`: those of lambda and the effect, or else one that is numeric."""
    others = [name for name in sweep.dimensions_but_seed() if name != x]
    usual = [name for name in others if str(sweep.key(name)).partition(".")[0] in HEATMAP_KEYS]
    return usual[:MAX_HEATMAPS] or list(filter(sweep.is_numeric, others))[:1]


def _of_one_cell(results: Results, sweep: Sweep) -> Iterator[Chosen]:
    cell = _typical_cell(sweep)
    if not results.of_cell("pvalues", cell).empty:
        caption = "In bins of 0.01, under each truth."
        yield Chosen("pvalues", caption, partial(cell_plots.pvalues, results, cell))
        caption = "The share of true nulls among studies with about this p."
        yield Chosen("posterior_against_p", caption, partial(cell_plots.posterior_against_p, results, cell))
    if stop_on := results.details.column_of("stop_on"):
        with_looks = Sweep(results, {stop_on: sweep.table[stop_on].dropna().iloc[-1]})
        caption = "The verdicts are those of the rule that stops the study."
        yield Chosen("stopping", caption, partial(cell_plots.stopping, results, _typical_cell(with_looks)))


def _typical_cell(sweep: Sweep) -> str:
    row, _ = sweep.one_cell(None)
    return str(row["cell"])
