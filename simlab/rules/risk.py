"""The expected loss of acting on a result, as A/B testing tools use it (Stucchio 2015)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from simlab.distributions.base import LOG_NO_MASS, Distribution, LogFunction
from simlab.errors import InputError
from simlab.keys.declaration import POSITIVE, Key
from simlab.keys.reader import Reader
from simlab.numerics.arrays import Flags, Floats, Integers, Real
from simlab.numerics.batch import fill_gaps, pick
from simlab.numerics.quadrature import log_integral
from simlab.parts import Capability
from simlab.rules.analyst import ALTERNATIVE, Analyst
from simlab.rules.base import Condition, Rule

RISK_THRESHOLD = Key(
    "risk_threshold",
    POSITIVE,
    help="reject at an expected loss up to this, in the units of theta",
    kind="theta",
    hint="`risk` needs it: the largest expected loss to accept, in the units of theta",
)
FAR = 1e12  # in widths of the prior: a mean that still gathers mass out there is taken to be infinite
LOG_FAR_SHARE = np.log(1e-6)  # the share of the risk that may lie that far out
LOG_LOSSES = np.array([-50.0, -30.0, -16.0, -9.0, -5.0, -2.0, 1.0, 9.0])  # frame the integral over the loss


@dataclass(frozen=True, kw_only=True)
class TimesLoss(Distribution):
    """A prior times the distance from the null value. A model integrates its likelihood against it."""

    prior: Distribution
    null: Real

    def log_expectation(
        self, log_f: LogFunction, landmarks: Sequence[Real], low: Real = -np.inf, high: Real = np.inf
    ) -> Floats:
        def weighted(members: Integers, theta: Floats) -> Floats:
            return log_f(members, theta) + np.log(np.abs(theta - pick(self.null, members)))

        log_mean = self.prior.log_expectation(weighted, landmarks, low, high)
        self._refuse_if_infinite(weighted, log_mean, np.where(low < self.null, -1.0, 1.0))
        return log_mean

    def log_mass(self, low: Real, high: Real) -> Real:
        return self.log_expectation(lambda members, theta: np.zeros(theta.shape), [], low, high)

    def _refuse_if_infinite(self, weighted: LogFunction, log_mean: Floats, direction: Floats) -> None:
        """Where the likelihood stays flat far out, only the prior's tail can keep the mean finite."""
        far = self.prior.centre + direction * FAR * self.prior.scale + np.zeros(log_mean.size)
        tails = self.prior.tails(far)
        beyond = np.where(direction < 0, tails.below, tails.above)
        heavy = np.flatnonzero(beyond > 0)
        if not heavy.size:
            return
        log_left_out = weighted(heavy, far[heavy]) + np.log(beyond[heavy])
        if np.any(log_left_out > log_mean[heavy] + LOG_FAR_SHARE):
            raise InputError(
                "`risk` is infinite, or nearly so, for data that do not bound the loss (such as a group with "
                "no successes) under a prior with such heavy tails: give a `normal` prior",
                key="prior",
            )


@dataclass(frozen=True, kw_only=True)
class Risk(Rule):
    """Reject where the posterior mean of max(theta0 - theta, 0) is small; for ``less``, its mirror image.

    The whole prior is used, with no mass on H0: cut to one side, it would leave nothing to lose.
    """

    risk_threshold: Real

    name = "risk"
    school = "bayesian"
    keys = (RISK_THRESHOLD,)
    needs = frozenset({Capability.SIDES, Capability.PRIOR})
    wording = "rejects when the expected loss on the wrong side is <= {risk_threshold}"
    divides_prior = True

    @classmethod
    def read(cls, reader: Reader, analyst: Analyst) -> Self:
        if analyst.tails == 2:
            message = "the rule `risk` is one-sided: give `alternative: greater` or `alternative: less`"
            reader.fail(ALTERNATIVE if reader.has(ALTERNATIVE) else cls.school, message)
        return super().read(reader, analyst)

    @property
    def loses_below(self) -> bool:
        return self.analyst.alternative == "greater"

    @property
    def wrong_side(self) -> tuple[Real, Real]:
        """The values of theta at which acting loses."""
        null = self.analyst.model.null
        return (-np.inf, null) if self.loses_below else (null, np.inf)

    def applies(self) -> Flags:
        return np.asarray(self.analyst.whole_prior.log_mass(*self.wrong_side) > LOG_NO_MASS)

    def why_not(self) -> tuple[str, str]:
        return (
            "prior",
            "`risk` needs a prior with mass on both sides of the null value, or nothing can be lost",
        )

    def log_risk(self, x: Floats) -> Floats:
        """The log of the posterior mean of the loss."""
        return fill_gaps(
            self.analyst.model.quick_log_risk(x, self.analyst.whole_prior, self.loses_below),
            lambda members, _: self.take(members)._log_risk_by_quadrature(x[..., members]),
        )

    def _log_risk_by_quadrature(self, x: Floats) -> Floats:
        model, prior = self.analyst.model, self.analyst.whole_prior
        if not prior.can_be_rescaled:  # it is not stated as a density of theta, so it cannot be weighted
            return self._log_risk_from_tails(x)
        times_loss = TimesLoss(prior=prior, null=model.null)
        return model.log_marginal(x, times_loss, *self.wrong_side) - model.log_marginal(x, prior)

    def _log_risk_from_tails(self, x: Floats) -> Floats:
        """The mean of a loss is the integral over d > 0 of P(loss > d), which is taken in log d."""

        def integrand(members: Integers, log_loss: Floats) -> Floats:
            each = np.broadcast_to(members, log_loss.shape).ravel()
            analyst, loss = self.analyst.take(each), np.exp(log_loss.ravel())
            null = analyst.model.null
            beyond = (-np.inf, null - loss) if self.loses_below else (null + loss, np.inf)
            log_tail = analyst.model.log_marginal(x[..., each], analyst.whole_prior, *beyond)
            return log_loss + log_tail.reshape(log_loss.shape)

        breaks = np.repeat(LOG_LOSSES[:, None], x.shape[-1], axis=1)
        return log_integral(integrand, breaks) - self.analyst.model.log_marginal(x, self.analyst.whole_prior)

    def rejects(self) -> list[Condition[Self]]:
        level = -np.log(self.risk_threshold)
        return [
            Condition(lambda rule, x: -rule.log_risk(x), level, "rising" if self.loses_below else "falling")
        ]

    def further_results(self) -> dict[str, Callable[[Self, Floats], Floats]]:
        return {"risk": lambda rule, x: np.exp(rule.log_risk(x))}
