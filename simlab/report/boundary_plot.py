"""The boundaries of one design with looks, and some of its simulated studies between them."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simlab.report.cell_plots import MAX_MARKED_LOOKS, TRUTHS
from simlab.report.style import COLOURS, finish, is_wide
from simlab.results.reading import Results

CUTS = ["reject_below", "reject_from", "accept_from", "accept_below"]
REJECT_COLOUR, ACCEPT_COLOUR, SHADE = "#000000", COLOURS[2], 0.13
MARGIN = 0.15  # of the span of what is drawn, above and below it
MAX_SPANS = 2  # an early cut further out than so many spans of the later ones is left off the figure
ENDINGS = {"reject": ("^", "rejects"), "accept": ("v", "accepts"), "undecided": ("o", "ends undecided")}


def has_cuts(boundaries: pd.DataFrame) -> bool:
    """Whether some cut has a single finite value."""
    return bool(np.isfinite(boundaries[CUTS].to_numpy(float)).any())


def boundaries(results: Results, cell: str, *, ax: Axes) -> Axes:
    """Where the test statistic stops a study, and the paths that the run stored."""
    cuts, paths = results.of_cell("boundaries", cell), results.of_cell("paths", cell)
    low, high = _limits(cuts, paths)
    _draw_cuts(ax, cuts, low, high)
    _draw_paths(ax, paths)
    ax.set(ylim=(low, high), xscale="log" if is_wide(cuts.n, 100) else "linear")
    if len(cuts) <= MAX_MARKED_LOOKS and ax.get_xscale() == "linear":
        ax.set_xticks(cuts.n)
    return finish(ax, "n at the look", "test statistic")


def _limits(cuts: pd.DataFrame, paths: pd.DataFrame) -> tuple[float, float]:
    """A range that holds the paths, the later cuts, and such early cuts as are not far out."""
    every = cuts[CUTS].to_numpy(float)
    core = np.r_[every[len(every) // 2 :].ravel(), paths.statistic.to_numpy(float), 0]
    core = core[np.isfinite(core)]
    reach = MAX_SPANS * max(np.ptp(core), 1)
    shown = np.r_[core, every[(every >= core.min() - reach) & (every <= core.max() + reach)]]
    margin = MARGIN * max(np.ptp(shown), 1)
    return shown.min() - margin, shown.max() + margin


def _draw_cuts(ax: Axes, cuts: pd.DataFrame, low: float, high: float) -> None:
    """Each cut as a line through the looks, with the side on which a study stops in shade."""
    marker = "_" if len(cuts) <= MAX_MARKED_LOOKS else ""
    edges = cuts[CUTS].astype(float).clip(low, high)
    regions = [
        (low, edges.reject_below, REJECT_COLOUR),
        (edges.reject_from, high, REJECT_COLOUR),
        (edges.accept_from, edges.accept_below, ACCEPT_COLOUR),
    ]
    for bottom, top, colour in regions:
        ax.fill_between(cuts.n, bottom, top, where=top > bottom, color=colour, alpha=SHADE, linewidth=0)
    labelled = set()
    for name in CUTS:
        cut, verdict = cuts[name].astype(float), name.partition("_")[0]
        if np.isfinite(cut).any():
            colour, dashes = (REJECT_COLOUR, "-") if verdict == "reject" else (ACCEPT_COLOUR, "--")
            label = None if verdict in labelled else f"{verdict} H0"
            (line,) = ax.plot(cuts.n, cut.where(np.isfinite(cut)), color=colour, label=label, zorder=3)
            line.set(linestyle=dashes, linewidth=2, marker=marker, markersize=12, markeredgewidth=2)
            labelled.add(verdict)


def _draw_paths(ax: Axes, paths: pd.DataFrame) -> None:
    """Each study in its truth's colour, with a mark for its verdict where it ends."""
    for truth, colour in zip(TRUTHS, COLOURS, strict=False):
        for number, (_, path) in enumerate(paths[paths.truth == truth].groupby("replicate")):
            label = None if number else f"a study under {truth}"
            ax.plot(path.n, path.statistic, color=colour, linewidth=0.9, alpha=0.8, label=label)
            end = path.iloc[-1]
            ax.plot(end.n, end.statistic, ENDINGS[end.verdict][0], color=colour, markersize=5, zorder=4)
    for verdict in paths.groupby("replicate").verdict.last().drop_duplicates().sort_values():
        marker, label = ENDINGS[verdict]
        ax.plot([], [], marker, color="grey", markersize=5, label=f"it {label}")
