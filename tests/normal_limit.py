"""A plain simulation of what every model becomes in a large sample. Nothing here comes from simlab.

The estimate is normal about the effect, and both are counted in standard errors at the full n.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import log_ndtr, ndtr

from tests.naive import mean_and_error

STUDIES = 20_000


class Studies(NamedTuple):
    effect: np.ndarray
    null: np.ndarray
    estimate: np.ndarray
    error: np.ndarray  # the standard error that the analyst assumes, at the look that ended the study


@dataclass(frozen=True)
class Design:
    prior_scale: float
    effect: float = 2.0
    null_effect: float = 0.0
    margin: float = 0.0
    alpha: float = 0.05
    frequentist: str = "p"
    bayesian: str | None = None
    alternative: str = "two-sided"
    risk_threshold: float = 0.0
    looks_halfway: bool = False
    best_of: int = 1
    has_sign: bool = True  # if not, the test sees only the square of the estimate
    rho: float = 0.0  # of AR(1) errors, which multiply the variance of a mean by (1 + rho) / (1 - rho)

    def measures(self):
        """Each measure's value and standard error, by name."""
        rng = np.random.default_rng(1)
        null = rng.random((self.best_of, STUDIES)) < 0.5
        tried = self._draw(rng, np.where(null, self.null_effect, self.effect), null)
        best = np.abs(tried.estimate / tried.error).argmax(axis=0), np.arange(STUDIES)
        seen = Studies(*(column[best] for column in tried))
        again = self._draw(rng, seen.effect, seen.null)

        rejects, upward = self._rejects(seen.estimate, seen.error), seen.estimate > 0
        repeats = self._rejects(again.estimate, again.error) & (
            (upward == (again.estimate > 0)) | (not self.has_sign)
        )
        conflicts = np.abs(seen.estimate) >= self._critical_z(2) * np.hypot(self.prior_scale, seen.error)
        if not self.has_sign:  # the lower tail is that of squares near 0
            tail = 2 * ndtr(-np.abs(seen.estimate) / np.hypot(self.prior_scale, seen.error))
            conflicts = np.minimum(tail, 1 - tail) <= self.alpha / 2
        found = {
            "type1_error": mean_and_error(rejects, seen.null),
            "power": mean_and_error(rejects, ~seen.null),
            "false_discovery_rate": mean_and_error(seen.null, rejects),
            "familywise_error": mean_and_error((null & self._rejects(*tried[2:])).any(axis=0)),
            "prior_conflict_rate": mean_and_error(conflicts),
            "replication_rate": mean_and_error(repeats, rejects),
            "wrong_sign_rate": mean_and_error(seen.estimate * seen.effect < 0, rejects),
            "false_ship_rate": mean_and_error(seen.effect <= 0, rejects & upward),
            "exaggeration": _exaggeration(self._reported(seen), rejects & (seen.effect != 0)),
        }
        if self.frequentist == "tost":
            inside = np.abs(seen.estimate) + self._critical_z(1) * seen.error < self.margin
            if not self.has_sign:
                inside = (
                    stats.foldnorm.cdf(np.abs(seen.estimate), self.margin / seen.error, scale=seen.error)
                    <= self.alpha
                )
            found["accept_h0"] = mean_and_error(inside, seen.null)
        if self.bayesian:
            bayes_rejects = self._bayes_rejects(seen)
            found["bayes_type1_error"] = mean_and_error(bayes_rejects, seen.null)
            found["bayes_power"] = mean_and_error(bayes_rejects, ~seen.null)
        return found

    def posterior_null(self, estimate):
        """At even prior odds."""
        under_h0, under_h1 = stats.norm.pdf(estimate, scale=[1, np.hypot(1, self.prior_scale)])
        return under_h0 / (under_h0 + under_h1)

    def _draw(self, rng, effect, null):
        spread = np.sqrt(2 * (1 + self.rho) / (1 - self.rho))
        first_half, second_half = effect + spread * rng.standard_normal((2, *effect.shape))
        stops = self.looks_halfway & self._rejects(first_half, np.sqrt(2))
        estimate = np.where(stops, first_half, (first_half + second_half) / 2)
        return Studies(effect, null, estimate, np.where(stops, np.sqrt(2), 1.0))

    def _reported(self, seen):
        """A squared estimate has its bias taken off."""
        if self.has_sign:
            return seen
        return seen._replace(estimate=np.sqrt(np.maximum(seen.estimate**2 - seen.error**2, 0)))

    def _critical_z(self, tails):
        return stats.norm.isf(self.alpha / tails)

    def _rejects(self, estimate, error):
        if self.frequentist == "always-valid":
            under_h1 = stats.norm.pdf(estimate, scale=np.hypot(self.prior_scale, error))
            return self.alpha * under_h1 >= stats.norm.pdf(estimate, scale=error)
        if self.alternative == "greater":
            return estimate >= self._critical_z(1) * error
        margin = 0 if self.frequentist == "p" else self.margin
        return np.abs(estimate) - margin >= self._critical_z(1 if self.frequentist == "tost" else 2) * error

    def _bayes_rejects(self, seen):
        shrinkage = self.prior_scale**2 / (self.prior_scale**2 + seen.error**2)
        centre, sd = shrinkage * np.abs(seen.estimate), np.sqrt(shrinkage) * seen.error
        if self.bayesian == "directional":
            return ndtr(-centre / sd) <= 0.1
        if self.bayesian == "risk":
            ratio = shrinkage * seen.estimate / sd
            return sd * (stats.norm.pdf(ratio) - ratio * ndtr(-ratio)) <= self.risk_threshold
        if self.bayesian == "rope":
            return centre - self._critical_z(2) * sd > self.margin
        after = _log_odds_outside(self.margin, centre, sd)
        return after - _log_odds_outside(self.margin, 0, self.prior_scale) >= np.log(3)


def _log_odds_outside(margin, centre, sd):
    low, high = (-margin - centre) / sd, (margin - centre) / sd
    return np.logaddexp(log_ndtr(low), log_ndtr(-high)) - np.log(ndtr(high) - ndtr(low))


def _exaggeration(seen, discovered):
    estimate, effect = np.abs(seen.estimate[discovered]), np.abs(seen.effect[discovered])
    ratio = estimate.mean() / effect.mean()
    return ratio, mean_and_error((estimate - ratio * effect) / effect.mean())[1]
