"""How every figure looks. Text is never parsed as mathematics, so a user's words appear as typed."""

import textwrap
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

# Okabe and Ito's colours, which all common kinds of colour blindness tell apart; markers differ too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777")
MARKERS = "os^Dv<>P"
HEAT = "viridis"
SIZE = (6.0, 4.4)
MEANINGS = {
    "type1_error": "P(frequentist rejects | H0)",
    "power": "P(frequentist rejects | H1)",
    "false_discovery_rate": "P(H0 | frequentist rejects)",
    "bayes_type1_error": "P(Bayesian rejects | H0)",
    "bayes_power": "P(Bayesian rejects | H1)",
    "bayes_false_discovery_rate": "P(H0 | Bayesian rejects)",
    "lindley_rate": "P(frequentist rejects, Bayesian accepts)",
    "reverse_rate": "P(only the Bayesian rejects)",
    "disagreement_rate": "P(the schools disagree)",
    "null_given_lindley": "P(H0 | Lindley disagreement)",
    "mean_n_h0": "mean n at the stop, under H0",
    "mean_n_h1": "mean n at the stop, under H1",
    "familywise_error": "P(any true null is rejected)",
    "sampled_posterior_null": "P(H0 | data)",
}


def new_axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=SIZE, layout="constrained")[1]


def new_figure(size: tuple[float, float] = SIZE) -> Figure:
    """One that pyplot does not hold on to."""
    return Figure(figsize=size, layout="constrained")


def short(value: Any, _position: Any = None) -> str:
    if isinstance(value, str):
        return value
    if value and not 1e-3 <= abs(value) < 1e5:
        mantissa, exponent = f"{value:.3e}".split("e")
        return f"{float(mantissa):g}e{int(exponent)}"
    return f"{value:.5g}"


def wrapped(text: str, width: int, lines: int = 3) -> str:
    return "\n".join(textwrap.wrap(text, width, max_lines=lines, placeholder=" ..."))


def is_wide(values: Any, ratio: float = 30) -> bool:
    """Whether values call for a log scale."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    return bool(values.size and values.min() > 0 and values.max() >= ratio * values.min())


def finish(ax: Axes, xlabel: str, ylabel: str, title: str = "", legend_columns: int = 0) -> Axes:
    ax.set(xlabel=wrapped(xlabel, 60), ylabel=wrapped(ylabel, 40))
    ax.set_title(wrapped(title, 62, 4), fontsize="medium", loc="left")
    ax.spines[["top", "right"]].set_visible(False)
    for axis in (ax.xaxis, ax.yaxis):
        if axis.get_scale() == "log":
            low, high = sorted(axis.get_view_interval())
            if high < 30 * low:
                axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter(ticker.FuncFormatter(short))
            axis.set_minor_formatter(ticker.NullFormatter())
        elif isinstance(axis.get_major_formatter(), ticker.ScalarFormatter):
            axis.set_major_formatter(ticker.FuncFormatter(short))
    handles, labels = ax.get_legend_handles_labels()
    if handles:
        from matplotlib.transforms import ScaledTranslation

        # Below the axes, where it can hide no data, and clear of the tick labels at any size.
        under = ax.transAxes + ScaledTranslation(0, -0.5, ax.figure.dpi_scale_trans)
        columns = legend_columns or int(np.clip(62 // (max(map(len, labels)) + 7), 1, 4))
        ax.legend(
            handles, [wrapped(label, 66, 2) for label in labels], loc="upper center", bbox_to_anchor=(0.5, 0),
            bbox_transform=under, ncols=columns, frameon=False, fontsize="small",
        )  # fmt: skip
    for text in ax.findobj(Text):
        text.set_parse_math(False)
    return ax
