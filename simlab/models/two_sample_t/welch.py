"""Welch's (1947) test. x holds his t, and the log odds that set its degrees of freedom."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from simlab.distributions.base import Distribution
from simlab.distributions.noise import Noise
from simlab.keys.reader import Reader
from simlab.models.arms import TwoMeans
from simlab.models.generator import Draws
from simlab.models.observation import MEAN, P_VALUE, STATISTIC, DataUnits, Observation
from simlab.models.scalar import inverted_interval
from simlab.models.test import NUDGE, JudgeDirectly, SearchCuts, VerdictLookup
from simlab.models.two_sample_t import tails
from simlab.models.two_sample_t.behrens_fisher import BehrensFisher, unit_noncentrality
from simlab.models.two_sample_t.groups import MEAN2, TwoGroups
from simlab.models.two_sample_t.summaries import LOG_ODDS, Spreads, T, satterthwaite_df, t_p_value
from simlab.numerics.arrays import Flags, Floats, Real, Whole, floats
from simlab.numerics.batch import fill_gaps
from simlab.parts import Capability

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

MARTINGALE_FROM = 10  # measured: see "The always-valid test" in docs/methods.md


@dataclass(frozen=True, kw_only=True)
class Welch(TwoGroups):
    """Neither school takes the variances to be equal. The score is the normal value with t's p-value."""

    capabilities = frozenset(Capability) - {
        Capability.EXACT_LAW,
        Capability.PREDICTIONS,
        Capability.REJECTION_SAMPLING,
    }
    martingale_sizes = f"at least {MARTINGALE_FROM} observations in each group"
    is_symmetric = True
    statistic_rows = 2
    nanoseconds = 50.0
    max_looks = 2_000

    def in_words(self) -> str:
        return f"{super().in_words()} with `test: welch`"

    def has_martingale_sizes(self) -> Flags:
        is_large: Flags = np.minimum(self.n, self.n2) >= MARTINGALE_FROM
        return is_large

    def describe_data(self, x: Floats) -> list[tuple[str, str]]:
        return [("test", f"Welch's, on {self.df(x).item():.4g} degrees of freedom; the variances may differ")]

    def observe(self, reader: Reader, parent: str, alternative: str) -> Observation:
        for key in (STATISTIC.under(parent), P_VALUE.under(parent)):
            if reader.has(key):
                message = "its degrees of freedom need both sds: give `mean`, `sd`, `mean2` and `sd2`"
                reader.fail(key, f"`{key.name}` does not combine with `test: welch`, as {message}")
        mean, mean2 = reader.number(MEAN.under(parent)), reader.number(MEAN2.under(parent))
        difference, spreads = mean - mean2, self.read_spreads(reader, parent)
        sd = np.sqrt((spreads.variance + spreads.variance2) / 2)
        units = DataUnits(difference, spreads.welch_error, sd, spreads.welch_df)
        rows = (difference - self.null_mean) / spreads.welch_error, spreads.log_odds
        x = np.array([np.broadcast_to(row, reader.settings.size) for row in rows])
        errors = np.sqrt(spreads.variance2 / self.n2), np.sqrt(spreads.variance / self.n)
        return Observation(
            MEAN.under(parent),
            x,
            lambda x: x,
            data_units=units,
            arms=TwoMeans(mean2, mean, *errors, units.df),
            further_results=self.comparison_of_tests(units, spreads, alternative),
        )

    # The frequentist side

    def df(self, x: Floats) -> Floats:
        """Welch's degrees of freedom."""
        return satterthwaite_df(1 / (1 + np.exp(-x[LOG_ODDS])), self.n, self.n2)

    def precision(self, x: Floats) -> Floats:
        """The noncentrality that one unit of theta brings, at the observed ratio of the variances."""
        return unit_noncentrality(x[LOG_ODDS], self.n, self.n2)

    def _variance_share(self, x: Floats) -> Floats:
        """The first group's share of the sum of the variances."""
        return floats(special.expit(x[LOG_ODDS] + np.log(self.n / self.n2)))

    def _sd_df(self, x: Floats) -> Floats:
        """The degrees of freedom of the sd by which d is divided."""
        return satterthwaite_df(self._variance_share(x), self.n, self.n2)

    def statistic(self, x: Floats) -> Floats:
        return floats(x[T])

    def estimate(self, x: Floats) -> Floats:
        return floats(x[T] / self.precision(x))

    def standard_error(self, x: Floats) -> Floats:
        return floats(np.sqrt(1 + x[T] ** 2 / (2 * self._sd_df(x))) / self.precision(x))

    def typical_error(self) -> Real:
        return np.sqrt(1 / self.n + 1 / self.n2)

    def p_value(self, x: Floats, alternative: str) -> Floats:
        return t_p_value(x[T], self.df(x), alternative)

    def score(self, x: Floats) -> Floats:
        return tails.normal_score(x[T], self.df(x))

    def score_at(self, look: Whole, x: Floats) -> Floats:
        """By a polynomial where that holds, as the tail of t costs many times as much as a replicate."""
        from simlab.models.two_sample_t import kernels  # it loads Numba

        t, df, score = np.ascontiguousarray(x[T]), self.take(look).df(x), np.empty(x.shape[1])
        kernels.fill_normal_scores(t, df, np.log1p(t * t / df), tails.normal_score_polynomial(), score)
        return fill_gaps(score, lambda places, _: tails.normal_score(t[places], df[places]))

    def one_sided_p(self, x: Floats, theta: Real, upward: bool) -> Floats:
        """The test of difference - theta sd, by a noncentral t. At theta = 0 it is Welch's test.

        The sd's error is split into a part that follows the standard error's, and a rest taken as normal.
        """
        t, shift, df = np.broadcast_arrays(x[T], theta * self.precision(x), self.df(x))
        share, sd_share = special.expit(x[LOG_ODDS]), self._variance_share(x)
        slope = df * (share * sd_share / (self.n - 1) + (1 - share) * (1 - sd_share) / (self.n2 - 1))
        rest = np.maximum(1 / self._sd_df(x) - slope**2 / df, 0) / 2
        # Held between 0 and t, the rest's weight keeps the p-value monotone in theta.
        weight = np.clip(shift, np.minimum(t, 0), np.maximum(t, 0))
        unit = (1 if upward else -1) / np.sqrt(1 + weight**2 * rest)
        return tails.noncentral_upper_tail((t - (1 - slope) * shift) * unit, df, slope * shift * unit)

    def interval(self, x: Floats, alpha: Real) -> tuple[Floats, Floats]:
        return inverted_interval(self, x, alpha)

    def margin_tails(self, x: Floats, margin: Real) -> tuple[Floats, Floats]:
        """With the variances in their observed ratio."""
        tail = t_p_value(margin * self.precision(x), self._sd_df(x), "greater")
        return tail, tail

    # The Bayesian side

    def log_marginal(
        self, x: Floats, prior: Distribution, low: Real = -np.inf, high: Real = np.inf
    ) -> Floats:
        size = max(x.shape[-1], np.size(low), np.size(high), self.batch_size(), prior.batch_size())
        return BehrensFisher.of(x[T], x[LOG_ODDS], self.n, self.n2, size).log_marginal(prior, low, high)

    def nudged_up(self, x: Floats) -> Floats:
        return np.array([x[T] + NUDGE, x[LOG_ODDS]])

    def verdict_table(self, looks: int, search: SearchCuts, judge: JudgeDirectly) -> VerdictLookup:
        from simlab.models.two_sample_t.verdict_table import VerdictTable  # it loads Numba

        return VerdictTable(looks, search, judge)

    # Draws

    def start(self, stream: Stream, theta: Distribution, noise: Noise | None) -> Floats:
        return self.start_groups(stream, theta, noise)

    def advance(self, stream: Stream, state: Floats, steps: Floats, noise: Noise | None) -> Floats:
        difference, spreads = self.advance_groups(stream, state, steps, noise)
        return np.array([difference / spreads.welch_error, spreads.log_odds])

    def draw(self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool) -> Draws:
        """With normal errors, the difference of the means is one normal, and each variance a gamma."""
        if noise:
            return super().draw(stream, theta, noise, with_theta)
        drawn, data = theta.draw(stream), stream.fork("data")
        n, n2 = float(self.n), float(self.n2)
        sd, sd2 = self._true_sds(drawn, noise)
        difference = data.normal(0.0, float(np.sqrt(sd**2 / n + sd2**2 / n2)))
        difference += drawn
        variance, variance2 = data.one_gamma((n - 1) / 2), data.one_gamma((n2 - 1) / 2)
        variance *= 2 * sd**2 / (n - 1)
        variance2 *= 2 * sd2**2 / (n2 - 1)
        spreads = Spreads(n, n2, variance, variance2)
        difference /= spreads.welch_error
        return Draws(np.array([difference, spreads.log_odds]), drawn)
