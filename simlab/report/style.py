"""How every figure looks. Text is never parsed as mathematics, so a user's words appear as typed."""

import textwrap

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

from simlab.formatting import short

# Okabe and Ito's colours, which all common kinds of colour blindness tell apart; markers differ too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777")
MARKERS = "os^Dv<>P"
HEAT = "viridis"
SIZE = (6.0, 4.4)
WIDE_RATIO = 30  # values that span this factor call for a log scale
LEGEND_CHARACTERS, HANDLE_CHARACTERS, MAX_LEGEND_COLUMNS = 62, 7, 4


def new_axes(ax: Axes | None) -> Axes:
    """The axes given, or else those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=SIZE, layout="constrained")[1]


def new_figure(size: tuple[float, float] = SIZE) -> Figure:
    """A figure that pyplot does not hold on to."""
    return Figure(figsize=size, layout="constrained")


def wrapped(text: str, width: int, lines: int = 3) -> str:
    """Text folded to a width in characters, and cut short after so many lines."""
    return "\n".join(textwrap.wrap(text, width, max_lines=lines, placeholder=" ..."))


def titled(subject: str, place: str) -> str:
    """A title, with the place in the sweep if there is one."""
    return f"{subject} at {place}" if place else subject


def is_wide(values: ArrayLike, ratio: float = WIDE_RATIO) -> bool:
    """Whether values call for a log scale."""
    numbers = np.asarray(values, float)
    numbers = numbers[np.isfinite(numbers)]
    return bool(numbers.size and numbers.min() > 0 and numbers.max() >= ratio * numbers.min())


def finish(ax: Axes, xlabel: str, ylabel: str, title: str = "", legend_columns: int = 0) -> Axes:
    """Give a figure its labels, ticks and legend. By default the legend has as many columns as fit."""
    ax.set(xlabel=wrapped(xlabel, 60), ylabel=wrapped(ylabel, 40))
    ax.set_title(wrapped(title, 62, 4), fontsize="medium", loc="left")
    ax.spines[["top", "right"]].set_visible(False)
    _format_ticks(ax.xaxis)
    _format_ticks(ax.yaxis)
    _add_legend(ax, legend_columns)
    for text in ax.findobj(Text):
        text.set_parse_math(False)
    return ax


def _format_ticks(axis: Axis) -> None:
    """Write numbers in short plain text. Ticks that have been given words keep them."""
    formatter = ticker.FuncFormatter(lambda value, _position: short(value))
    if axis.get_scale() == "log":
        low, high = sorted(axis.get_view_interval())
        if high < WIDE_RATIO * low:
            axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(formatter)
        axis.set_minor_formatter(ticker.NullFormatter())
    elif isinstance(axis.get_major_formatter(), ticker.ScalarFormatter):
        axis.set_major_formatter(formatter)


def _add_legend(ax: Axes, columns: int) -> None:
    """Put any legend below the axes, where it can hide no data, and clear of the tick labels at any size."""
    handles, labels = ax.get_legend_handles_labels()
    if not handles:
        return
    fitting = LEGEND_CHARACTERS // (max(map(len, labels)) + HANDLE_CHARACTERS)
    ax.legend(
        handles,
        [wrapped(label, 66, 2) for label in labels],
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -0.5, ax.figure.dpi_scale_trans),
        ncols=columns or int(np.clip(fitting, 1, MAX_LEGEND_COLUMNS)),
        frameon=False,
        fontsize="small",
    )
