"""Models with one statistic that rises with theta. Five short methods give them every capability."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.families import Point
from simlab.keys.declaration import Domain, Key
from simlab.keys.reader import Reader
from simlab.models.base import Matching, Model
from simlab.models.observation import (
    FARTHEST,
    P_VALUE,
    STATISTIC,
    WINDOW,
    WINDOW_ERRORS,
    Observation,
    rounded_window,
)
from simlab.numerics.arrays import Floats, Index, Real
from simlab.numerics.batch import distinct_columns, fill_gaps, masked, pick
from simlab.numerics.roots import Axis, crossing, excess_over
from simlab.parts import Capability

LANDMARKS = (-12.0, -6.5, -3.0, 0.0, 3.0, 6.5, 12.0)  # in standard errors


@dataclass(frozen=True, kw_only=True)
class ScalarModel(Model, abstract=True):
    """A `Model` whose data are one sufficient statistic x, with a likelihood ratio that is totally positive.

    A subclass defines `name`, `theta_name`, `estimate`, `standard_error`, `log_likelihood_ratio`,
    `confidence` and `advance`. x is standard normal under H0, unless it overrides `null_tail` and
    `null_quantile`. `conjugate` and `draw` are optional shortcuts.
    """

    data_keys: ClassVar[tuple[Key, ...]] = (STATISTIC, P_VALUE)
    capabilities = frozenset(Capability) - {Capability.NOISE}

    # What a model defines

    @abstractmethod
    def standard_error(self, x: Floats) -> Real:
        """Roughly the sd of the estimate. It sets the scale of searches and integrals, and no result."""

    @abstractmethod
    def log_likelihood_ratio(self, x: Floats, theta: Real) -> Floats:
        """log f(x given theta) - log f(x given H0). This gives every Bayes factor."""

    @abstractmethod
    def confidence(self, x: Floats) -> Distribution:
        """The distribution of W for which P(X >= x given theta) = P(W <= theta).

        This gives the exact values, the intervals and the rules with a margin.
        """

    # Observed data

    def observe(self, reader: Reader, parent: str, alternative: str) -> Observation:
        """Every continuous model takes `statistic` or `p`."""
        statistic_key, p_key = STATISTIC.under(parent), P_VALUE.under(parent)
        if reader.has(statistic_key) or not reader.has(p_key):
            names = ", ".join(f"`{key.name}`" for key in self.data_keys if key not in (STATISTIC, P_VALUE))
            hint = f"give the data as {names + '; or ' if names else ''}`statistic`, or `p`"
            return Observation(statistic_key, reader.number(replace(statistic_key, hint=hint)), lambda x: x)
        p, is_two_sided = reader.number(p_key), alternative == "two-sided"
        if not is_two_sided:
            reader.require(p < 1, p_key, "a one-sided `p` must be below 1")
        tails, sign = 2 if is_two_sided else 1, -1 if alternative == "less" else 1
        return Observation(
            p_key, p, lambda p: sign * self.null_quantile(np.clip(p, 0, 1) / tails), is_two_sided
        )

    def matching_draws(self, reader: Reader, observation: Observation) -> Matching:
        """The window is in the units of what was typed. A window of 0 keeps just the observed count."""
        value, to_x, x = observation.value, observation.to_statistic, observation.x
        nudge = -1e-6 * (value + (value == 0) * self.standard_error(x))
        slope = np.abs((to_x(value + nudge) - x) / nudge)
        default = WINDOW_ERRORS * self.axis.scale / np.where(slope > 0, slope, 1.0)
        key = replace(WINDOW, domain=Domain(0, 1e50, "0 or more")) if self.step else WINDOW
        window = reader.number(key, rounded_window(default))
        low, high = np.sort(np.broadcast_arrays(to_x(value - window), to_x(value + window)), axis=0)
        edges = [np.ceil(low), np.floor(high) + 1] if self.step else [low, high]
        if observation.is_unsigned:
            edges = [-high, -low, low, high]
        return Matching(self, x, np.reshape(edges, (len(edges), -1)))

    # The frequentist side

    @property
    def axis(self) -> Axis:
        return Axis(0.0, 1.0, -FARTHEST, FARTHEST, 0.0)

    def typical_error(self) -> Real:
        return self.standard_error(self.axis.centre)

    def one_sided_p(self, x: Real, theta: Real, upward: bool) -> Real:
        """P(X >= x), or P(X <= x), at any theta. Confidence intervals invert this."""
        return self.tails(x if upward else x + self.step, Point(loc=theta))[upward]

    def interval(self, x: Real, alpha: Real) -> tuple[Real, Real]:
        """The two-sided 1 - alpha confidence interval of theta, by inverting the one-sided tests."""
        estimate, error, level, low, high = np.broadcast_arrays(
            self.estimate(x), self.standard_error(x), np.log(alpha / 2), *self.support
        )

        def end(sign: int) -> Real:
            def excess(i: Real, errors: Real) -> Real:
                theta = estimate[i] + sign * errors * error[i]
                return level[i] - np.log(self.take(i).one_sided_p(x[i], theta, sign < 0))

            room = np.minimum(sign * ((high if sign > 0 else low) - estimate) / error, 1e6)
            found = crossing(excess, np.full(x.size, 2.0), 0.5, -1.0, room, 0.0)
            return np.clip(estimate + sign * np.maximum(found, -1) * error, low, high)

        return end(-1), end(1)

    def margin_tails(self, x: Real, margin: Real) -> tuple[Real, Real]:
        """The chances under H0 that a study of this size has its estimate below, and above, the margin."""
        axis, null = self.axis, Point(loc=self.null)
        start = axis.centre + np.zeros(x.size)

        def first_past(end: Real, strict: bool) -> Real:
            def excess(i: Index, x: Real) -> Real:
                scale = pick(margin, i)  # so that ties are judged against the margin's own size
                return excess_over(self.take(i).estimate(x) / scale, pick(end, i) / scale, strict)

            return crossing(excess, start, axis.scale, axis.low, axis.high, axis.step)

        first_inside, first_above = (
            first_past(self.null - margin, False),
            first_past(self.null + margin, True),
        )
        return self.tails(first_inside, null)[0], self.tails(first_above, null)[1]

    def predictive_tail(self, x: Floats, prior: Distribution, upward: bool) -> Floats:
        return self.tails(x if upward else x + self.step, prior)[upward]

    def tails(self, x: Real, theta: Distribution) -> tuple[Real, Real]:
        """P(X < x) and P(X >= x) when theta is drawn from a distribution."""
        x = x + np.zeros(max(self.batch_size(), theta.batch_size()))
        upper = self.estimate(x) > theta.centre
        low, high = (self.axis.low, self.axis.high) if self.step else (-np.inf, np.inf)
        ended = (x <= low) | (x > high) | (x == np.inf)
        upper = np.where(ended, x > low, upper)

        def integrate(members: Index, gaps: Real) -> Real:
            """Once for each distinct x; where all is symmetric, once for x and -x."""
            is_even = pick(self.is_symmetric and theta.is_symmetric_about(self.null), members)
            (cells, at), places = distinct_columns(
                np.array([members, np.where(is_even, np.abs(x[gaps]), x[gaps])])
            )
            model, own = self.take(cells.astype(np.intp)), theta.take(cells.astype(np.intp))
            return model._integrated_tail(at, own, model.estimate(at) > own.centre)[places]

        tail = fill_gaps(np.where(ended, 0.0, self._known_tail(x, theta, upper)), integrate)
        return np.where(upper, 1 - tail, tail), np.where(upper, tail, 1 - tail)

    def _known_tail(self, x: Real, theta: Distribution, upper: Real) -> Real:
        """One side of `tails` where there is a shortcut, and NaN elsewhere."""
        return np.nan

    def _integrated_tail(self, x: Real, theta: Distribution, upper: Real) -> Real:
        pivot = self.confidence(x)
        if isinstance(theta, Point):
            return np.where(upper, *pivot.tails(theta.loc))

        def log_tail(i: Index, w: Real) -> Real:
            below, above = theta.take(i).tails(w)
            return np.log(np.where(pick(upper, i), above, below))

        return np.minimum(np.exp(pivot.log_expectation(log_tail, theta.landmarks())), 1)

    # The Bayesian side

    def landmarks(self, x: Real) -> Sequence[Real]:
        """Values of theta that frame the likelihood."""
        estimate, error = self.estimate(x), self.standard_error(x)
        return [estimate + k * error for k in LANDMARKS]

    def conjugate(self, x: Real, prior: Distribution) -> tuple[Real, Distribution] | None:
        """log BF10 and the posterior, both before truncation, if they have closed forms."""
        return None

    def log_marginal(self, x: Real, prior: Distribution, low: Real = -np.inf, high: Real = np.inf) -> Real:
        """log of the integral of the likelihood ratio times the prior over [low, high].

        Over the whole line this is log BF10.
        """
        low, high = np.maximum(low, prior.low), np.minimum(high, prior.high)
        known = self._known_marginal(x, prior, low, high)
        size = max(np.size(x), np.size(low), np.size(high), self.batch_size(), prior.batch_size())

        def integrate(index: Index, gaps: Real) -> Real:
            model, data = self.take(index), masked(x, gaps)
            return prior.take(index).log_expectation(
                lambda i, theta: model.take(i).log_likelihood_ratio(data[i], theta),
                model.landmarks(data),
                masked(low, gaps),
                masked(high, gaps),
            )

        return fill_gaps(known if np.shape(known) == (size,) else np.full(size, known), integrate)

    def _known_marginal(self, x: Real, prior: Distribution, low: Real, high: Real) -> Real:
        """`log_marginal` where there is a shortcut, and NaN elsewhere."""
        if (closed := self.conjugate(x, prior)) is None:
            return np.nan
        log_bf, posterior = closed
        return log_bf + (posterior.log_whole_mass(low, high) - prior.log_kept)
