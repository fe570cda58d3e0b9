"""Models with one statistic that rises with theta. Five short methods give them every capability."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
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
from simlab.numerics.arrays import Flags, Floats, Integers, Mask, Real, floats
from simlab.numerics.batch import distinct_columns, fill_gaps, masked, pick
from simlab.numerics.roots import Axis, crossing, excess_over
from simlab.parts import Capability

LANDMARKS = (-12.0, -6.5, -3.0, 0.0, 3.0, 6.5, 12.0)  # in standard errors
NUDGE = 1e-6  # the relative step of a numerical derivative
FARTHEST_END = 1e6  # of a confidence interval from the estimate, in standard errors
CONTRACT_TOLERANCE = 1e-6  # of the identities that `check_contract` tries


@dataclass(frozen=True, kw_only=True)
class ScalarModel(Model, abstract=True):
    """A `Model` whose data are one sufficient statistic x, with a likelihood ratio that is totally positive.

    A subclass defines `name`, `theta_name`, `estimate`, `standard_error`, `log_likelihood_ratio`,
    `confidence` and `advance`. x is standard normal under H0. For another law that is symmetric about
    0, override `null_tail` and `null_quantile`. For a skewed statistic, let x be its normal score: the
    standard normal quantile of its distribution function under H0. `conjugate` and `draw` are optional
    shortcuts.
    """

    data_keys: ClassVar[tuple[Key, ...]] = (STATISTIC, P_VALUE)
    capabilities = frozenset(Capability) - {Capability.MARTINGALE, Capability.NOISE}

    # What a model defines

    @abstractmethod
    def standard_error(self, x: Floats) -> Real:
        """Roughly the sd of the estimate. It sets the scale of searches and integrals, and no result."""

    @abstractmethod
    def log_likelihood_ratio(self, x: Floats, theta: Real) -> Floats:
        """log f(x given theta) - log f(x given H0). This gives every Bayes factor.

        Parameters
        ----------
        x
            The statistic of each member of the batch.
        theta
            A value of the parameter, or one for each member.
        """

    @abstractmethod
    def confidence(self, x: Floats) -> Distribution:
        """The distribution of W for which P(X >= x given theta) = P(W <= theta).

        This gives the exact values, the intervals and the rules with a margin.

        Parameters
        ----------
        x
            The statistic of each member of the batch.
        """

    def check_contract(self, reader: Reader) -> None:
        """Try the methods at two values of x. Each of these faults would give plausible numbers."""

        def require(holds: Flags, fault: str) -> None:
            reader.require(holds, "model", f"model `{self.name}`: {fault}")

        axis = self.axis
        middle = axis.centre + np.zeros(self.batch_size())
        low, high = (np.clip(middle + side * axis.scale, axis.low, axis.high) for side in (-1, 1))
        if self.step:
            low, high = np.floor(low), np.ceil(high)
        else:
            self._check_null_law(require, high)
        require(
            ~np.greater(self.estimate(low), self.estimate(high)),
            "`estimate` must rise with x: turn the sign of x",
        )
        require(
            np.abs(self.log_likelihood_ratio(high, self.null + np.zeros(high.size))) < CONTRACT_TOLERANCE,
            "`log_likelihood_ratio` must be 0 where theta is `null`, its value under H0: subtract the log "
            "likelihood there, and set `null` if it is not 0",
        )
        require(
            isinstance(self.confidence(high), Distribution),
            "`confidence` must give a simlab.Distribution, such as simlab.Normal or simlab.Gamma",
        )

    def _check_null_law(self, require: Callable[[Flags, str], None], x: Floats) -> None:
        """The p-value and its cut points take the lower tail to be the mirror image of the upper."""
        if type(self).p_value is not ScalarModel.p_value:
            return
        tail = self.null_tail(x)
        require(
            np.abs(tail + self.null_tail(-x) - 1) < CONTRACT_TOLERANCE,
            "x must be symmetric about 0 under H0, and `null_tail` says that it is not. Let x be the "
            "statistic's normal score, scipy.special.ndtri(its distribution function under H0), and "
            "remove `null_tail` and `null_quantile`",
        )
        require(
            np.abs(self.null_tail(self.null_quantile(tail)) - tail) < CONTRACT_TOLERANCE,
            "`null_quantile` must be the inverse of `null_tail`: override both or neither",
        )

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
        tails = 2 if is_two_sided else 1
        sign = -1 if alternative == "less" else 1

        def statistic_with(p: Real) -> Floats:
            return sign * self.null_quantile(np.clip(p, 0, 1) / tails)

        return Observation(p_key, p, statistic_with, is_unsigned=is_two_sided)

    def matching_draws(self, reader: Reader, observation: Observation) -> Matching:
        """The window is in the units of what was typed. A window of 0 keeps just the observed count."""
        value, to_x, x = observation.value, observation.to_statistic, observation.x
        nudge = -NUDGE * np.where(value == 0, self.standard_error(floats(x)), value)
        slope = np.abs((to_x(value + nudge) - x) / nudge)  # of x against what was typed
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
        return self.standard_error(floats(self.axis.centre))

    def one_sided_p(self, x: Floats, theta: Real, upward: bool) -> Floats:
        """P(X >= x), or P(X <= x), at any theta. Confidence intervals invert this."""
        return self._inclusive_tail(x, Point(loc=theta), upward)

    def interval(self, x: Floats, alpha: Real) -> tuple[Floats, Floats]:
        """The two-sided 1 - alpha confidence interval of theta, by inverting the one-sided tests."""
        return inverted_interval(self, x, alpha)

    def margin_tails(self, x: Floats, margin: Real) -> tuple[Floats, Floats]:
        """The chances under H0 that a study of this size has its estimate below, and above, the margin."""
        axis, null = self.axis, Point(loc=self.null)
        start = axis.centre + np.zeros(x.size)

        def first_past(end: Real, strict: bool) -> Floats:
            """The least x whose estimate is at least `end`; or above it, if `strict`."""

            def excess(i: Integers, x: Floats) -> Floats:
                scale = pick(margin, i)  # so that ties are judged against the margin's own size
                return excess_over(self.take(i).estimate(x) / scale, pick(end, i) / scale, strict)

            return crossing(excess, start, axis.scale, axis.low, axis.high, axis.step)

        first_inside = first_past(self.null - margin, strict=False)
        first_above = first_past(self.null + margin, strict=True)
        below, _ = self.tails(first_inside, null)
        _, above = self.tails(first_above, null)
        return below, above

    def predictive_tail(self, x: Floats, prior: Distribution, upward: bool) -> Floats:
        return self._inclusive_tail(x, prior, upward)

    def _inclusive_tail(self, x: Floats, theta: Distribution, upward: bool) -> Floats:
        """P(X >= x) if `upward`, or else P(X <= x)."""
        below, above = self.tails(x if upward else x + self.step, theta)
        return above if upward else below

    def tails(self, x: Floats, theta: Distribution) -> tuple[Floats, Floats]:
        """P(X < x) and P(X >= x) when theta is drawn from a distribution.

        The outer tail is computed, as it may be tiny, and the other is its complement.
        """
        x = x + np.zeros(max(self.batch_size(), theta.batch_size()))
        upper = self.estimate(x) > theta.centre
        low, high = (self.axis.low, self.axis.high) if self.step else (-np.inf, np.inf)
        is_off_axis = (x <= low) | (x > high) | (x == np.inf)
        upper = np.where(is_off_axis, x > low, upper)

        def integrate(members: Integers, gaps: Mask) -> Floats:
            """Once for each distinct x; where all is symmetric, once for x and -x."""
            is_even = pick(self.is_symmetric and theta.is_symmetric_about(self.null), members)
            folded = np.where(is_even, np.abs(x[gaps]), x[gaps])
            (distinct_members, distinct_x), places = distinct_columns(np.array([members, folded]))
            cells = distinct_members.astype(np.int64)
            model, own = self.take(cells), theta.take(cells)
            return model._integrated_tail(distinct_x, own, model.estimate(distinct_x) > own.centre)[places]

        tail = fill_gaps(np.where(is_off_axis, 0.0, self._known_tail(x, theta, upper)), integrate)
        return np.where(upper, 1 - tail, tail), np.where(upper, tail, 1 - tail)

    def _known_tail(self, x: Floats, theta: Distribution, upper: Mask) -> Real:
        """One side of `tails` where there is a shortcut, and NaN elsewhere."""
        return np.nan

    def _integrated_tail(self, x: Floats, theta: Distribution, upper: Mask) -> Floats:
        """P(X >= x) where `upper`, and P(X < x) elsewhere: the mean of a tail of theta over `confidence`."""
        pivot = self.confidence(x)
        if isinstance(theta, Point):
            below, above = pivot.tails(theta.loc)
            return np.where(upper, below, above)

        def log_tail(i: Integers, w: Floats) -> Floats:
            below, above = theta.take(i).tails(w)
            return np.log(np.where(pick(upper, i), above, below))

        return floats(np.minimum(np.exp(pivot.log_expectation(log_tail, theta.landmarks())), 1))

    # The Bayesian side

    def landmarks(self, x: Floats) -> Sequence[Real]:
        """Values of theta that frame the likelihood."""
        estimate, error = self.estimate(x), self.standard_error(x)
        return [estimate + k * error for k in LANDMARKS]

    def conjugate(self, x: Floats, prior: Distribution) -> tuple[Real, Distribution] | None:
        """log BF10 and the posterior, both before truncation, if they have closed forms.

        Parameters
        ----------
        x
            The statistic of each member of the batch.
        prior
            The distribution of theta under H1.
        """
        return None

    def log_marginal(
        self, x: Floats, prior: Distribution, low: Real = -np.inf, high: Real = np.inf
    ) -> Floats:
        """The log of the integral of the likelihood ratio times the prior over [low, high].

        Over the whole line this is log BF10.
        """
        low, high = np.maximum(low, prior.low), np.minimum(high, prior.high)
        known = self._known_marginal(x, prior, low, high)
        size = max(np.size(x), np.size(low), np.size(high), self.batch_size(), prior.batch_size())

        def integrate(index: Integers, gaps: Mask) -> Floats:
            model, data = self.take(index), masked(x, gaps)
            return prior.take(index).log_expectation(
                lambda i, theta: model.take(i).log_likelihood_ratio(data[i], theta),
                model.landmarks(data),
                masked(low, gaps),
                masked(high, gaps),
            )

        return fill_gaps(floats(known) if np.shape(known) == (size,) else np.full(size, known), integrate)

    def _known_marginal(self, x: Floats, prior: Distribution, low: Real, high: Real) -> Real:
        """`log_marginal` where there is a shortcut, and NaN elsewhere."""
        if (closed := self.conjugate(x, prior)) is None:
            return np.nan
        log_bf, posterior = closed
        return log_bf + (posterior.log_whole_mass(low, high) - prior.log_kept)


def inverted_interval(model: Model, x: Floats, alpha: Real) -> tuple[Floats, Floats]:
    """The values of theta at which each of a model's one-sided p-values is alpha / 2."""
    estimate, error, level, low, high = np.broadcast_arrays(
        model.estimate(x), model.standard_error(x), np.log(alpha / 2), *model.support
    )

    def end(sign: int) -> Floats:
        """The upper end (1) or the lower (-1), sought in standard errors outwards from the estimate."""

        def excess(i: Integers, errors: Floats) -> Floats:
            theta = estimate[i] + sign * errors * error[i]
            return floats(level[i] - np.log(model.take(i).one_sided_p(x[..., i], theta, upward=sign < 0)))

        limit = high if sign > 0 else low
        room = np.minimum(sign * (limit - estimate) / error, FARTHEST_END)
        errors = crossing(
            excess, start=np.full(estimate.size, 2.0), stride=0.5, low=-1.0, high=room, step=0.0
        )
        return floats(np.clip(estimate + sign * np.maximum(errors, -1) * error, low, high))

    return end(-1), end(1)
