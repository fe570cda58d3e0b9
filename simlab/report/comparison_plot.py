"""The pictures of a comparison of rules."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simlab.errors import InputError
from simlab.formatting import short
from simlab.report.style import COLOURS, MARKERS, add_grid, finish, legend_label, new_axes, wrapped
from simlab.report.sweep import MAX_LINES, Sweep, Where
from simlab.report.sweep_plots import rates
from simlab.results.comparison import STATUS, comparison_manifest, is_comparison
from simlab.results.reading import Results

MAX_ROWS, LABEL_CHARACTERS = 20, 34
UNSOLVED = "goal not met"
LARGEST_N = "n"
MIN_RATE_SPREAD = 0.01  # error rates that differ by less have been matched, and are not what is traded


class TradeOff(NamedTuple):
    """Two columns to draw against each other."""

    name: str
    x: str
    y: str
    title: str
    caption: str


ERRORS = TradeOff(
    "trade_off",
    "type1_error",
    "power",
    "What does each rule's power cost in false alarms?",
    "Power against the type I error rate: higher and further left is better.",
)
SIZES = TradeOff(
    "trade_off_sizes",
    LARGEST_N,
    "mean_n",
    "How large is a study on average, and at most?",
    "The mean n against the largest n: lower and further left is better.",
)
SPEED = TradeOff(
    "trade_off_speed",
    "mean_n",
    "power",
    "How much power comes with each mean n?",
    "Power against the mean n. It is a fair match only between rules with the same type I error rate.",
)


def comparison(
    results: Results, measure: str = "mean_gain", *, where: Where = None, ax: Axes | None = None
) -> Axes:
    """One measure of `results.comparison`: a row for each rule, or lines along a key that is swept.

    Parameters
    ----------
    results, measure, where, ax
        As for `rates`.
    """
    compared = _as_summary(results)
    sweep = Sweep(compared, where)
    sweep.require_measure(measure)
    if _has_lines(sweep):
        return rates(compared, measure, where=where, ax=ax)
    ax, heights = new_axes(ax), -np.arange(len(sweep.table))
    value, error, _ = sweep.estimates(sweep.table, measure)
    ax.errorbar(value, heights, xerr=2 * error, fmt="o", color=COLOURS[0], markersize=5, clip_on=False)
    labels = _labels(sweep.table, sweep.manifest.swept)
    ax.set_yticks(heights, [wrapped(label, LABEL_CHARACTERS, 2) for label in labels])
    ax.set_ylim(heights[-1] - 0.5, 0.5)
    ax.set_xlim(left=np.nanmin(value - 2 * error, initial=0) * 1.05)
    add_grid(ax)
    return finish(ax, sweep.manifest.label(measure), "rule", measure)


def held_fixed(results: Results) -> str:
    """In words, the values at which `comparison` holds the keys that it has no room for."""
    sweep = Sweep(_as_summary(results))
    return sweep.lines([sweep.main_axis() or "n"], MAX_LINES)[1] if _has_lines(sweep) else ""


def _has_lines(sweep: Sweep) -> bool:
    return len(sweep.table) > MAX_ROWS or any(map(sweep.is_numeric, sweep.dimensions_but_seed()))


def _is_unsolved(table: pd.DataFrame) -> pd.Series:
    return table[STATUS] == "unreachable" if STATUS in table else pd.Series(False, table.index)


def _labels(table: pd.DataFrame, columns: list[str]) -> list[str]:
    """Each row's values of these columns, after a mark if its calibration found no solution."""
    places = table[[name for name in columns if name in table]]
    labels = [", ".join(map(short, row.dropna())) for _, row in places.iterrows()]
    marked = zip(labels, _is_unsolved(table), strict=True)
    return [f"({UNSOLVED}) {label}" if is_unsolved else label for label, is_unsolved in marked]


def _with_largest_n(results: Results) -> pd.DataFrame:
    return results.comparison.assign(**{LARGEST_N: results.summary[LARGEST_N]})


def trade_offs(results: Results) -> list[TradeOff]:
    """What the rules trade: their error rates unless those are matched, and their sizes."""
    table = _with_largest_n(results)
    spread = (
        table[[ERRORS.x, ERRORS.y, SIZES.x, SIZES.y]].astype(float).agg(lambda own: own.max() - own.min())
    )
    of_sizes = []
    if (table[SIZES.y] < table[LARGEST_N]).any():  # some rule stops early
        of_sizes = [SIZES if spread[LARGEST_N] else SPEED]
    are_matched = max(spread[ERRORS.x], spread[ERRORS.y]) < MIN_RATE_SPREAD
    return of_sizes if are_matched and of_sizes else [ERRORS, *of_sizes]


def trade_off(results: Results, trade: TradeOff, *, ax: Axes) -> Axes:
    """A point for each cell, within two standard errors. It is hollow if the cell's goal was not met."""
    manifest, table = _as_summary(results).details, _with_largest_n(results)
    # Of many cells, those of one case look alike.
    named_by = manifest.swept if len(table) <= MAX_LINES else manifest.swept[:1]
    groups = table.groupby(np.array(_labels(table, named_by)), sort=False)
    for number, (label, cells) in enumerate(groups):
        x_error, y_error = (
            2 * cells.get(manifest.companion("error", name), 0 * cells[name]).astype(float).fillna(0)
            for name in (trade.x, trade.y)
        )
        colour = COLOURS[number]
        ax.errorbar(cells[trade.x], cells[trade.y], y_error, x_error, "none", ecolor=colour, elinewidth=1)
        (points,) = ax.plot(cells[trade.x], cells[trade.y], color=colour, linestyle="", markersize=7)
        points.set(
            marker=MARKERS[(number + number // len(MARKERS)) % len(MARKERS)],
            markerfacecolor="white" if _is_unsolved(cells).any() else colour,
            label=legend_label(str(label)) if groups.ngroups <= MAX_ROWS else None,
        )
    ax.margins(0.1)
    add_grid(ax)
    x_label = "largest n" if trade.x == LARGEST_N else manifest.label(trade.x)
    return finish(ax, x_label, manifest.label(trade.y))


def _as_summary(results: Results) -> Results:
    """Results whose summary is the comparison, so that it can be drawn as any sweep is."""
    if not isinstance(results, Results) or not is_comparison(results.details):
        raise InputError("this plot takes the results of a comparison: give `decision` in the experiment")
    manifest = comparison_manifest(results.details, results.arrow("summary"))
    return Results(manifest, {"summary": lambda: [results.arrow("comparison")]})
