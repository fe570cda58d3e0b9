"""Figures across the cells of a sweep. Each takes and returns Matplotlib axes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from simlab.errors import InputError
from simlab.formatting import short
from simlab.numerics.arrays import Floats
from simlab.report.curves import Curve, exact_curve
from simlab.report.style import (
    COLOURS,
    HEAT,
    MARKERS,
    add_grid,
    finish,
    is_wide,
    legend_label,
    new_axes,
    styled,
    titled,
    wrapped,
)
from simlab.report.sweep import MAX_LINES, Estimates, Line, Sweep, Where
from simlab.results.reading import Results

MAX_MARKERS = 40
MAX_BOLD_POINTS, FINE_LINE = 300, 0.7  # the teeth of a longer curve need a fine line
MAX_TICKS_ACROSS, MAX_TICKS_UP = 8, 12
AXIS_CHARACTERS, TICK_CHARACTERS = 60, 14
LINE_OFFSET = 0.06  # between the lines' points at one word on the x axis
MIN_LOG_SKEW = 0.3  # evenly spaced values have none, and stay on a linear axis
DARK_SHARE = 0.6  # of the colour scale, on which text must be white
MAX_RATE_AXIS = 1.2  # an axis that reaches higher shows more than rates
POINTS = "simlab-points"  # marks what was drawn, so that a later call goes on to the next colour

Labels = str | Sequence[str] | None


class Trace(NamedTuple):
    """One measure along one line of cells."""

    measure: str
    label: str
    cells: pd.DataFrame


def rates(
    results: Results,
    measure: str | Sequence[str] = "lindley_rate",
    x: str | None = None,
    *,
    label: Labels = None,
    where: Where = None,
    ax: Axes | None = None,
) -> Axes:
    """A measure, or several on one axis, against a swept key.

    Points are simulated, with two standard errors. A solid line is exact, between the
    points too. A dashed line only joins exact values, and a dotted one simulated values.

    Parameters
    ----------
    results
        What `simlab.run` or `simlab.load` returned.
    measure
        The column to draw, or a list of columns.
    x
        The column along the x axis. By default it is n if that is swept, or else the key with most values.
    label
        What the legend calls the measure, or a list with a text for each. A line's case and swept values
        follow it.
    where
        Picks cells by their parameters, such as ``{"lambda": 0.5}``.
    ax
        The axes to draw on; by default, new ones. What they already show stays, in its own colours.
    """
    sweep = Sweep(results, where)
    measures = list(measure) if pd.api.types.is_list_like(measure) else [str(measure)]
    if not 0 < len(measures) <= MAX_LINES:
        raise InputError(f"one axis takes from 1 to {MAX_LINES} measures", "measure")
    for name in measures:
        sweep.require_measure(name)
    x = x or sweep.main_axis() or "n"
    sweep.column(x)
    lines, held = sweep.lines([x], MAX_LINES // len(measures))
    traces = _traces(sweep, lines, measures, label)
    ax = new_axes(ax)
    earlier = [line for line in ax.lines if line.get_gid() == POINTS]
    if sweep.is_numeric(x):
        _draw_along_numbers(ax, sweep, traces, x, len(earlier))
    else:
        _draw_along_words(ax, sweep, traces, x, len(earlier))
    shown = np.concatenate([sweep.estimates(trace.cells, trace.measure).best for trace in traces])
    roles = [sweep.manifest.roles[name] for name in measures]
    are_magnitudes = all(
        role.role == "solved" or (role.role == "estimate" and not role.is_rate) for role in roles
    )
    _scale_y(ax, np.concatenate([shown, *(line.get_ydata() for line in earlier)]), are_magnitudes)
    add_grid(ax)
    of_several = "probability" if all(role.is_rate for role in roles) else "value"
    ylabel = sweep.manifest.label(measures[0]) if len(measures) == 1 else of_several
    title = titled(", ".join(measures), held)
    if earlier and ax.get_ylabel() != wrapped(ylabel, 40):  # the axes hold another measure too
        ylabel, title = of_several if ax.get_ylim()[1] < MAX_RATE_AXIS else "value", ""
    return finish(ax, x, ylabel, title)


def who_was_right(
    results: Results,
    x: str | None = None,
    *,
    label: str | None = None,
    where: Where = None,
    ax: Axes | None = None,
) -> Axes:
    """When the frequentist rejects and the Bayesian accepts, how often H0 was true.

    Parameters
    ----------
    results, x, label, where, ax
        As for `rates`.
    """
    ax = rates(results, "null_given_lindley", x, label=label, where=where, ax=ax)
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
    label: str | None = None,
    where: Where = None,
    ax: Axes | None = None,
) -> Axes:
    """The solved value of a calibration against a swept key. Unreachable cells leave a gap.

    Parameters
    ----------
    results, x, label, where, ax
        As for `rates`.
    key
        The column to draw, where several keys were solved for; by default, the first.
    """
    if not results.details.solved:
        raise InputError("these results have no `calibrate` block")
    solved = results.details.columns_with("solved")
    if key and key not in solved:
        raise InputError(f"`{key}` was not solved for: choose from {', '.join(solved)}", "key")
    return rates(results, key or results.details.solved, x, label=label, where=where, ax=ax)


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
    _name_ticks(ax.xaxis, _x_ticks(list(_words(pd.Series(across)))))
    _name_ticks(ax.yaxis, _ticks(list(_words(pd.Series(up))), MAX_TICKS_UP))
    return finish(ax, x, y, titled(measure, held))


def _traces(sweep: Sweep, lines: list[Line], measures: list[str], label: Labels) -> list[Trace]:
    """Each measure along each line, named by the user's label or the measure, and by the line's place."""
    if label is None:
        names = [sweep.manifest.label(name) for name in measures] if len(measures) > 1 else [""]
    else:
        names = [label] * len(measures) if isinstance(label, str) else np.atleast_1d(label).tolist()
    if len(names) != len(measures) or not all(isinstance(name, str) for name in names):
        raise InputError("`label` is some text, or a list with a text for each measure", "label")
    if isinstance(label, str) and len(measures) > 1:
        names = [f"{label}: {sweep.manifest.label(name)}" for name in measures]
    return [
        Trace(measure, ", ".join(filter(None, [name, line.label])), line.cells)
        for measure, name in zip(measures, names, strict=True)
        for line in lines
    ]


def _draw_along_numbers(ax: Axes, sweep: Sweep, traces: list[Trace], x: str, first: int) -> None:
    if is_wide(sweep.table[x]) and sweep.table[x].drop_duplicates().skew() > MIN_LOG_SKEW:
        ax.set_xscale("log")
    for number, trace in enumerate(traces, first):
        cells = trace.cells.sort_values(x)
        estimates = sweep.estimates(cells, trace.measure)
        at = cells[x].to_numpy(float)
        if len(cells) > 1:
            column = sweep.manifest.companion("exact", trace.measure) or trace.measure
            curve = None
            if sweep.manifest.roles[column].role in ("exact", "observed"):
                curve = exact_curve(sweep.results, cells, x, column, ax.get_xscale() == "log")
            _join(ax, at, estimates, curve, COLOURS[number])
        else:
            _draw_bars(ax, at, estimates, COLOURS[number])
        _draw_points(ax, at, estimates, number, trace.label)


def _draw_along_words(ax: Axes, sweep: Sweep, traces: list[Trace], x: str, first: int) -> None:
    names = list(dict.fromkeys(word for trace in traces for word in _words(trace.cells[x])))
    if first and [tick.get_text() for tick in ax.get_xticklabels()] != list(_x_ticks(names).values()):
        raise InputError(f"these axes already show other values than those of `{x}`: draw on new ones", "ax")
    for number, trace in enumerate(traces, first):
        offset = LINE_OFFSET * (number - (len(traces) - 1) / 2)
        at = _words(trace.cells[x]).map(names.index).to_numpy(float) + offset
        estimates = sweep.estimates(trace.cells, trace.measure)
        _draw_bars(ax, at, estimates, COLOURS[number])
        _draw_points(ax, at, estimates, number, trace.label)
    _name_ticks(ax.xaxis, _x_ticks(names))
    ax.set_xlim(-0.5, len(names) - 0.5)


def _join(ax: Axes, at: Floats, estimates: Estimates, curve: Curve | None, colour: str) -> None:
    """Draw two standard errors: as bars on the exact curve, or else as a band along straight lines."""
    value, error, exact = estimates
    low, high = value - 2 * error, value + 2 * error
    if curve:
        width = FINE_LINE if curve.at.size > MAX_BOLD_POINTS else None
        ax.plot(*curve, linestyle="-", linewidth=width, color=colour)
        ax.vlines(at, low, high, color=colour, linewidth=1)
        return
    ax.fill_between(at, low, high, alpha=0.2, linewidth=0, color=colour)
    if np.isfinite(exact[np.isfinite(value)]).all() and np.isfinite(exact).any():
        ax.plot(at, exact, linestyle="--", color=colour)
    else:
        ax.plot(at, value, linestyle=":" if error.any() else "--", color=colour)


def _draw_bars(ax: Axes, at: Floats, estimates: Estimates, colour: str) -> None:
    """Draw two standard errors about each simulated value, and a dash at each exact one."""
    ax.errorbar(at, estimates.value, 2 * estimates.error, linestyle="", color=colour)
    ax.plot(at, estimates.exact, "_", markersize=16, color=colour)


def _draw_points(ax: Axes, at: Floats, estimates: Estimates, number: int, label: str) -> None:
    """Mark the cells in the `number`th style."""
    ax.plot(
        at,
        estimates.value if np.isfinite(estimates.value).any() else estimates.exact,
        linestyle="",
        label=legend_label(label),
        color=COLOURS[number],
        marker=MARKERS[number % len(MARKERS)],
        markersize=styled("lines.markersize", 4.5),
        gid=POINTS,
        markevery=math.ceil(len(at) / MAX_MARKERS),
    )


def _scale_y(ax: Axes, shown: Floats, are_magnitudes: bool) -> None:
    ax.autoscale(axis="y")
    if are_magnitudes and is_wide(shown):
        ax.set_yscale("log")
    elif ax.get_yscale() == "linear" and not np.any(shown < 0):
        _start_at_zero(ax, shown)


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


def _x_ticks(names: list[str]) -> dict[int, str]:
    """The names of as many places along the x axis as have room."""
    width = min(max(map(len, names)), TICK_CHARACTERS) + 2
    return _ticks(names, min(AXIS_CHARACTERS // width, MAX_TICKS_ACROSS))


def _ticks(names: list[str], most: int) -> dict[int, str]:
    places = range(0, len(names), math.ceil(len(names) / most))
    return {place: wrapped(names[place], TICK_CHARACTERS, 2) for place in places}


def _name_ticks(axis: Axis, ticks: dict[int, str]) -> None:
    axis.set_ticks(list(ticks), list(ticks.values()), parse_math=False)
