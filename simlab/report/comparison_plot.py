"""The picture of a comparison of rules."""

import numpy as np
from matplotlib.axes import Axes

from simlab.errors import InputError
from simlab.formatting import short
from simlab.report.style import COLOURS, finish, new_axes, wrapped
from simlab.report.sweep import Sweep, Where
from simlab.report.sweep_plots import rates
from simlab.results.comparison import comparison_manifest, is_comparison
from simlab.results.reading import Results

MAX_ROWS, LABEL_CHARACTERS = 20, 34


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
    if len(sweep.table) > MAX_ROWS or any(map(sweep.is_numeric, sweep.dimensions_but_seed())):
        return rates(compared, measure, where=where, ax=ax)
    ax, heights = new_axes(ax), -np.arange(len(sweep.table))
    value, error, _ = sweep.estimates(sweep.table, measure)
    ax.errorbar(value, heights, xerr=2 * error, fmt="o", color=COLOURS[0], markersize=5, clip_on=False)
    places = sweep.table[[name for name in sweep.manifest.swept if name in sweep.table]]
    labels = [", ".join(map(short, row.dropna())) for _, row in places.iterrows()]
    ax.set_yticks(heights, [wrapped(label, LABEL_CHARACTERS, 2) for label in labels])
    ax.set_ylim(heights[-1] - 0.5, 0.5)
    ax.set_xlim(left=np.nanmin(value - 2 * error, initial=0) * 1.05)
    ax.grid(alpha=0.25)
    return finish(ax, sweep.manifest.label(measure), "rule", measure)


def _as_summary(results: Results) -> Results:
    """Results whose summary is the comparison, so that it can be drawn as any sweep is."""
    if not isinstance(results, Results) or not is_comparison(results.details):
        raise InputError("this plot takes the results of a comparison: give `decision` in the experiment")
    manifest = comparison_manifest(results.details, results.arrow("summary"))
    return Results(manifest, {"summary": lambda: [results.arrow("comparison")]})
