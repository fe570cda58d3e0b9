"""The analyst: a model, a side and a prior. It may be wrong about the world."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from simlab.distributions.base import LOG_NO_MASS, Distribution
from simlab.distributions.families import Point
from simlab.errors import InputError
from simlab.keys.declaration import PROBABILITY, Choices, Domain, Key
from simlab.keys.reader import Reader
from simlab.models.base import Model
from simlab.models.test import ALTERNATIVES
from simlab.numerics.arrays import Floats, Real, floats
from simlab.numerics.batch import Batch, no_nan
from simlab.parts import Capability

CORRECTIONS = ("none", "bonferroni", "sidak")

LAMBDA = Key("lambda", PROBABILITY, 0.5, "how often H0 is true; for data in hand, P(H0) before them")
ASSUMED_LAMBDA = Key(
    "assumed_lambda",
    PROBABILITY,
    help="the analyst's P(H0), for a rule on P(H0 given data) and for kept rows",
    default_text="`lambda`",
)
ALTERNATIVE = Key(
    "alternative", Choices(ALTERNATIVES), "two-sided", "the side of H1; one side also cuts the prior"
)
VALIDITY = Key(
    "validity",
    Domain(1e-12, 1, "above 0 and at most 1"),
    1.0,
    "the probability that the assumptions hold; the frequentist's p-values are divided by it",
)
ANALYST_KEYS = (ASSUMED_LAMBDA, ALTERNATIVE, VALIDITY)


@dataclass(frozen=True, kw_only=True)
class Analyst(Batch):
    """What the rules of both schools judge data with. Every method takes the model's statistic x.

    Attributes
    ----------
    model
        The test, at the size of the study or of the look.
    prior
        Of theta under H1, cut to the side of the alternative.
    whole_prior
        The same before that cut.
    alternative
        ``two-sided``, ``greater`` or ``less``.
    assumed_lambda
        The analyst's P(H0).
    validity, correction, tests
        The p-value is corrected for so many tests, and then divided by `validity`.
    has_prior
        If false, there is no Bayesian side, and H0 may stand in for both priors.
    """

    model: Model
    prior: Distribution
    whole_prior: Distribution
    alternative: str
    has_prior: bool = True
    assumed_lambda: Real = np.nan
    validity: Real = 1.0
    correction: str = CORRECTIONS[0]
    tests: Real = 1

    @property
    def tails(self) -> int:
        """How many tails the p-value has."""
        return 2 if self.alternative == "two-sided" else 1

    def at(self, n: Real) -> Analyst:
        """The same analyst at an interim look, with the prior for that size."""
        model = self.model.at(n)
        return self.replace(
            model=model,
            prior=model.resize_prior(self.prior),
            whole_prior=model.resize_prior(self.whole_prior),
        )

    def raw_p_value(self, x: Floats) -> Floats:
        """The model's p-value."""
        return no_nan(self.model.p_value(x, self.alternative), "a p-value")

    def p_value(self, x: Floats) -> Floats:
        """The p-value, corrected for selection and divided by `validity`."""
        return self.adjusted(self.raw_p_value(x))

    def adjusted(self, p: Floats) -> Floats:
        """Any p-value, corrected for selection and divided by `validity`."""
        if self.correction == "sidak":
            p = -np.expm1(self.tests * np.log1p(-p))
        return np.minimum(p * (self.tests if self.correction == "bonferroni" else 1) / self.validity, 1)

    def raw_level(self, level: Real) -> Real:
        """The p-value that `adjusted` turns into this level, which is below 1."""
        level = level * self.validity / (self.tests if self.correction == "bonferroni" else 1)
        return -np.expm1(np.log1p(-level) / self.tests) if self.correction == "sidak" else level

    def p_cuts(self, level: Real) -> tuple[Real, Real]:
        """(low, high) such that `p_value` <= level just where the score is < low or >= high."""
        return self.model.p_cuts(self.raw_level(level), self.alternative)

    def log_bf10(self, x: Floats) -> Floats:
        """The log of the Bayes factor for H1 over H0."""
        if not self.has_prior:  # H0 may stand in for the prior, and would give a Bayes factor of 1
            message = "a rule or a measure reads the Bayes factor: give a `prior`, and a `bayesian` rule"
            raise InputError(message, "bayesian")
        return no_nan(self.model.log_marginal(x, self.prior), "a Bayes factor")

    def always_valid_p(self, log_bf10: Floats) -> Floats:
        """min(1, 1 / BF10), adjusted. It is a p-value only where BF10 is a martingale under H0."""
        return self.adjusted(np.exp(-np.maximum(log_bf10, 0)))

    def posterior_null(self, log_bf10: Real) -> Floats:
        """P(H0 given data): its odds are the prior odds over BF10."""
        return floats(special.expit(special.logit(self.assumed_lambda) - np.clip(log_bf10, -1e299, 1e299)))

    def log_posterior_tail(self, x: Floats, theta: Real, below: bool, prior: Distribution) -> Floats:
        """log P(theta is below, or above, a value given x and H1), under one of the two priors."""
        under = self.model.log_marginal(x, prior, -np.inf, theta)
        over = self.model.log_marginal(x, prior, theta, np.inf)
        return -np.logaddexp(0, over - under if below else under - over)


def read_analyst(reader: Reader, model: Model, with_prior: bool) -> Analyst:
    """The side, the prior if one is wanted, and `validity`."""
    alternative = _read_alternative(reader, model)
    if not model.is_built_in():
        model.check_contract(reader)
    whole_prior: Distribution = Point(loc=model.null)
    prior = whole_prior
    if with_prior and model.can(Capability.PRIOR):
        whole_prior = model.read_prior(reader)
        prior = _cut_to_side(reader, model, whole_prior, alternative)
    return Analyst(
        model=model,
        prior=prior,
        whole_prior=whole_prior,
        alternative=alternative,
        has_prior=with_prior,
        validity=reader.number(VALIDITY),
    )


def _read_alternative(reader: Reader, model: Model) -> str:
    if not model.has_sides:
        reader.ignore(ALTERNATIVE, f"an effect that has a sign, which {model.theta_name} has not")
        return "two-sided"
    alternative = reader.word(ALTERNATIVE)
    model.check_alternative(reader, alternative)
    return alternative


def read_lambda_as_belief(reader: Reader) -> Real:
    """P(H0) where there is no world apart from the analyst's beliefs, so that either key gives it."""
    reader.refuse_both(LAMBDA, ASSUMED_LAMBDA)
    given, other = (ASSUMED_LAMBDA, LAMBDA) if reader.has(ASSUMED_LAMBDA) else (LAMBDA, ASSUMED_LAMBDA)
    belief = reader.number(given)
    reader.show(other, belief)
    return belief


def _cut_to_side(reader: Reader, model: Model, prior: Distribution, alternative: str) -> Distribution:
    if not prior.has_spread:
        message = "a `point` prior at the null value is H0 itself: move `loc`"
        reader.require(prior.loc != model.null, "prior.loc", message)
    if alternative == "two-sided":
        return prior
    side = (model.null, np.inf) if alternative == "greater" else (-np.inf, model.null)
    message = (
        f"the prior has no mass on the side of `alternative: {alternative}`: move it, or change the side"
    )
    reader.require(prior.log_mass(*side) > LOG_NO_MASS, ALTERNATIVE, message)
    return prior.truncate(*side)
