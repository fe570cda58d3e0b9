"""Figures across the cells of a sweep. Each takes and returns Matplotlib axes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simlab.errors import InputError
from simlab.report.style import COLOURS, HEAT, MARKERS, MEANINGS, finish, is_wide, new_axes, short, wrapped
from simlab.report.sweep import MAX_LINES, Sweep, best_known, numbers
from simlab.results.overview import headline_measures
from simlab.results.reading import Results

Where = Mapping[str, Any] | None
MAX_MARKERS, MAX_TICKS = 40, 8


def _words(values: pd.Series) -> pd.Series:
    return values.map(lambda value: "none" if pd.isna(value) else short(value))


def _set_ticks(axis: Any, names: list[str], offset: float = 0.0) -> None:
    """As many of the names as have room."""
    most = (
        12 if axis.axis_name == "y" else int(np.clip(60 // (min(max(map(len, names)), 14) + 2), 3, MAX_TICKS))
    )
    places = np.arange(0, len(names), -(-len(names) // most))
    axis.set_ticks(places + offset, [wrapped(names[i], 14, 2) for i in places], parse_math=False)


def rates(
    results: Results,
    measure: str = "lindley_rate",
    x: str | None = None,
    *,
    where: Where = None,
    ax: Axes | None = None,
) -> Axes:
    """A measure against a swept key.

    Points are simulated, within a band of two standard errors; solid lines are exact.
    `where` picks cells by their parameters, such as {"lambda": 0.5}.
    """
    sweep, ax = Sweep(results, where), new_axes(ax)
    sweep.require_measure(measure)
    x = sweep.dimension(x) if x else sweep.main_axis() or "n"
    lines, held = sweep.lines([x], MAX_LINES)
    numeric = sweep.is_numeric(x)
    names = [] if numeric else list(dict.fromkeys(_words(pd.concat([part[x] for _, part in lines]))))
    for number, (label, part) in enumerate(lines):
        part = part.sort_values(x) if numeric else part
        at = (
            part[x].to_numpy(float)
            if numeric
            else _words(part[x]).map(names.index).to_numpy() + 0.06 * (number - (len(lines) - 1) / 2)
        )
        _draw_line(ax, at, part, measure, number, label, joined=numeric and len(part) > 1)
    if not numeric:
        _set_ticks(ax.xaxis, names)
        ax.set_xlim(-0.5, len(names) - 0.5)
    elif is_wide(sweep.table[x]) and sweep.table[x].drop_duplicates().skew() > 0.3:
        ax.set_xscale("log")
    shown = np.concatenate([best_known(part, measure) for _, part in lines])
    if is_wide(shown) and (measure.startswith("mean_n") or measure == results.details.solved):
        ax.set_yscale("log")
    elif not np.nanmin(np.r_[shown, 0]) < 0:
        top = max(1.05 * np.nanmax(np.r_[shown, 1e-3]), ax.get_ylim()[1] * np.isfinite(shown).any())
        ax.set_ylim(-0.03 * top, top)
    ax.grid(alpha=0.25)
    return finish(ax, x.strip(), MEANINGS.get(measure, measure), f"{measure}{f' at {held}' if held else ''}")


def _draw_line(
    ax: Axes, at: Any, part: pd.DataFrame, measure: str, number: int, label: str, joined: bool
) -> None:
    value, error, exact = (numbers(part, measure + end) for end in ("", "_mcse", "_exact"))
    look: dict[str, Any] = {"color": COLOURS[number], "clip_on": True}
    has_exact, simulated = (
        np.isfinite(exact[np.isfinite(value)]).all() and np.isfinite(exact).any(),
        np.isfinite(value).any(),
    )
    marks: dict[str, Any] = {
        "marker": MARKERS[number],
        "markersize": 4.5,
        "markevery": -(-len(at) // MAX_MARKERS),
    }
    if joined:
        ax.fill_between(at, value - 2 * error, value + 2 * error, alpha=0.2, linewidth=0, **look)
        ax.plot(
            at, exact if has_exact else value, linestyle="-" if has_exact or not error.any() else ":", **look
        )
    else:
        ax.errorbar(at, value, 2 * error, linestyle="", **look)
        ax.plot(at, exact, "_", markersize=16, **look)
    ax.plot(at, value if simulated else exact, linestyle="", label=label or None, **marks, **look)


def who_was_right(
    results: Results, x: str | None = None, *, where: Where = None, ax: Axes | None = None
) -> Axes:
    """When the frequentist rejects and the Bayesian accepts, how often H0 was true."""
    ax = rates(results, "null_given_lindley", x, where=where, ax=ax)
    ax.axhline(0.5, color="grey", linewidth=0.8, linestyle="--")
    ax.set_ylim(-0.1, 1.1)
    ax.set_yticks(np.linspace(0, 1, 5))
    for height, text in (
        (1.06, "above one half, the Bayesian is right more often"),
        (-0.06, "below, the frequentist is"),
    ):
        ax.text(
            0.01,
            height,
            text,
            transform=ax.get_yaxis_transform(),
            fontsize="small",
            color="dimgrey",
            va="center",
        )
    return ax


def thresholds(
    results: Results, x: str | None = None, *, where: Where = None, ax: Axes | None = None
) -> Axes:
    """The solved value of a calibration against a swept key. Unreachable cells leave a gap."""
    if not results.details.solved:
        raise InputError("these results have no `calibrate` block")
    return rates(results, results.details.solved, x, where=where, ax=ax)


def heatmap(
    results: Results,
    measure: str = "disagreement_rate",
    x: str = "n",
    y: str = "lambda",
    *,
    where: Where = None,
    ax: Axes | None = None,
) -> Axes:
    """A measure over two swept keys: exact where it is known, else simulated."""
    sweep, ax = Sweep(results, where), new_axes(ax)
    sweep.require_measure(measure)
    x, y = sweep.dimension(x), sweep.dimension(y)
    ((_, part),), held = sweep.lines([x, y], 1)
    (columns, across), (rows, up) = (
        pd.factorize(part[name], sort=sweep.is_numeric(name), use_na_sentinel=False) for name in (x, y)
    )
    grid = np.full((len(up), len(across)), np.nan)
    grid[rows, columns] = best_known(part, measure)
    top = max(np.nanmax(np.r_[grid.ravel(), 0]), 1e-4)
    image = ax.imshow(
        grid, origin="lower", aspect="auto", cmap=HEAT, vmin=0, vmax=top, interpolation="nearest"
    )
    ax.figure.colorbar(image, ax=ax, label=MEANINGS.get(measure, measure))
    for (row, column), value in np.ndenumerate(grid) if len(across) <= 8 and len(up) <= 12 else ():
        if np.isfinite(value):
            ax.text(
                column,
                row,
                f"{value:.3f}",
                ha="center",
                va="center",
                fontsize="small",
                color="white" if value < 0.6 * top else "black",
            )
    _set_ticks(ax.xaxis, list(_words(pd.Series(across))))
    _set_ticks(ax.yaxis, list(_words(pd.Series(up))))
    return finish(ax, x.strip(), y.strip(), f"{measure}{f' at {held}' if held else ''}")


def measures(results: Results, cell: str | None = None, *, ax: Axes | None = None) -> Axes:
    """One cell's main rates side by side."""
    ax = new_axes(ax)
    row, place = Sweep(results).one_cell(cell)
    names = [
        name
        for name in dict.fromkeys([*MEANINGS, *headline_measures(results.details)])
        if name in results.details.measures
    ]
    names = [name for name in names if not name.startswith(("mean_n", "exagg"))]
    value, error, exact = (
        np.array([row[name + end] for name in names], float) for end in ("", "_mcse", "_exact")
    )
    places = -np.arange(len(names))
    if np.isfinite(exact).any():
        ax.plot(exact, places, "|", color=COLOURS[1], markersize=14, label="exact")
    if np.isfinite(value).any():
        ax.errorbar(value, places, xerr=2 * error, fmt="o", color=COLOURS[0], markersize=4, label="simulated")
    ax.set_yticks(places, names)
    ax.set(xlim=(-0.03, 1.03), ylim=(0.5 - len(names), 0.5))
    ax.grid(alpha=0.25)
    return finish(ax, "probability", "measure", place)
