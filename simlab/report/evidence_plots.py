"""How the prior bears on one set of data. Each figure takes and returns Matplotlib axes."""

from typing import Protocol

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simlab.errors import InputError
from simlab.formatting import from_log
from simlab.numerics.arrays import Floats
from simlab.report.cell_plots import OneAnalysis, evidence
from simlab.report.style import COLOURS, add_grid, finish, new_axes, new_figure

PANEL_SIZE = (5.0, 4.4)
LOG_10 = np.log(10)
MAX_DECADES_WITH_THREES = 4


class OnePrior(OneAnalysis, Protocol):
    """What these plots need of `simlab.evidence`."""

    def densities(self) -> tuple[Floats, Floats, Floats, float, str] | None:
        """Values of theta, the prior and the posterior there, the null value, and theta's name."""

    def bayes_factor_curve(self) -> tuple[Floats, Floats, str, tuple[float, float]] | None:
        """Widths of the prior, log BF10 at each, the width's name, and the analysis's own pair."""


def prior_and_posterior(found: OnePrior, *, ax: Axes | None = None) -> Axes:
    """The density of the effect under H1, before and after the data.

    Parameters
    ----------
    found
        What `simlab.evidence` returned for one set of data.
    ax
        The axes to draw on; by default, new ones.
    """
    if (densities := found.densities()) is None:
        raise InputError("this plot needs a `prior` that is a density of the effect, with a width")
    theta, prior, posterior, null, theta_name = densities
    ax = new_axes(ax)
    ax.plot(theta, prior, "--", color=COLOURS[1], label="prior (before)")
    ax.plot(theta, posterior, "-", color=COLOURS[0], label="posterior (after)")
    ax.fill_between(theta, posterior, color=COLOURS[0], alpha=0.15, linewidth=0)
    ax.axvline(null, color="grey", linestyle=":", label="H0")
    ax.set_ylim(bottom=0)
    ax.locator_params(axis="x", nbins=6)
    return finish(ax, theta_name, "density", "The effect if H1 is true, before and after the data")


def bayes_factor_across_scales(found: OnePrior, *, ax: Axes | None = None) -> Axes:
    """The Bayes factor of the same data under narrower and wider priors.

    Parameters
    ----------
    found, ax
        As for `prior_and_posterior`.
    """
    if (curve := found.bayes_factor_curve()) is None:
        raise InputError("this plot needs a `prior` with a width that can be changed")
    widths, log_bf10, width_name, (own_width, own_log_bf10) = curve
    ax = new_axes(ax)
    # The axis holds log10 of BF10, which may itself be beyond the range of a double.
    ax.plot(widths, log_bf10 / LOG_10, color=COLOURS[0])
    own = f"this analysis: BF10 = {from_log(own_log_bf10)}"
    ax.plot(own_width, own_log_bf10 / LOG_10, "o", color=COLOURS[1], label=own)
    ax.axhline(0, color="grey", linestyle=":", label="above: H1 is favoured")
    ax.set_xscale("log")
    _name_powers_of_ten(ax)
    add_grid(ax)
    return finish(ax, f"prior {width_name}", "BF10, for H1 over H0", "The Bayes factor under other priors")


def evidence_figure(found: OnePrior) -> Figure:
    """Side by side, each plot of one set of data that its prior allows."""
    plots = [prior_and_posterior] if found.densities() else []
    plots += [bayes_factor_across_scales, evidence] if found.bayes_factor_curve() else [evidence]
    figure = new_figure((PANEL_SIZE[0] * len(plots), PANEL_SIZE[1]))
    for draw, ax in zip(plots, figure.subplots(1, len(plots), squeeze=False).flat, strict=True):
        draw(found, ax=ax)
    return figure


def _name_powers_of_ten(ax: Axes) -> None:
    """Label a y axis of logs to base 10 with the numbers themselves."""
    low, high = ax.get_ylim()
    low, high = min(low, -0.55), max(high, 0.55)  # from 1/3 to 3 at least
    ax.set_ylim(low, high)
    if high - low <= MAX_DECADES_WITH_THREES:
        decades = np.arange(np.floor(low), high)
        ax.yaxis.set_major_locator(ticker.FixedLocator(sorted([*decades, *(decades + np.log10(3))])))
    else:
        ax.yaxis.set_major_locator(ticker.MaxNLocator(7, integer=True))
    ax.yaxis.set_major_formatter(lambda power, _position: _power_of_ten(power))


def _power_of_ten(power: float) -> str:
    return f"{10**power:g}" if abs(power) <= MAX_DECADES_WITH_THREES else f"1e{power:.0f}"
