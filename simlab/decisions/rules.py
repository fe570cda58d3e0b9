"""The decision rules. Each is a few conditions on x, which serve both direct verdicts and cut points."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from simlab.decisions.analyst import Analyst
from simlab.numerics.batch import Real, no_nan
from simlab.numerics.roots import TIE, Shape, excess_over

School = Literal["frequentist", "bayesian"]
SCHOOLS: tuple[School, School] = ("frequentist", "bayesian")
REJECT, ACCEPT, UNDECIDED = range(3)
VERDICTS = ("reject", "accept", "undecided")
NEVER_UNDECIDED = ("overlap", "posterior")
LogDoubt = Callable[[Analyst, Real, Real, bool], Real]  # that theta is above (or below) a value


class Condition(NamedTuple):
    """score(analyst, x) >= level, where the score has a known shape in x."""

    score: Callable[[Analyst, Real], Real]
    level: Real
    shape: Shape
    strict: bool = False
    symmetric: Real = False

    def holds(self, analyst: Analyst, x: Real) -> Real:
        return no_nan(excess_over(self.score(analyst, x), self.level, self.strict), "a verdict") >= 0


class Rule(NamedTuple):
    """Reject if any of `reject` holds; else accept unless any of `bars_acceptance` does."""

    reject: list[Condition]
    bars_acceptance: list[Condition] | None  # None: the rule never accepts


def _p(analyst: Analyst) -> Rule:
    return Rule([Condition(lambda a, x: -np.log(a.p_value(x)), -np.log(analyst.alpha), "valley")], None)


def _by_bayes_factor(
    analyst: Analyst, score: Callable[[Analyst, Real], Real], level: Real, strict: bool = False
) -> Condition:
    """These likelihoods are totally positive, so BF10 falls and then rises in x, for any prior."""
    model, (first, last) = analyst.model, analyst.prior.support
    shape: Shape = (
        "rising" if np.all(first >= model.null) else "falling" if np.all(last <= model.null) else "valley"
    )
    even = model.one_dimensional and not model.step and analyst.prior.is_symmetric_about(model.null)
    return Condition(score, level, shape, strict, even)


def _posterior(analyst: Analyst) -> Rule:
    level = special.logit(analyst.assumed_lambda) - special.logit(analyst.posterior_threshold)
    level = np.where(level == 0, 2 * TIE, level)  # data that say nothing must not reject
    return Rule([_by_bayes_factor(analyst, Analyst.log_bf10, level)], [])


def _three_way(score: Callable[[Analyst, Real], Real]) -> Callable[[Analyst], Rule]:
    def rule(analyst: Analyst) -> Rule:
        bar = _by_bayes_factor(analyst, score, -np.log(analyst.bf01_threshold), strict=True)
        accepts = np.any(analyst.bf01_threshold < np.inf)
        return Rule(
            [_by_bayes_factor(analyst, score, np.log(analyst.bf_threshold))], [bar] if accepts else None
        )

    return rule


def _log_p(analyst: Analyst, x: Real, theta: Real, above: bool) -> Real:
    return np.log(analyst.model.one_sided_p(x, theta, above))


def _log_mass(analyst: Analyst, x: Real, theta: Real, above: bool) -> Real:
    return analyst.log_posterior_tail(x, theta, above, analyst.prior)


def _outside_margin(doubt: LogDoubt, tail: Real) -> list[Condition]:
    """The interval with this much in each tail lies wholly above the margin, or wholly below."""
    return [
        Condition(lambda a, x: -doubt(a, x, a.limits[1], True), -np.log(tail), "rising"),
        Condition(lambda a, x: -doubt(a, x, a.limits[0], False), -np.log(tail), "falling"),
    ]


def _against_margin(doubt: LogDoubt, tail: Real) -> Rule:
    sticks_out = [
        Condition(lambda a, x: doubt(a, x, a.limits[1], False), np.log(tail), "rising", strict=True),
        Condition(lambda a, x: doubt(a, x, a.limits[0], True), np.log(tail), "falling", strict=True),
    ]
    return Rule(_outside_margin(doubt, tail), sticks_out)


def _directional(analyst: Analyst) -> Rule:
    """The whole prior is used: cut to one side, it would leave no mass on the wrong one."""

    def sure(above: bool) -> Condition:
        return Condition(
            lambda a, x: -a.log_posterior_tail(x, a.model.null, above, a.whole_prior),
            -np.log(analyst.posterior_threshold),
            "rising" if above else "falling",
        )

    sides = {"two-sided": (True, False), "greater": (True,), "less": (False,)}
    return Rule([sure(above) for above in sides[analyst.alternative]], None)


RULES: dict[str, Callable[[Analyst], Rule]] = {
    "none": lambda _: Rule([], None),  # for a school whose verdicts are not wanted
    "p": _p,
    "overlap": lambda analyst: Rule(_outside_margin(_log_p, analyst.raw_level(analyst.alpha) / 2), []),
    "tost": lambda analyst: _against_margin(_log_p, analyst.raw_level(analyst.alpha)),
    "posterior": _posterior,
    "bayes-factor": _three_way(Analyst.log_bf10),
    "interval": _three_way(Analyst.log_bf10_interval),
    "rope": lambda analyst: _against_margin(_log_mass, analyst.credible_alpha / 2),
    "directional": _directional,
}


def verdicts(analyst: Analyst, rule_name: str, x: Real) -> Real:
    """The general path: evaluate the evidence at each x."""
    rule = RULES[rule_name](analyst)

    def any_of(conditions: list[Condition]) -> Real:
        return np.logical_or.reduce(
            [np.zeros(x.shape[-1], bool), *(condition.holds(analyst, x) for condition in conditions)]
        )

    barred = True if rule.bars_acceptance is None else any_of(rule.bars_acceptance)
    return np.where(any_of(rule.reject), REJECT, np.where(barred, UNDECIDED, ACCEPT))
