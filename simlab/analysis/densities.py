"""The prior and the posterior of theta under H1, for one set of data."""

from typing import NamedTuple

import numpy as np

from simlab.numerics.arrays import Floats
from simlab.rules.analyst import Analyst

POINTS = 201  # in each stretch of theta
REACH = 8  # of the search for the posterior, in standard errors and in widths of the prior
TAIL = 1e-4  # of the posterior, which may lie beyond each end of its own stretch
PRIOR_WIDTHS = 3  # shown on each side of the prior's centre
MAX_ZOOM_OUT = 3  # on each side, in spans of the posterior and the null; a wider prior is cut off


class Densities(NamedTuple):
    """Each density is the exact mass of a narrow bin over its width, and `theta` is the bin's middle."""

    theta: Floats
    prior: Floats
    posterior: Floats
    null: float
    theta_name: str


def prior_and_posterior(analyst: Analyst, x: Floats) -> Densities:
    """Both densities, over a range that holds the posterior, the null value and the nearby prior.

    The posterior mass of a bin is its part of the integral that gives BF10, over the whole integral.
    """
    model, prior = analyst.model, analyst.prior
    null, estimate, error, centre, width = (
        float(np.squeeze(value))
        for value in (model.null, model.estimate(x), model.standard_error(x), prior.centre, prior.width)
    )
    # An end of the model's support is NaN where it depends on a control rate that was not given.
    lowest = float(np.squeeze(np.fmax(prior.support[0], model.support[0])))
    highest = float(np.squeeze(np.fmin(prior.support[1], model.support[1])))

    def edges_of(*stretches: tuple[float, float]) -> Floats:
        edges = np.unique(np.clip([np.linspace(*ends, POINTS) for ends in stretches], lowest, highest))
        distinct: Floats = edges[np.diff(edges, prepend=-np.inf) > 1e-6 * min(error, width)]
        return distinct

    def posterior_masses(edges: Floats) -> Floats:
        each_bin = x + np.zeros(edges.size - 1)
        return np.exp(model.log_marginal(each_bin, prior, edges[:-1], edges[1:]) - analyst.log_bf10(x))

    if not np.isfinite(estimate):  # as with no events in one group
        estimate = centre
    nearest = float(np.clip(estimate, lowest, highest))
    search = edges_of(
        (nearest - REACH * error, nearest + REACH * error),
        (centre - REACH * width, centre + REACH * width),
        (centre, nearest),
    )
    below = np.cumsum(posterior_masses(search))
    first, last = np.searchsorted(below, np.array([TAIL, 1 - TAIL]) * below[-1])
    own = search[first], search[last + 1]
    low, high = min(own[0], null), max(own[1], null)
    margin = MAX_ZOOM_OUT * (high - low)
    shown = (
        float(np.clip(centre - PRIOR_WIDTHS * width, low - margin, low)),
        float(np.clip(centre + PRIOR_WIDTHS * width, high, high + margin)),
    )
    edges = edges_of(own, shown)
    steps, prior_masses = np.diff(edges), np.exp(prior.log_mass(edges[:-1], edges[1:]))
    middles = edges[:-1] + steps / 2
    return Densities(middles, prior_masses / steps, posterior_masses(edges) / steps, null, model.theta_name)
