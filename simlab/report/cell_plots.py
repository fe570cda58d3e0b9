"""Figures of one cell, or of one set of data. Each takes and returns Matplotlib axes."""

from typing import Protocol

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simlab.errors import InputError
from simlab.formatting import probability
from simlab.numerics.arrays import Floats
from simlab.report.style import COLOURS, HEAT, add_grid, finish, is_wide, new_axes, titled, wrapped
from simlab.report.sweep import Sweep
from simlab.results.headlines import main_rates
from simlab.results.reading import Results

TRUTHS = ("H0", "H1")
BINS = 100  # of the histogram of p
MAX_LINEAR_DENSITY = 12
MIN_P = 1e-6  # of those drawn against the posterior
MIN_STUDIES = 20  # in a bin, for its simulated share to be drawn
MAX_MARKED_LOOKS = 12
LABEL_CHARACTERS = 40
LAMBDA_LABEL = "lambda, P(H0) before the data"


class OneAnalysis(Protocol):
    """What a plot needs of `simlab.evidence`."""

    @property
    def p_value(self) -> float | Floats: ...

    @property
    def posterior_null(self) -> float | Floats: ...

    def posterior_surface(self) -> tuple[Floats, Floats | None, Floats, str, tuple[float, float]]:
        """Lambdas, any prior widths, the posterior [width, lambda], the width's name, and its own place."""


def measures(results: Results, cell: str | None = None, *, ax: Axes | None = None) -> Axes:
    """One cell's main rates side by side.

    Parameters
    ----------
    results
        What `simlab.run` or `simlab.load` returned.
    cell
        An id from the summary's `cell` column. By default, a cell whose power is near 0.7.
    ax
        The axes to draw on; by default, new ones.
    """
    ax, sweep = new_axes(ax), Sweep(results)
    row, place = sweep.one_cell(cell)
    own, names = sweep.table[sweep.table.cell == row["cell"]], main_rates(results.details)
    value, error, exact = np.reshape([sweep.estimates(own, name) for name in names], (-1, 3)).T
    heights = -np.arange(len(names))
    if np.isfinite(exact).any():
        ax.plot(exact, heights, "|", color=COLOURS[1], markersize=14, label="exact")
    if np.isfinite(value).any():
        ax.errorbar(
            value, heights, xerr=2 * error, fmt="o", color=COLOURS[0], markersize=4, label="simulated"
        )
    ax.set_yticks(heights, [wrapped(results.details.label(name), LABEL_CHARACTERS, 2) for name in names])
    ax.tick_params(axis="y", labelsize="small")
    ax.set(xlim=(-0.03, 1.03), ylim=(0.5 - len(names), 0.5))
    add_grid(ax)
    return finish(ax, "probability", "measure", place)


def matching_studies(results: Results, measure: str, *, ax: Axes) -> Axes:
    """A row for each cell with `observed`: the simulated share of nulls, the posterior and the p-value."""
    sweep = Sweep(results)
    table, heights = sweep.table, -np.arange(len(sweep.table))
    value, error, _ = sweep.estimates(table, measure)
    ax.errorbar(value, heights, xerr=2 * error, fmt="o", color=COLOURS[0], markersize=4, label="simulated")
    ax.plot(table.posterior_null, heights, "|", color=COLOURS[1], markersize=16, label="P(H0 | data)")
    ax.plot(table.p_value, heights, "x", color=COLOURS[2], label="p-value")
    places = [sweep.one_cell(cell)[1] for cell in table.cell]
    ax.set_yticks(heights, [wrapped(place, LABEL_CHARACTERS, 2) for place in places])
    ax.set(xlim=(-0.03, 1.03), ylim=(heights[-1] - 0.5, 0.5))
    add_grid(ax)
    return finish(ax, "probability", "analysis")


def pvalues(
    results: Results, cell: str | None = None, *, truths: tuple[str, ...] = TRUTHS, ax: Axes | None = None
) -> Axes:
    """The histogram of p under each truth, with the exact density over each bin.

    Parameters
    ----------
    results, cell, ax
        As for `measures`.
    truths
        Which of "H0" and "H1" to draw.
    """
    ax = new_axes(ax)
    rows, place = _rows(results, "pvalues", cell)
    edges, highest = np.linspace(0, 1, BINS + 1), 1.0
    for truth in truths:
        own, colour = rows[rows.truth == truth], COLOURS[TRUTHS.index(truth)]
        if (density := _density(own, "count")) is not None:
            ax.stairs(density, edges, color=colour, label=f"simulated, {truth}", fill=True, alpha=0.35)
            highest = max(highest, density.max())
        if (density := _density(own, "probability_exact")) is not None:
            ax.stairs(density, edges, color=colour, label=f"exact, {truth}", baseline=None, linewidth=1.5)
            highest = max(highest, density.max())
    if highest > MAX_LINEAR_DENSITY:
        ax.set(yscale="log", ylim=(0.01, 2 * highest))
    else:
        ax.set_ylim(0, 1.15 * highest)
    ax.set_xlim(-0.01, 1)
    return finish(ax, "p-value", "density", titled("p-values", place), legend_columns=2)


def posterior_against_p(results: Results, cell: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The share of true nulls among studies with about the same p, which is P(H0 given p) in this world.

    Parameters
    ----------
    results, cell, ax
        As for `measures`.
    """
    ax = new_axes(ax)
    rows, place = _rows(results, "pvalues", cell)
    rows = rows[rows.p_low >= MIN_P]
    null, real = (rows[rows.truth == truth].reset_index() for truth in TRUTHS)
    p = np.sqrt(null.p_low * null.p_high)
    share = null.probability / (null.probability + real.probability)
    exact = null.probability_exact / (null.probability_exact + real.probability_exact)
    if exact.notna().any():
        ax.plot(p[exact.notna()], exact.dropna(), color=COLOURS[1], label="exact")
    seen = (null["count"] + real["count"] >= MIN_STUDIES) & share.notna()
    if seen.any():
        ax.plot(p[seen], share[seen], "o", color=COLOURS[0], markersize=3.5, label="simulated")
    line = np.geomspace(MIN_P, 1, 100)
    ax.plot(line, line, color="grey", linestyle="--", linewidth=1, label="p itself")
    ax.set(xscale="log", xlim=(MIN_P, 1), ylim=(-0.02, 1.02))
    add_grid(ax)
    return finish(ax, "p-value", "P(H0 | p)", titled("The posterior against p", place))


def stopping(results: Results, cell: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The share of studies that have stopped with each verdict by each look.

    Parameters
    ----------
    results, cell, ax
        As for `measures`.
    """
    ax = new_axes(ax)
    rows, place = _rows(results, "stopping", cell)
    for colour, truth in zip(COLOURS, TRUTHS, strict=False):
        own = rows[rows.truth == truth]
        mass = "count" if own["count"].any() else "probability"  # which is exact where nothing was drawn
        for verdict, dashes in (("reject", "-"), ("accept", "--")):
            ended = own[own.verdict == verdict]
            if not ended[mass].any():
                continue
            share = ended[mass].cumsum() / own[mass].sum()
            marker = "o" if len(ended) <= MAX_MARKED_LOOKS else ""
            label = f"{verdict}, under {truth}"
            ax.step(
                ended.n, share, dashes, where="post", color=colour, marker=marker, markersize=4, label=label
            )
    ax.set(ylim=(-0.02, 1.02), xscale="log" if is_wide(rows.n, 100) else "linear")
    add_grid(ax)
    return finish(ax, "n at the look", "share of studies stopped so far", titled("Stopping", place))


def evidence(found: OneAnalysis, *, ax: Axes | None = None) -> Axes:
    """The posterior of H0 for one set of data, across lambda and the width of the prior.

    Parameters
    ----------
    found
        What `simlab.evidence` returned.
    ax
        The axes to draw on; by default, new ones.
    """
    ax = new_axes(ax)
    lambdas, widths, posterior, width_name, (own_lambda, own_width) = found.posterior_surface()
    if widths is None:
        ax.plot(lambdas, posterior[0], color=COLOURS[0])
        ax.plot(own_lambda, found.posterior_null, "o", color=COLOURS[1], label="this analysis")
        return finish(ax, LAMBDA_LABEL, "P(H0 | data)", "The posterior across lambda")
    image = ax.contourf(lambdas, widths, posterior, np.linspace(0, 1, 11), cmap=HEAT)
    ax.figure.colorbar(image, ax=ax, label="P(H0 | data)")
    if posterior.min() < 0.5 < posterior.max():
        ax.contour(lambdas, widths, posterior, [0.5], colors=COLOURS[1], linewidths=2)
        ax.plot([], [], color=COLOURS[1], linewidth=2, label="even odds")
    (point,) = ax.plot(own_lambda, own_width, "o", label="this analysis", clip_on=False)
    point.set(color="white", markeredgecolor="black", markersize=8)
    ax.set_yscale("log")
    return finish(
        ax,
        LAMBDA_LABEL,
        f"prior {width_name}",
        f"The posterior at a p-value of {probability(float(found.p_value))}",
    )


def _rows(results: Results, table: str, cell: str | None) -> tuple[pd.DataFrame, str]:
    """One cell's rows of a table, and its place in the sweep in words."""
    row, place = Sweep(results).one_cell(cell)
    rows = results.of_cell(table, row["cell"])
    if rows.empty:
        raise InputError(f"this cell has no `{table}` table")
    return rows, place


def _density(rows: pd.DataFrame, column: str) -> Floats | None:
    """The density of p in equal bins, which merge the fine ones near 0. None if the column has no mass."""
    bin_of_row = np.ceil(rows.p_high * BINS - 1e-9).clip(lower=1)
    masses: Floats = rows[column].groupby(bin_of_row).sum().to_numpy(float)
    return BINS * masses / masses.sum() if masses.any() else None
