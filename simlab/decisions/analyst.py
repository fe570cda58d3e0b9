"""The analyst: a model, a prior and the thresholds of both schools. It may be wrong about the world."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from simlab.distributions.base import Distribution
from simlab.distributions.families import Point
from simlab.models.base import Model
from simlab.models.plugin import PluginModel
from simlab.numerics.batch import Batch, Real, no_nan
from simlab.settings import FRACTION, POSITIVE, PROBABILITY, Domain, Settings

ALTERNATIVES = ("two-sided", "greater", "less")
FREQUENTIST_RULES = ("p", "overlap", "tost")
BAYESIAN_RULES = ("posterior", "bayes-factor", "interval", "rope", "directional")
RULE_KEYS = (
    *("frequentist", "bayesian", "alpha", "margin"),
    *("posterior_threshold", "bf_threshold", "bf01_threshold"),
)
MARGIN_RULES = ("overlap", "tost", "interval", "rope")
SPREAD_RULES = ("interval", "rope", "directional")  # they divide the prior into regions
CORRECTIONS = ("none", "bonferroni", "sidak")
BAYES_FACTOR = Domain(1, 1e300, "at least 1 (for BF10 <= 1/3, write `bf01_threshold: 3`)")


@dataclass(frozen=True, kw_only=True)
class Analyst(Batch):
    model: Model
    prior: Distribution  # cut to the side of the alternative
    whole_prior: Distribution
    alternative: str
    frequentist: str = "none"
    bayesian: str = "none"
    assumed_lambda: Real = np.nan
    alpha: Real = np.nan  # of the frequentist's rule
    credible_alpha: Real = np.nan  # of `rope`; the two differ when a boundary moves one of them
    validity: Real = 1.0
    correction: str = "none"
    tests: int = 1  # what the correction allows for
    posterior_threshold: Real = np.nan
    bf_threshold: Real = np.nan
    bf01_threshold: Real = np.nan
    margin: Real = np.nan

    def raw_p_value(self, x: Real) -> Real:
        return no_nan(self.model.p_value(x, self.alternative), "a p-value")

    def adjusted(self, p: Real) -> Real:
        """A p-value corrected for selection, and then divided by `validity`."""
        if self.correction == "sidak":
            p = -np.expm1(self.tests * np.log1p(-p))
        return np.minimum(p * (self.tests if self.correction == "bonferroni" else 1) / self.validity, 1)

    def raw_level(self, level: Real) -> Real:
        """The p-value that `adjusted` turns into this level, which is below 1."""
        level = level * self.validity / (self.tests if self.correction == "bonferroni" else 1)
        return -np.expm1(np.log1p(-level) / self.tests) if self.correction == "sidak" else level

    def p_value(self, x: Real) -> Real:
        return self.adjusted(self.raw_p_value(x))

    def p_cuts(self, level: Real) -> tuple[Real, Real]:
        """The cut points of `p_value` <= level, for a level below 1."""
        return self.model.p_cuts(self.raw_level(level), self.alternative)

    def log_bf10(self, x: Real) -> Real:
        return no_nan(self.model.log_marginal(x, self.prior), "a Bayes factor")

    def posterior_null(self, log_bf10: Real) -> Real:
        return special.expit(special.logit(self.assumed_lambda) - np.clip(log_bf10, -1e299, 1e299))

    @property
    def limits(self) -> tuple[Real, Real]:
        """The ends of the margin."""
        return self.model.null - self.margin, self.model.null + self.margin

    def log_bf10_interval(self, x: Real) -> Real:
        """theta outside the margin against inside it: posterior over prior odds (Morey and Rouder 2011)."""
        low, high = self.limits
        regions = (-np.inf, low), (low, high), (high, np.inf)
        left, inside, right = (self.model.log_marginal(x, self.prior, *region) for region in regions)
        before = [self.prior.log_mass(*region) for region in regions]
        return np.logaddexp(left, right) - inside - (np.logaddexp(before[0], before[2]) - before[1])

    def log_posterior_tail(self, x: Real, theta: Real, below: bool, prior: Distribution) -> Real:
        """log P(theta is below, or above, a value given x and H1)."""
        under = self.model.log_marginal(x, prior, -np.inf, theta)
        over = self.model.log_marginal(x, prior, theta, np.inf)
        return -np.logaddexp(0, over - under if below else under - over)

    def conflict_p_value(self, x: Real) -> Real:
        return self.model.conflict_p_value(x, self.prior)


def read_beliefs(settings: Settings, model: Model, with_prior: bool = True) -> Analyst:
    """An analyst with a side and a prior, but no rules yet. Without a prior, H0 stands in for it."""
    alternative = settings.choice("alternative", ALTERNATIVES, "two-sided")
    if isinstance(model, PluginModel) and alternative != "two-sided" and not model.reads_alternative:
        settings.fail(
            "alternative", f"the analysis of `{model.label}` takes no `alternative`: add that argument"
        )
    whole_prior = model.read_prior(settings) if with_prior else Point(loc=model.null)
    return Analyst(
        model=model,
        prior=_take_sides(settings, model, whole_prior, alternative) if with_prior else whole_prior,
        whole_prior=whole_prior,
        alternative=alternative,
        validity=settings.number("validity", Domain(1e-12, 1, "above 0 and at most 1"), 1.0),
    )


def read_bayesian_rule(settings: Settings, model: Model) -> str:
    """The default is `none` where the model has no default prior and none is given."""
    has_prior = settings.has("prior") or isinstance(model, PluginModel) or model.prior_defaults().family
    return settings.choice("bayesian", (*BAYESIAN_RULES, "none"), "posterior" if has_prior else "none")


def read_rules(settings: Settings, analyst: Analyst, bayesian: str, every_rule: bool = False) -> Analyst:
    """The analyst with both schools' rules. `every_rule` reads the thresholds of those not chosen too."""
    model = analyst.model
    frequentist = settings.choice("frequentist", FREQUENTIST_RULES, "p")
    alpha = _read_alpha(settings, analyst.alternative)
    analyst = analyst.replace(frequentist=frequentist, bayesian=bayesian, alpha=alpha, credible_alpha=alpha)
    for school, rule in (("frequentist", frequentist), ("bayesian", bayesian)):
        if isinstance(model, PluginModel) and rule in (*MARGIN_RULES, *SPREAD_RULES):
            settings.fail(
                school, f"the rule `{rule}` does not combine with a plugin model, which gives only p and BF10"
            )
    if bayesian in SPREAD_RULES and isinstance(analyst.whole_prior, Point):
        settings.fail(
            "bayesian", f"the rule `{bayesian}` does not combine with a `point` prior: give one with a spread"
        )
    every_bayesian_rule = every_rule and bayesian != "none"
    if bayesian == "directional":
        threshold = settings.number(
            "posterior_threshold", FRACTION, why="`directional` needs it, such as 0.05"
        )
        analyst = analyst.replace(posterior_threshold=threshold)
    elif bayesian == "posterior" or every_bayesian_rule:
        analyst = analyst.replace(posterior_threshold=settings.number("posterior_threshold", FRACTION, 0.5))
    if bayesian in ("bayes-factor", "interval") or every_bayesian_rule:
        threshold = settings.number("bf_threshold", BAYES_FACTOR, 3.0)
        for_null = settings.number("bf01_threshold", BAYES_FACTOR, threshold)
        analyst = analyst.replace(bf_threshold=threshold, bf01_threshold=for_null)
    if frequentist in MARGIN_RULES or bayesian in MARGIN_RULES or (every_rule and settings.has("margin")):
        analyst = analyst.replace(margin=_read_margin(settings, model))
        if (bayesian in MARGIN_RULES or every_bayesian_rule) and model.one_dimensional:
            errors = analyst.margin / model.standard_error(model.axis.centre)
            message = (
                "`margin` is over 1e7 standard errors, where rounding hides the posterior: check its units"
            )
            settings.require(errors <= 1e7, "margin", message)
    if bayesian == "interval":
        straddles = straddles_margin(analyst)
        settings.require(
            np.any(straddles) if every_rule else straddles,  # among many sets of data, one fails alone
            "margin",
            "`interval` needs prior mass both inside and outside the margin",
        )
    return analyst


def read_lambda_as_belief(settings: Settings) -> Real:
    """P(H0) where there is no world apart from the analyst's beliefs, so that either key gives it."""
    settings.refuse_both("lambda", "assumed_lambda")
    key = "assumed_lambda" if settings.has("assumed_lambda") else "lambda"
    belief = settings.number(key, PROBABILITY, 0.5)
    settings.used["lambda"] = settings.used["assumed_lambda"] = belief
    return belief


def straddles_margin(analyst: Analyst) -> Real:
    (first, last), (low, high) = analyst.prior.support, analyst.limits
    return (first < high) & (last > low) & ((first < low) | (last > high))


def _take_sides(settings: Settings, model: Model, prior: Distribution, alternative: str) -> Distribution:
    if isinstance(model, PluginModel):
        return prior
    if isinstance(prior, Point):
        settings.require(
            prior.loc != model.null, "prior.loc", "a `point` prior at the null value is H0 itself: move `loc`"
        )
    if alternative == "two-sided":
        return prior
    side = (model.null, np.inf) if alternative == "greater" else (-np.inf, model.null)
    message = (
        f"the prior has no mass on the side of `alternative: {alternative}`: move it, or change the side"
    )
    settings.require(prior.log_mass(*side) > -500, "alternative", message)
    return prior.truncate(*side)


def _read_alpha(settings: Settings, alternative: str) -> Real:
    if not settings.has("alpha.sigma"):
        return settings.number("alpha", FRACTION, 0.05)
    settings.refuse_both("alpha", "alpha.sigma")
    sigma = settings.number("alpha.sigma", Domain(1e-6, 37, "above 0 and at most 37"))
    settings.used["alpha"] = special.ndtr(-sigma) * (2 if alternative == "two-sided" else 1)
    return settings.used["alpha"]


def _read_margin(settings: Settings, model: Model) -> Real:
    if not settings.has("margin.relative"):
        return settings.number(
            "margin", POSITIVE, why=f"give the half-width of no effect in {model.theta_name}"
        )
    settings.refuse_both("margin", "margin.relative")
    message = (
        f"`margin.relative` needs a null value of {model.theta_name} other than 0: give `margin` as a number"
    )
    settings.require(model.null != 0, "margin.relative", message)
    settings.used["margin"] = settings.number("margin.relative", POSITIVE) * np.abs(model.null)
    return settings.used["margin"]
