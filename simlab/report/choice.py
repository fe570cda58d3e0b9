"""Which figures a run gets, from what it swept."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simlab.report import boundary_plot, cell_plots, comparison_plot, lindley_plot, sweep_plots
from simlab.report.preregistration import PlannedStudy, planned_studies
from simlab.report.style import new_figure, set_title, wrapped
from simlab.report.sweep import MAX_LINES, Sweep
from simlab.report.titles import in_words, question
from simlab.results.comparison import MEASURES, STATUS, is_comparison
from simlab.results.headlines import goal_measures, headline_measures, own_rates
from simlab.results.reading import Results

USUAL_RATES = ("power", "type1_error", "false_discovery_rate", "bayes_power")
PARADOX, WHO_WAS_RIGHT, DISAGREEMENT = "lindley_rate", "null_given_lindley", "disagreement_rate"
HEATMAP_KEYS, MAX_HEATMAPS = ("lambda", "effect"), 2
MAX_LEADING = 4
LINDLEY_CURVE = (
    "The share of true nulls among studies that are just significant at 0.05. The p-value is the same all "
    "along a line; above the grey line, H0 is more often true than false."
)
SHADED = "A study stops at the first look that finds it in a shaded region."
NO_CUTS = "This rule's boundaries have no single value on the scale of the statistic."
SAMPLED = "sampled_posterior_null"
STOPPING = "The share of studies that have ended with each verdict, by the rule that stops them."


class Chosen(NamedTuple):
    """A figure of the report."""

    name: str  # that of its files
    title: str
    caption: str
    draw: Callable[..., Axes]  # takes `ax`
    place: str | None = None  # what is held fixed in it; None if its axes say so themselves
    leads: bool = False  # whether it goes with the findings
    study: str | None = None  # the cell of the planned study that it goes with


def figures(results: Results) -> Iterator[Chosen]:
    """The report's figures in order: those across the cells, of each planned study, and of a typical cell."""
    sweep, studies = Sweep(results), planned_studies(results)
    if is_comparison(results.details):
        yield from _of_comparison(results)
    elif results.details.measures == [SAMPLED] and len(sweep.table) <= comparison_plot.MAX_ROWS:
        caption = "The simulated share of true nulls, beside the posterior's formula and the p-value."
        plot = partial(cell_plots.matching_studies, results, SAMPLED)
        yield Chosen(SAMPLED, question(results.details, SAMPLED), caption, plot, leads=True)
    elif x := sweep.main_axis():
        yield from _across_cells(results, sweep, x)
    else:
        caption = "Points are simulated, with bars of two standard errors. Upright dashes are exact."
        plot = partial(cell_plots.measures, results)
        yield Chosen("measures", "How often does each outcome occur?", caption, plot, leads=True)
    yield from _of_studies(results, studies)
    yield from _of_typical_cell(results, sweep, with_stopping=not studies)


def draw(chosen: Chosen) -> Figure:
    """A figure under its title, and under that what is held fixed in it."""
    figure = new_figure()
    ax = chosen.draw(ax=figure.subplots())
    if chosen.place is not None:
        set_title(ax, chosen.place)
    figure.suptitle(wrapped(chosen.title, 52, 2), fontweight="bold", fontsize="large", parse_math=False)
    return figure


def _of_comparison(results: Results) -> Iterator[Chosen]:
    for trade in comparison_plot.trade_offs(results):
        plot = partial(comparison_plot.trade_off, results, trade)
        yield Chosen(trade.name, trade.title, trade.caption, plot, leads=True)
    held = comparison_plot.held_fixed(results)
    for measure, label in MEASURES.items():
        if results.comparison[measure].notna().any():
            plot = partial(comparison_plot.comparison, results, measure)
            yield Chosen(measure, question(results.details, measure), f"For each rule: {label}.", plot, held)


def _across_cells(results: Results, sweep: Sweep, x: str) -> Iterator[Chosen]:
    manifest, (_, held) = results.details, sweep.lines([x], MAX_LINES)
    known = {
        name for name in manifest.measures if not np.isnan(sweep.estimates(sweep.table, name).best).all()
    }
    # The paradox leads if it ever happened, unless the run is about a goal.
    has_paradox = WHO_WAS_RIGHT in known
    usual = [PARADOX, WHO_WAS_RIGHT, *USUAL_RATES] if has_paradox else [*USUAL_RATES, PARADOX]
    if manifest.stopping_schools == ["bayesian"]:  # the p-value's rates would pass for the rule's own
        usual = [PARADOX, WHO_WAS_RIGHT]
    asked = [name for name in headline_measures(manifest) if not manifest.roles[name].is_standard]
    first = headline_measures(manifest) if manifest.solved else []
    measures = [*goal_measures(manifest), *own_rates(manifest), *first, *asked, *usual]
    chosen = list(_of_solved_keys(results, sweep, held))
    if has_paradox and not manifest.solved:
        chosen += _lindley_curve(results, sweep, x)
    for measure in dict.fromkeys([*measures, *headline_measures(manifest)]):
        if measure in known:
            chosen.append(_of_measure(results, measure, x, held))
    for number, figure in enumerate(chosen):
        yield figure._replace(leads=number < MAX_LEADING)
    if DISAGREEMENT in known:
        for y in _heatmap_axes(sweep, x):
            (shown, *_), place = sweep.lines([x, y], 1)
            if shown.cells[y].nunique(dropna=False) < 2:  # as when y is fixed in each case
                continue
            caption = (
                f"The share of studies with opposite verdicts, by {x} and {y}; exact where that is known."
            )
            plot = partial(sweep_plots.heatmap, results, DISAGREEMENT, x, y)
            title = f"At which {x} and {y} do the schools disagree?"
            yield Chosen(f"disagreement_by_{y}", title, caption, plot, place)


def _of_solved_keys(results: Results, sweep: Sweep, held: str) -> Iterator[Chosen]:
    manifest = results.details
    for key in manifest.solved_columns():
        if sweep.table[key].notna().any():
            name = "thresholds" if key == manifest.solved else f"solved_{key}"
            gaps = " There is a gap where none does." if sweep.table[key].isna().any() else ""
            plot = partial(sweep_plots.thresholds, results, key=key)
            yield Chosen(name, f"Which {key} is needed?", f"The {key} that meets the goal.{gaps}", plot, held)


def _lindley_curve(results: Results, sweep: Sweep, x: str) -> Iterator[Chosen]:
    """It needs a sweep over n, and p-values that are read once."""
    if sweep.key(x) == "n" and not results.details.stopping_schools and lindley_plot.has_curve(results, x):
        title = "The Lindley curve: how often is H0 true when p is just under 0.05?"
        yield Chosen("lindley_curve", title, LINDLEY_CURVE, partial(lindley_plot.lindley_curve, results, x))


def _of_measure(results: Results, measure: str, x: str, held: str) -> Chosen:
    manifest = results.details
    if measure == WHO_WAS_RIGHT:
        caption = "How often H0 was true when the frequentist rejected it and the Bayesian accepted it."
        plot = partial(sweep_plots.who_was_right, results)
        return Chosen("who_was_right", "Who is right when they disagree?", caption, plot, held)
    caption = f"Against {x}: {in_words(manifest, measure)}."
    return Chosen(
        measure, question(manifest, measure), caption, partial(sweep_plots.rates, results, measure), held
    )


def _heatmap_axes(sweep: Sweep, x: str) -> list[str]:
    """The dimensions to draw against `x`: those of lambda and the effect, or else one that is numeric."""
    others = [name for name in sweep.dimensions_but_seed() if name != x]
    usual = [name for name in others if str(sweep.key(name)).partition(".")[0] in HEATMAP_KEYS]
    return usual[:MAX_HEATMAPS] or list(filter(sweep.is_numeric, others))[:1]


def _of_studies(results: Results, studies: list[PlannedStudy]) -> Iterator[Chosen]:
    """The boundaries and the stopping of each study with looks and a solution. The first explains them."""
    explanations = {"boundaries": f" {SHADED}", "stopping": f" {STOPPING}"}
    for number, (cell, name, is_unsolved, _, _) in enumerate(studies, 1):
        if is_unsolved or results.of_cell("stopping", cell).empty:
            continue
        suffix, of_study = (f"_{number}", f" of “{name}”") if len(studies) > 1 else ("", "")
        paths = results.of_cell("paths", cell).replicate.nunique()
        drawn = f"first {paths} simulated studies"
        if boundary_plot.has_cuts(results.of_cell("boundaries", cell)):
            with_paths = f", and its {drawn}" if paths else ""
            caption = f"The boundaries{of_study or ' of the design'}{with_paths}."
            caption += explanations.pop("boundaries", "")
        else:
            caption = f"The {drawn}{of_study}. {NO_CUTS}" if paths else ""
        if caption:
            plot = partial(boundary_plot.boundaries, results, cell)
            yield Chosen(f"boundaries{suffix}", "Where does a study stop?", caption, plot, name, study=cell)
        caption = f"The stops{of_study}, look by look.{explanations.pop('stopping', '')}"
        plot = partial(cell_plots.stopping, results, cell)
        yield Chosen(f"stopping{suffix}", "How soon does a study stop?", caption, plot, name, study=cell)


def _of_typical_cell(results: Results, sweep: Sweep, with_stopping: bool) -> Iterator[Chosen]:
    """Figures of one cell, which is never one whose goal was not met."""
    cells = sweep.table
    if STATUS in cells:
        cells = cells[cells[STATUS] != "unreachable"]
    if cells.empty:
        return
    cell, place = _typical_cell(results, sweep, cells.cell.tolist())
    if not results.of_cell("pvalues", cell).empty:
        caption, plot = "In bins of 0.01, under each truth.", partial(cell_plots.pvalues, results, cell)
        yield Chosen("pvalues", "Which p-values occur?", caption, plot, place)
        caption = "The share of true nulls among studies with about this p."
        plot = partial(cell_plots.posterior_against_p, results, cell)
        yield Chosen("posterior_against_p", "How often is H0 true at each p-value?", caption, plot, place)
    stop_on = results.details.column_of("stop_on")
    if with_stopping and stop_on and (with_looks := cells.cell[cells[stop_on].notna()].tolist()):
        cell, place = _typical_cell(results, sweep, with_looks)
        plot = partial(cell_plots.stopping, results, cell)
        yield Chosen("stopping", "How soon does a study stop?", STOPPING, plot, place)


def _typical_cell(results: Results, sweep: Sweep, among: list[str]) -> tuple[str, str]:
    """One of these cells, and its place in the whole sweep in words."""
    row, _ = Sweep(results, {"cell": among}).one_cell(None)
    return str(row["cell"]), sweep.one_cell(row["cell"])[1]
