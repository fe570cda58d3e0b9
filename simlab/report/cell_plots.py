"""Figures of one cell, or of one set of data. Each takes and returns Matplotlib axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from simlab.errors import InputError
from simlab.report.style import COLOURS, HEAT, finish, is_wide, new_axes
from simlab.report.sweep import Sweep
from simlab.results.reading import Results

TRUTHS = ("H0", "H1")


def _rows(results: Results, table: str, cell: str | None) -> tuple[Any, str]:
    row, place = Sweep(results).one_cell(cell)
    rows = results.of_cell(table, row["cell"])
    if rows.empty:
        raise InputError(f"this cell has no `{table}` table")
    return rows, place


def pvalues(
    results: Results, cell: str | None = None, *, truths: tuple[str, ...] = TRUTHS, ax: Axes | None = None
) -> Axes:
    """The histogram of p under each truth, with the exact density over each bin. `cell` is an id."""
    ax, (rows, place) = new_axes(ax), _rows(results, "pvalues", cell)
    edges, highest = np.linspace(0, 1, 101), 1.0
    for truth in truths:
        own, colour = rows[rows.truth == truth], COLOURS[TRUTHS.index(truth)]
        hundredths = own.groupby(np.ceil(own.p_high * 100 - 1e-9).clip(lower=1))[
            ["count", "probability_exact"]
        ].sum()
        for column, label in (("count", f"simulated, {truth}"), ("probability_exact", f"exact, {truth}")):
            if total := hundredths[column].sum():
                density = 100 * hundredths[column].to_numpy() / total
                look: dict[str, Any] = (
                    {"fill": True, "alpha": 0.35}
                    if column == "count"
                    else {"baseline": None, "linewidth": 1.5}
                )
                ax.stairs(density, edges, color=colour, label=label, **look)
                highest = max(highest, density.max())
    if highest > 12:
        ax.set(yscale="log", ylim=(0.01, 2 * highest))
    else:
        ax.set_ylim(0, 1.15 * highest)
    ax.set_xlim(-0.01, 1)
    return finish(ax, "p-value", "density", f"p-values{f' at {place}' if place else ''}", legend_columns=2)


def posterior_against_p(results: Results, cell: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The share of true nulls among studies with about the same p, which is P(H0 given p) in this world."""
    ax, (rows, place) = new_axes(ax), _rows(results, "pvalues", cell)
    rows = rows[rows.p_low >= 1e-6]
    null, real = (rows[rows.truth == truth].reset_index() for truth in TRUTHS)
    p = np.sqrt(null.p_low * null.p_high)
    share, exact = (
        null[column] / (null[column] + real[column]) for column in ("probability", "probability_exact")
    )
    if exact.notna().any():
        ax.plot(p[exact.notna()], exact.dropna(), color=COLOURS[1], label="exact")
    seen = (null["count"] + real["count"] >= 20) & share.notna()
    if seen.any():
        ax.plot(p[seen], share[seen], "o", color=COLOURS[0], markersize=3.5, label="simulated")
    line = np.geomspace(1e-6, 1, 100)
    ax.plot(line, line, color="grey", linestyle="--", linewidth=1, label="p itself")
    ax.set(xscale="log", xlim=(1e-6, 1), ylim=(-0.02, 1.02))
    ax.grid(alpha=0.25)
    return finish(ax, "p-value", "P(H0 | p)", f"The posterior against p{f' at {place}' if place else ''}")


def stopping(results: Results, cell: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The share of studies that have stopped with each verdict by each look."""
    ax, (rows, place) = new_axes(ax), _rows(results, "stopping", cell)
    for colour, truth in zip(COLOURS, TRUTHS, strict=False):
        own = rows[rows.truth == truth]
        for verdict, dashes in (("reject", "-"), ("accept", "--")):
            ended = own[own.verdict == verdict]
            if ended["count"].any():
                share = ended["count"].cumsum() / own["count"].sum()
                marker = "o" if len(ended) <= 12 else ""
                ax.step(
                    ended.n,
                    share,
                    dashes,
                    where="post",
                    color=colour,
                    marker=marker,
                    markersize=4,
                    label=f"{verdict}, under {truth}",
                )
    ax.set(ylim=(-0.02, 1.02), xscale="log" if is_wide(rows.n, 100) else "linear")
    ax.grid(alpha=0.25)
    return finish(
        ax, "n at the look", "share of studies stopped so far", f"Stopping{f' at {place}' if place else ''}"
    )


def evidence(found: Any, *, ax: Axes | None = None) -> Axes:
    """The posterior of H0 for one `simlab.evidence`, across lambda and the width of the prior."""
    ax, (lambdas, widths, posterior, name, own) = new_axes(ax), found.posterior_surface()
    if widths is None:
        ax.plot(lambdas, posterior[0], color=COLOURS[0])
        ax.plot(own[0], found.posterior_null, "o", color=COLOURS[1], label="this analysis")
        return finish(ax, "lambda, P(H0) before the data", "P(H0 | data)", "The posterior across lambda")
    image = ax.contourf(lambdas, widths, posterior, np.linspace(0, 1, 11), cmap=HEAT)
    ax.figure.colorbar(image, ax=ax, label="P(H0 | data)")
    if posterior.min() < 0.5 < posterior.max():
        ax.contour(lambdas, widths, posterior, [0.5], colors=COLOURS[1], linewidths=2)
        ax.plot([], [], color=COLOURS[1], linewidth=2, label="even odds")
    ax.plot(
        *own, "o", color="white", markeredgecolor="black", markersize=8, label="this analysis", clip_on=False
    )
    ax.set_yscale("log")
    return finish(
        ax, "lambda, P(H0) before the data", f"prior {name}", f"The posterior at p = {found.p_value:.3g}"
    )
