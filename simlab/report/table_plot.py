"""The picture of a table of studies."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from simlab.errors import InputError
from simlab.report.style import COLOURS, MARKERS, finish, new_axes

SMALLEST_P, BF_LIMITS = 1e-6, (1e-3, 1e5)  # further out, both schools have long been sure
USUAL_LEVELS, USUAL_BAYES_FACTORS = (0.001, 0.01, 0.05), (1 / 10, 1 / 3, 1, 3, 10, 100)
MANY_STUDIES = 2000  # more are drawn as small dots, and as pixels in a PDF or SVG


class Studies(Protocol):
    """What the plot needs of a `simlab.EvidenceTable`."""

    @property
    def columns(self) -> Mapping[str, NDArray[Any]]: ...


def p_against_bayes_factor(table: Studies, ax: Axes | None = None) -> Axes:
    """Each study's p-value against its Bayes factor, as in Wetzels and others (2011), figure 3.

    Parameters
    ----------
    table
        What `simlab.evidence_table` or `simlab.evidence_grid` returned.
    ax
        The axes to draw on; new ones by default.
    """
    p, bf10 = table.columns["p_value"], table.columns["bf10"]
    has_both = ~np.isnan(p) & ~np.isnan(bf10)
    if not has_both.any():
        raise InputError("the plot is of Bayes factors, so it needs a `prior` and a Bayesian rule")
    ax = new_axes(ax)
    x, y = np.clip(bf10, *BF_LIMITS), np.maximum(p, SMALLEST_P)
    frequentist = table.columns["frequentist_verdict"] == "reject"
    bayesian = table.columns["bayesian_verdict"] == "reject"
    groups = {
        "both reject": frequentist & bayesian,
        "only the frequentist": frequentist & ~bayesian,
        "neither rejects": ~frequentist & ~bayesian,
        "only the Bayesian": ~frequentist & bayesian,
    }
    are_many = bool(has_both.sum() > MANY_STUDIES)
    for (label, members), colour, marker in zip(groups.items(), COLOURS, MARKERS, strict=False):
        if (shown := members & has_both).any():
            ax.plot(
                x[shown],
                y[shown],
                marker,
                color=colour,
                markersize=2 if are_many else 4,
                markeredgewidth=0,
                alpha=0.7,
                rasterized=are_many,
                label=f"{label} ({shown.sum():,})",
            )
    ax.set(xscale="log", yscale="log")
    for level in USUAL_LEVELS:
        ax.axhline(level, color="0.8", linewidth=0.6, zorder=0)
    for factor in USUAL_BAYES_FACTORS:
        ax.axvline(factor, color="0.4" if factor == 1 else "0.8", linewidth=0.6, zorder=0)
    title = "Lines: p = 0.05, 0.01, 0.001; BF10 = 1/10, 1/3, 1, 3, 10, 100."
    if moved := int(np.sum(has_both & ((x != bf10) | (y != p)))):
        title += f" Beyond the axes, and drawn at their edge: {moved:,}."
    return finish(ax, "BF10, the Bayes factor for H1 over H0", "p-value", title, legend_columns=2)
