"""The Lindley curve of a sweep over n: what a just significant result says of H0."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simlab.report.cell_plots import MIN_STUDIES
from simlab.report.style import COLOURS, MARKERS, add_grid, finish, is_wide, legend_label
from simlab.report.sweep import MAX_LINES, Sweep
from simlab.results.reading import Results

P_LOW, P_HIGH = 0.04, 0.05  # a bin of the table of p-values
HALF_LEGEND = 32  # characters


def with_prior_effects(results: Results) -> Sweep:
    """The cells whose effects are drawn from the analyst's prior, as in the paradox; if none are, all."""
    family = results.details.column_of("effect.family")
    has_some = family and (results.summary[family] == "prior").any()
    return Sweep(results, {family: "prior"} if family and has_some else None)


def null_shares(results: Results, cells: list[str]) -> pd.Series:
    """By cell, the share of true nulls among studies with p in the bin. It is exact where that is known.

    It is NaN where it would rest on few studies.
    """
    rows = results.of_cell("pvalues", cells)
    rows = rows[np.isclose(rows.p_high, P_HIGH)].set_index("cell")
    null, real = rows[rows.truth == "H0"], rows[rows.truth == "H1"]
    exact = null.probability_exact / (null.probability_exact + real.probability_exact)
    simulated = null.probability / (null.probability + real.probability)
    return exact.fillna(simulated.where(null["count"] + real["count"] >= MIN_STUDIES)).reindex(cells)


def has_curve(results: Results, x: str) -> bool:
    """Whether some line has two points. A discrete test may never give a p-value in the bin."""
    lines, _ = with_prior_effects(results).lines([x], MAX_LINES)
    shares = null_shares(results, [cell for line in lines for cell in line.cells.cell])
    return any(shares[line.cells.cell].count() > 1 for line in lines)


def lindley_curve(results: Results, x: str, *, ax: Axes) -> Axes:
    """P(H0 given a just significant p-value) against the column `x`, which holds n."""
    sweep = with_prior_effects(results)
    lines, held = sweep.lines([x], MAX_LINES)
    shares = null_shares(results, [cell for line in lines for cell in line.cells.cell])
    for line, colour, marker in zip(lines, COLOURS, MARKERS, strict=False):
        cells = line.cells.sort_values(x)
        (drawn,) = ax.plot(cells[x], shares[cells.cell], "--", color=colour, label=legend_label(line.label))
        drawn.set(marker=marker, markersize=4, markevery=max(len(cells) // 20, 1))
    ax.axhline(0.5, color="grey", linewidth=0.8)
    ax.set(ylim=(-0.02, 1.02), xscale="log" if is_wide(sweep.table[x]) else "linear")
    add_grid(ax)
    is_part = len(sweep.table) < len(results.summary)
    place = ", ".join(filter(None, ["effects drawn from the prior" if is_part else "", held]))
    columns = 2 if max(len(line.label) for line in lines) <= HALF_LEGEND else 1
    return finish(ax, x, f"P(H0 | {P_LOW} < p ≤ {P_HIGH})", place, columns)
