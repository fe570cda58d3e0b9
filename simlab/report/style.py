"""How every figure looks, wherever the user's Matplotlib style has not chosen otherwise.

Text is never parsed as mathematics, so a user's words appear as typed.
"""

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeVar, cast

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

from simlab.formatting import short
from simlab.report.fonts import add_fallback_fonts, prepare_for_print

if TYPE_CHECKING:
    from matplotlib.typing import RcKeyType

Setting = TypeVar("Setting")

# Okabe and Ito's colours, which all common kinds of colour blindness tell apart; markers differ too.
OKABE_ITO = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777")
MARKERS = "os^Dv<>P"
HEAT = "viridis"
SIZE = (6.0, 4.4)
WIDE_RATIO = 30  # values that span this factor call for a log scale
LEGEND_CHARACTERS, HANDLE_CHARACTERS, MAX_LEGEND_COLUMNS = 62, 7, 4


def styled(name: str, own: Setting) -> Setting:
    """The user's value of a Matplotlib setting if they have changed it, and else simlab's own."""
    key = cast("RcKeyType", name)
    chosen: Setting = matplotlib.rcParams[key]
    return own if chosen == matplotlib.rcParamsDefault[key] else chosen


class Palette:
    """The colours of lines, in order: those of the user's style at the time of drawing, or else simlab's."""

    def __iter__(self) -> Iterator[str]:
        cycle = styled("axes.prop_cycle", cycler(color=OKABE_ITO))
        colours = cycle.by_key().get("color", ["black"])
        return (colours[number % len(colours)] for number in range(max(len(colours), len(OKABE_ITO))))

    def __getitem__(self, number: int) -> str:
        colours = list(self)
        return colours[number % len(colours)]


COLOURS = Palette()


def new_axes(ax: Axes | None) -> Axes:
    """The axes given, or else those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=styled("figure.figsize", SIZE), layout="constrained")[1]


def new_figure(size: tuple[float, float] | None = None) -> Figure:
    """A figure that pyplot does not hold on to."""
    figure = Figure(figsize=size or styled("figure.figsize", SIZE), layout="constrained")
    prepare_for_print(figure)
    return figure


def wrapped(text: str, width: int, lines: int = 3) -> str:
    """Text folded to a width in characters, and cut short after so many lines."""
    return "\n".join(textwrap.wrap(text, width, max_lines=lines, placeholder=" ..."))


def legend_label(text: str) -> str | None:
    """A user's words as the label of a line. Matplotlib leaves out one that starts with an underscore."""
    return f" {text}" if text.startswith("_") else text or None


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
    set_title(ax, title)
    for side in ("top", "right"):
        ax.spines[side].set_visible(styled(f"axes.spines.{side}", False))
    _format_ticks(ax.xaxis)
    _format_ticks(ax.yaxis)
    _add_legend(ax, legend_columns)
    for text in ax.findobj(Text):
        text.set_parse_math(False)
    add_fallback_fonts(ax)
    prepare_for_print(ax.figure.figure)
    return ax


def set_title(ax: Axes, title: str) -> None:
    """Give the axes a title, in the place of any that simlab gave them."""
    size = styled("axes.titlesize", "medium")
    ax.set_title(wrapped(title, 62, 4), fontsize=size, loc=styled("axes.titlelocation", "left"))


def add_grid(ax: Axes) -> None:
    """Draw a faint grid, unless the user's style draws its own."""
    if not matplotlib.rcParams["axes.grid"]:
        ax.grid(alpha=styled("grid.alpha", 0.25))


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
        fontsize=styled("legend.fontsize", "small"),
    )
