"""Tallies of fixed-size studies from the mass between cut points, whether counted or exact."""

import numpy as np

from simlab.decisions.partition import LEVELS, Partition, classify
from simlab.distributions.base import Distribution
from simlab.distributions.families import Point
from simlab.measures import tallies as column
from simlab.models.base import Model
from simlab.numerics.batch import Real, no_nan
from simlab.protocols.design import Design


def verdict_edges(cuts: Partition) -> Real:
    return np.sort(np.concatenate([cuts.frequentist, cuts.bayesian], axis=1), axis=1)


def from_intervals(cuts: Partition, by_verdict: Real, by_bin: Real) -> Real:
    """Tallies from the masses [cell, truth, interval] of `verdict_edges` and of `p_bins`."""
    tallies = np.zeros((len(by_verdict), 2, column.STOPS))
    lower_ends = np.pad(verdict_edges(cuts), ((0, 0), (1, 0)), constant_values=-np.inf)
    pairs = 3 * classify(lower_ends, cuts.frequentist[:, None]) + classify(lower_ends, cuts.bayesian[:, None])
    cells = np.arange(len(tallies))
    for interval, pair in enumerate(pairs.T):
        tallies[cells, :, pair] += by_verdict[:, :, interval]
    if by_bin is not None:
        bins = tallies[..., column.P_BINS]
        bins[:] = by_bin[..., : LEVELS.size + 1]
        bins[..., :-1] += by_bin[..., : LEVELS.size : -1]
    tallies[..., column.STUDIES] = by_verdict.sum(axis=2)
    tallies[:, 0, column.ANY_NULL_REJECTED] = tallies[:, 0, :3].sum(axis=1)
    return tallies


def from_window(by_interval: Real) -> Real:
    tallies = np.zeros((len(by_interval), 2, column.STOPS))
    tallies[..., column.IN_WINDOW] = by_interval[..., 1::2].sum(axis=2)
    tallies[..., column.STUDIES] = by_interval.sum(axis=2)
    return tallies


def window_edges(design: Design, size: int) -> Real:
    assert design.observed
    window = design.observed.window
    return np.ascontiguousarray(np.broadcast_to(window.reshape(len(window), -1), (len(window), size)).T)


def _masses(model: Model, theta: Distribution, edges: Real) -> Real:
    """P(x in each interval), as a difference of whichever tails are the smaller."""
    below, above = model.tails(edges.T, theta)
    ends = np.zeros((1, len(edges))), np.ones((1, len(edges)))
    below, above = np.concatenate([ends[0], below, ends[1]]), np.concatenate([ends[1], above, ends[0]])
    masses = np.where(below[1:] <= 0.5, below[1:] - below[:-1], above[:-1] - above[1:])
    return no_nan(np.maximum(masses, 0).T, "an exact probability")


def exact_tallies(design: Design, cuts: Partition, size: int) -> Real:
    """The probabilities of a plain design's outcomes, laid out as its tallies are."""
    world = design.world

    def masses(edges: Real) -> Real:
        return np.stack([_masses(world.model, theta, edges) for theta in (world.null, world.effect)], axis=1)

    if design.observed:
        return from_window(masses(window_edges(design, size)))
    if cuts.p_bins is None:
        return from_intervals(cuts, masses(verdict_edges(cuts)), None)
    analyst = design.analyst
    sharp = isinstance(world.null, Point) and np.all(world.null.loc == world.model.null)
    if world.model.step or not sharp or np.any(analyst.validity < 1) or analyst.correction != "none":
        return from_intervals(cuts, masses(verdict_edges(cuts)), masses(cuts.p_bins))
    under_effect = _masses(world.model, world.effect, cuts.p_bins)
    uniform = np.broadcast_to(np.pad(np.diff(column.P_EDGES), (0, LEVELS.size)), under_effect.shape)
    return from_intervals(cuts, masses(verdict_edges(cuts)), np.stack([uniform, under_effect], axis=1))
