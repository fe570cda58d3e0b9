"""Figures across the cells of a sweep. Each takes and returns Matplotlib axes."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from simlab.errors import InputError
from simlab.formatting import short
from simlab.numerics.arrays import Floats
from simlab.report.style import COLOURS, HEAT, MARKERS, finish, is_wide, new_axes, titled, wrapped
from simlab.report.sweep import MAX_LINES, Estimates, Line, Sweep, Where
from simlab.results.reading import Results

MAX_MARKERS = 40
MAX_TICKS_ACROSS, MAX_TICKS_UP = 8, 12
AXIS_CHARACTERS, TICK_CHARACTERS = 60, 14
LINE_OFFSET = 0.06  # between the lines' points at one word on the x axis
MIN_LOG_SKEW = 0.3  # evenly spaced values have none, and stay on a linear axis
DARK_SHARE = 0.6  # of the colour scale, on which text must be white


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

    Parameters
    ----------
    results
        What `simlab.run` or `simlab.load` returned.
    measure
        The column to draw.
    x
        The column along the x axis. By default it is n if that is swept, or else the key with most values.
    where
        Picks cells by their parameters, such as ``{"lambda": 0.5}``.
    ax
        The axes to draw on; by default, new ones.
    """
    sweep, ax = Sweep(results, where), new_axes(ax)
    sweep.require_measure(measure)
    x = x or sweep.main_axis() or "n"
    sweep.column(x)
    lines, held = sweep.lines([x], MAX_LINES)
    if sweep.is_numeric(x):
        _draw_along_numbers(ax, sweep, lines, x, measure)
    else:
        _draw_along_words(ax, sweep, lines, x, measure)
    shown = np.concatenate([sweep.estimates(line.cells, measure).best for line in lines])
    role = sweep.manifest.roles[measure]
    is_magnitude = role.role == "solved" or (role.role == "estimate" and not role.is_rate)
    if is_magnitude and is_wide(shown):
        ax.set_yscale("log")
    elif not np.any(shown < 0):
        _start_at_zero(ax, shown)
    ax.grid(alpha=0.25)
    return finish(ax, x, sweep.manifest.label(measure), titled(measure, held))


def who_was_right(
    results: Results, x: str | None = None, *, where: Where = None, ax: Axes | None = None
) -> Axes:
    """When the frequentist rejects and the Bayesian accepts, how often H0 was true.

    Parameters
    ----------
    results, x, where, ax
        As for `rates`.
    """
    ax = rates(results, "null_given_lindley", x, where=where, ax=ax)
    ax.axhline(0.5, color="grey", linewidth=0.8, linestyle="--")
    ax.set_ylim(-0.1, 1.1)
    ax.set_yticks(np.linspace(0, 1, 5))
    texts = {1.06: "above one half, the Bayesian is right more often", -0.06: "below, the frequentist is"}
    place = ax.get_yaxis_transform()
    for height, text in texts.items():
        ax.text(0.01, height, text, transform=place, fontsize="small", color="dimgrey", va="center")
    return ax


def thresholds(
    results: Results,
    x: str | None = None,
    *,
    key: str | None = None,
    where: Where = None,
    ax: Axes | None = None,
) -> Axes:
    """The solved value of a calibration against a swept key. Unreachable cells leave a gap.

    Parameters
    ----------
    results, x, where, ax
        As for `rates`.
    key
        The column to draw, where several keys were solved for; by default, the first.
    """
    if not results.details.solved:
        raise InputError("these results have no `calibrate` block")
    solved = results.details.columns_with("solved")
    if key and key not in solved:
        raise InputError(f"`{key}` was not solved for: choose from {', '.join(solved)}", "key")
    return rates(results, key or results.details.solved, x, where=where, ax=ax)


def heatmap(
    results: Results,
    measure: str = "disagreement_rate",
    x: str = "n",
    y: str = "lambda",
    *,
    where: Where = None,
    ax: Axes | None = None,
) -> Axes:
    """A measure over two swept keys: exact where it is known, else simulated.

    Parameters
    ----------
    results, measure, where, ax
        As for `rates`.
    x, y
        The columns along the two axes.
    """
    sweep, ax = Sweep(results, where), new_axes(ax)
    sweep.require_measure(measure)
    sweep.column(x)
    sweep.column(y)
    (line,), held = sweep.lines([x, y], 1)
    columns, across = pd.factorize(line.cells[x], sort=sweep.is_numeric(x), use_na_sentinel=False)
    rows, up = pd.factorize(line.cells[y], sort=sweep.is_numeric(y), use_na_sentinel=False)
    grid = np.full((len(up), len(across)), np.nan)
    grid[rows, columns] = sweep.estimates(line.cells, measure).best
    top = float(np.nanmax(grid, initial=1e-4))
    image = ax.imshow(
        grid, origin="lower", aspect="auto", cmap=HEAT, vmin=0, vmax=top, interpolation="nearest"
    )
    ax.figure.colorbar(image, ax=ax, label=sweep.manifest.label(measure))
    if len(across) <= MAX_TICKS_ACROSS and len(up) <= MAX_TICKS_UP:
        _write_values(ax, grid, top)
    _name_x_ticks(ax, list(_words(pd.Series(across))))
    _name_ticks(ax.yaxis, list(_words(pd.Series(up))), MAX_TICKS_UP)
    return finish(ax, x, y, titled(measure, held))


def _draw_along_numbers(ax: Axes, sweep: Sweep, lines: list[Line], x: str, measure: str) -> None:
    for number, line in enumerate(lines):
        cells = line.cells.sort_values(x)
        estimates = sweep.estimates(cells, measure)
        _draw_line(ax, cells[x].to_numpy(float), estimates, number, line.label, joined=len(cells) > 1)
    if is_wide(sweep.table[x]) and sweep.table[x].drop_duplicates().skew() > MIN_LOG_SKEW:
        ax.set_xscale("log")


def _draw_along_words(ax: Axes, sweep: Sweep, lines: list[Line], x: str, measure: str) -> None:
    names = list(dict.fromkeys(word for line in lines for word in _words(line.cells[x])))
    for number, line in enumerate(lines):
        offset = LINE_OFFSET * (number - (len(lines) - 1) / 2)
        at = _words(line.cells[x]).map(names.index).to_numpy() + offset
        _draw_line(ax, at, sweep.estimates(line.cells, measure), number, line.label, joined=False)
    _name_x_ticks(ax, names)
    ax.set_xlim(-0.5, len(names) - 0.5)


def _draw_line(ax: Axes, at: Floats, estimates: Estimates, number: int, label: str, joined: bool) -> None:
    """Draw the points in the `number`th style: `joined` by a line in a band, or else with error bars."""
    value, error, exact = estimates
    colour, is_simulated = COLOURS[number], np.isfinite(value)
    if joined:
        has_exact = np.isfinite(exact[is_simulated]).all() and np.isfinite(exact).any()
        dashes = "-" if has_exact or not error.any() else ":"
        ax.fill_between(at, value - 2 * error, value + 2 * error, alpha=0.2, linewidth=0, color=colour)
        ax.plot(at, exact if has_exact else value, linestyle=dashes, color=colour)
    else:
        ax.errorbar(at, value, 2 * error, linestyle="", color=colour)
        ax.plot(at, exact, "_", markersize=16, color=colour)
    ax.plot(
        at,
        value if is_simulated.any() else exact,
        linestyle="",
        label=label or None,
        color=colour,
        marker=MARKERS[number],
        markersize=4.5,
        markevery=math.ceil(len(at) / MAX_MARKERS),
    )


def _start_at_zero(ax: Axes, shown: Floats) -> None:
    """Let the y axis run from just under 0 to above all that is drawn."""
    top = 1.05 * float(np.nanmax(shown, initial=1e-3))
    if np.isfinite(shown).any():
        top = max(top, ax.get_ylim()[1])
    ax.set_ylim(-0.03 * top, top)


def _write_values(ax: Axes, grid: Floats, top: float) -> None:
    for (row, column), value in np.ndenumerate(grid):
        if np.isfinite(value):
            colour = "white" if value < DARK_SHARE * top else "black"
            ax.text(column, row, f"{value:.3f}", ha="center", va="center", fontsize="small", color=colour)


def _words(values: pd.Series) -> pd.Series:
    return values.map(lambda value: "none" if pd.isna(value) else short(value))


def _name_x_ticks(ax: Axes, names: list[str]) -> None:
    """Name as many places along the x axis as have room."""
    width = min(max(map(len, names)), TICK_CHARACTERS) + 2
    _name_ticks(ax.xaxis, names, min(AXIS_CHARACTERS // width, MAX_TICKS_ACROSS))


def _name_ticks(axis: Axis, names: list[str], most: int) -> None:
    places = range(0, len(names), math.ceil(len(names) / most))
    axis.set_ticks(places, [wrapped(names[place], TICK_CHARACTERS, 2) for place in places], parse_math=False)
