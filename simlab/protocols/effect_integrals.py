"""Means over the true effect of the chance of an event, wherever that is known at a given theta."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.families import Point
from simlab.models.base import Model
from simlab.numerics.arrays import Floats, Integers, Mask, Real, floats
from simlab.numerics.batch import NumericalError
from simlab.parts import Capability

LANDMARKS = np.array([-8.0, 0.0, 8.0])  # around an edge, in standard errors
SATURATED = 60.0  # so many standard errors beyond every edge, no chance changes any more
MIN_TAIL_INDEX = 1.1  # a heavier tail has no mean, or keeps some of it beyond FARTHEST_EFFECT
FARTHEST_EFFECT = 1e100  # in the scale of its distribution


class Frame(NamedTuple):
    """Where a chance changes with theta: around the `landmarks` [landmark, cell], and within two limits."""

    landmarks: Floats
    low: Floats
    high: Floats


def frame_of(model: Model, edges: Floats) -> Frame:
    """The frame of a chance that x passes some edges [edge, cell]. H0 stands in for an infinite edge."""
    axis, edges = model.axis, edges if len(edges) else np.full((1, edges.shape[1]), np.inf)
    x = np.where(np.isfinite(edges), np.clip(edges, axis.low, axis.high), axis.centre)
    estimate = model.estimate(x)
    error = model.standard_error(x) if model.can(Capability.INTERVALS) else model.typical_error()
    landmarks = (estimate + LANDMARKS[:, None, None] * error).reshape(-1, edges.shape[1])
    low, high = estimate - SATURATED * error, estimate + SATURATED * error
    return Frame(landmarks, low.min(axis=0), high.max(axis=0))


@dataclass(frozen=True, kw_only=True)
class EffectIntegrals(ABC):
    """The part of `SizeLaw` (see `simlab.measures.base`) that needs the size of the effect."""

    theta: Distribution
    null: Real

    @abstractmethod
    def chance(self, event: Mask) -> Floats:
        """For each cell, the probability of an event."""

    @abstractmethod
    def chance_at(self, event: Mask, cells: Integers, theta: Point) -> Floats:
        """The same for some cells, which may repeat, each at its own theta."""

    @abstractmethod
    def frame(self, event: Mask) -> Frame:
        """Where that chance changes."""

    @abstractmethod
    def reaches_end(self, event: Mask, upper: bool) -> Mask:
        """For each cell, whether an event can hold however high x is, or however low."""

    def mean_effect_size(self, event: Mask, upper: bool) -> Floats:
        theta, sign = self.theta, 1 if upper else -1
        if not theta.has_spread:
            return np.maximum(sign * (theta.loc - self.null), 0) * self.chance(event)
        index = theta.tail_index(upper)
        far = [sign * FARTHEST_EFFECT * theta.scale] if np.any(np.isfinite(index)) else []
        limits = (self.null, np.inf) if upper else (-np.inf, self.null)
        mean = self._over_effects(event, lambda effect, chance: np.abs(effect) * chance, limits, far)
        return np.where(self.reaches_end(event, upper) & (index < MIN_TAIL_INDEX), np.nan, mean)

    def chance_twice(self, event: Mask) -> Floats:
        if not self.theta.has_spread:
            return self.chance(event) ** 2
        return self._over_effects(event, lambda effect, chance: chance**2, (-np.inf, np.inf), [])

    def _over_effects(
        self, event: Mask, f: Callable[[Floats, Floats], Floats], limits: tuple[Real, Real], far: list[Real]
    ) -> Floats:
        """The mean, between two limits on theta, of f(theta - theta0, the event's chance at that theta).

        It is NaN if the chances are too rough to be integrated, so that a simulation still has its result.
        """
        frame = self.frame(event)
        null = self.null + np.zeros(frame.low.size)

        def log_f(members: Integers, theta: Floats) -> Floats:
            cells, flat = np.broadcast_to(members, theta.shape).ravel(), theta.ravel()
            within = np.clip(flat, frame.low[cells], frame.high[cells])
            chance = self.chance_at(event, cells, Point(loc=within))
            return np.log(f(flat - null[cells], chance)).reshape(theta.shape)

        try:
            return floats(np.exp(self.theta.log_expectation(log_f, [null, *frame.landmarks, *far], *limits)))
        except NumericalError:
            return np.full(null.size, np.nan)
