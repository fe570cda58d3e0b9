"""The numbers and verdicts of `evidence`, each worked out when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, wraps
from typing import NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from scipy import special

from simlab.analysis import sensitivity
from simlab.analysis.judgement import Judgement
from simlab.analysis.rows import Rows, spread
from simlab.errors import Caution
from simlab.numerics.arrays import Floats, Real, floats
from simlab.numerics.batch import ignore_fp_errors
from simlab.parts import Capability
from simlab.rules.base import Rule
from simlab.verdicts import VERDICTS

Interval = tuple[Real, Real]
Verdict = str | NDArray[np.str_] | NDArray[np.object_]
Result = TypeVar("Result", bound=Real | Interval | None)
Element = TypeVar("Element", bound=np.generic)

OF_THE_DATA = (
    "estimate",
    "interval",
    "difference",
    "difference_interval",
    "control_mean",
    "treated_mean",
    "lift",
    "lift_interval",
    "statistic",
    "tested_df",
    "residual_df",
    "p_value",
    "welch_p_value",
    "student_is_unsound",
    "log_bf10",
    "log_bf01",
    "bf10",
    "bf01",
    "posterior_null",
    "probability_greater",
    "min_bf01",
    "min_posterior_null",
    "conflict_p_value",
    "prior_scale_flip",
)
OF_THE_RULES = (
    "lambda_flip",
    "always_valid_p",
    "margin_alpha",
    "tost_p_value",
    "log_bf10_interval",
)  # None if no rule gives one


class SampledPosterior(NamedTuple):
    """P(H0 given data) by rejection sampling. The estimate and its error are None if no draw was kept."""

    window: float
    replicates: int
    accepted: int
    estimate: float | None
    error: float | None
    exact: float | None  # within the same window, where that is known


def _quantity(compute: Callable[[Quantities], Result]) -> cached_property[Result]:
    """A property that is worked out on first use, and shaped as the inputs were."""

    @wraps(compute)
    @ignore_fp_errors
    def shaped(self: Quantities) -> Result:
        value = compute(self)
        if value is None:
            return value
        if isinstance(value, tuple):
            return cast(Result, tuple(map(self.rows.shaped, value)))
        return cast(Result, self.rows.shaped(value))

    return cached_property(shaped)


def _bayesian_quantity(compute: Callable[[Quantities], Real | None]) -> cached_property[Real | None]:
    """A quantity that is None where there is no Bayesian side."""

    @wraps(compute)
    def if_any(self: Quantities) -> Real | None:
        return compute(self) if self.analyst.has_prior else None

    return _quantity(if_any)


class Quantities:
    """The numbers of `simlab.Evidence`, which describes them. It adds the ways to show them."""

    def __init__(
        self, judgement: Judgement, rows: Rows, cautions: list[Caution], sampled: SampledPosterior | None
    ) -> None:
        self.judgement = judgement
        self.rows = rows
        self.cautions = cautions
        self.sampled = sampled
        self.shape = rows.shape
        self.analyst = judgement.chosen.analyst
        meaningless = [name for name, gap in judgement.gaps.items() if gap.all()]
        self.rules = {name: rule for name, rule in judgement.rules.items() if name not in meaningless}
        self._x = judgement.x
        self._further_results: dict[str, Real | None] = {}

    @property
    def notes(self) -> list[str]:
        """The text of each of the `cautions`."""
        return [caution.text for caution in self.cautions]

    # The frequentist's numbers

    @_quantity
    def estimate(self) -> Real:
        """The estimate of theta."""
        return self.analyst.model.estimate(self._x)

    @_quantity
    def interval(self) -> Interval | None:
        """The two-sided 1 - alpha confidence interval of theta, by inverting the one-sided tests."""
        model = self.analyst.model
        return (
            model.interval(self._x, self.judgement.interval_alpha)
            if model.can(Capability.INTERVALS)
            else None
        )

    @_quantity
    def difference(self) -> Real | None:
        """Where theta is standardised: the mean, or the difference of the means, in the data's units."""
        units = self.judgement.observation.data_units
        return units.difference if units else None

    @_quantity
    def difference_interval(self) -> Interval | None:
        """The two-sided 1 - alpha confidence interval of `difference`."""
        if not (units := self.judgement.observation.data_units):
            return None
        half_width = units.half_width(self.judgement.interval_alpha)
        return units.difference - half_width, units.difference + half_width

    @_quantity
    def control_mean(self) -> Real | None:
        """The mean, or the rate, of the control."""
        arms = self.judgement.observation.arms
        return arms.control if arms else None

    @_quantity
    def treated_mean(self) -> Real | None:
        """The mean, or the rate, of the other arm."""
        arms = self.judgement.observation.arms
        return arms.treated if arms else None

    @_quantity
    def lift(self) -> Real | None:
        """`treated_mean` / `control_mean` - 1, where the control is clearly above 0."""
        if not (arms := self.judgement.observation.arms):
            return None
        lift = arms.lift(self.analyst.model, self.judgement.interval_alpha)
        return lift if self._applies(lift) else None

    @_quantity
    def lift_interval(self) -> Interval | None:
        """The two-sided 1 - alpha confidence interval of `lift`."""
        if not (arms := self.judgement.observation.arms):
            return None
        low, high = arms.lift_interval(self.analyst.model, self._x, self.judgement.interval_alpha)
        return (low, high) if self._applies(low) else None

    def _applies(self, values: Floats) -> bool:
        """False for one set of data with no such value. Arrays keep their NaN."""
        return bool(self.shape) or not np.isnan(values).all()

    @_quantity
    def statistic(self) -> Real:
        """The test statistic, such as z, t or F; for an exact test, the count."""
        return self.analyst.model.statistic(self._x)

    @_quantity
    def tested_df(self) -> Real | None:
        """The degrees of freedom of a chi-square, or the first of an F."""
        degrees = self.analyst.model.reported_degrees()
        return degrees.tested if degrees else None

    @_quantity
    def residual_df(self) -> Real | None:
        """The second degrees of freedom of an F."""
        degrees = self.analyst.model.reported_degrees()
        return degrees.residual if degrees else None

    @_quantity
    def p_value(self) -> Real:
        """The p-value against the sharp null, corrected for `best_of` and divided by `validity`."""
        return self.analyst.p_value(self._x)

    @_quantity
    def welch_p_value(self) -> Real | None:
        """For two means with their sds: the p-value of Welch's test, whichever `test` was chosen."""
        compute = self.judgement.observation.further_results.get("welch_p_value")
        return self.analyst.adjusted(floats(compute())) if compute else None

    @cached_property
    @ignore_fp_errors
    def student_is_unsound(self) -> bool | NDArray[np.bool_] | None:
        """For two means with their sds: whether the sizes and sds put Student's test far off its level."""
        compute = self.judgement.observation.further_results.get("student_is_unsound")
        return self.rows.shaped(compute()) if compute else None

    @cached_property
    def _min_bf01(self) -> Floats:
        return floats(np.e * special.entr(np.minimum(self.analyst.raw_p_value(self._x), 1 / np.e)))

    @_quantity
    def min_bf01(self) -> Real:
        """-e p log p, for p < 1/e (Sellke, Bayarri and Berger 2001).

        It is the least BF01 when p is uniform under H0 and beta(a, 1) under H1. Other priors can go lower.
        """
        return self._min_bf01

    # The Bayesian's numbers

    @cached_property
    def _log_bf10(self) -> Floats:
        return self.analyst.log_bf10(self._x)

    @_bayesian_quantity
    def log_bf10(self) -> Real:
        """The natural log of the Bayes factor for H1 over H0."""
        return self._log_bf10

    @_bayesian_quantity
    def log_bf01(self) -> Real:
        """The natural log of the Bayes factor for H0 over H1."""
        return -self._log_bf10

    @_bayesian_quantity
    def bf10(self) -> Real:
        """The Bayes factor for H1 over H0. It is infinite past 1e308; `log_bf10` is not."""
        return np.exp(self._log_bf10)

    @_bayesian_quantity
    def bf01(self) -> Real:
        """The Bayes factor for H0 over H1."""
        return np.exp(-self._log_bf10)

    @_bayesian_quantity
    def posterior_null(self) -> Real:
        """P(H0 given data)."""
        return self.analyst.posterior_null(self._log_bf10)

    @_bayesian_quantity
    def probability_greater(self) -> Real | None:
        """P(theta > theta0 given data), under the prior before any cut to one side, with no mass on H0."""
        model, prior = self.analyst.model, self.analyst.whole_prior
        is_signed = model.has_sides and not self.judgement.observation.is_unsigned
        if not (is_signed and model.can(Capability.PRIOR) and prior.has_spread):
            return None
        return np.exp(self.analyst.log_posterior_tail(self._x, model.null, below=False, prior=prior))

    @_bayesian_quantity
    def min_posterior_null(self) -> Real:
        """P(H0 given data) if the Bayes factor were `min_bf01`."""
        return self.analyst.posterior_null(-np.log(self._min_bf01))

    @_bayesian_quantity
    def conflict_p_value(self) -> Real | None:
        """Small when the data are far from anything that the prior under H1 predicts."""
        if not self.analyst.model.can(Capability.PREDICTIONS):
            return None
        return self.analyst.model.conflict_p_value(self._x, self.analyst.prior)

    @_bayesian_quantity
    def prior_scale_flip(self) -> Real | None:
        """The nearest width of the prior at which the Bayesian verdict changes; NaN if none does."""
        if not self.analyst.model.can(Capability.INTERVALS):  # the search is in standard errors
            return None
        if not self.analyst.whole_prior.is_on_theta:
            return None
        return self._where_it_applies(self.judgement.chosen.bayesian, sensitivity.flipping_width)

    @property
    def sampled_posterior_null(self) -> float | None:
        """P(H0 given data) by rejection sampling, if `replicates` was given."""
        return self.sampled.estimate if self.sampled else None

    @property
    def sampled_posterior_null_mcse(self) -> float | None:
        """The Monte Carlo standard error of `sampled_posterior_null`."""
        return self.sampled.error if self.sampled else None

    # What the rules give

    @cached_property
    def givers(self) -> dict[str, Rule]:
        """The rule that gives each further result. Of two that use one name, a chosen rule comes first."""
        givers: dict[str, Rule] = {}
        for rule in self.rules.values():
            for name in rule.further_results():
                if name not in givers or rule is self.judgement.chosen.of(rule.school):
                    givers[name] = rule
        return givers

    @ignore_fp_errors
    def further_result(self, name: str) -> Real | None:
        """One of the rules' `further_results`, by its `name`; None if no rule in use gives it."""
        if name in self.givers and name not in self._further_results:
            rule = self.givers[name]
            values = self._where_it_applies(rule, rule.further_results()[name])
            self._further_results[name] = self.rows.shaped(values)
        return self._further_results.get(name)

    @property
    def lambda_flip(self) -> Real | None:
        """The P(H0) at which the posterior equals `posterior_threshold`."""
        return self.further_result("lambda_flip")

    @_bayesian_quantity
    def _always_valid_p(self) -> Real | None:
        """From the Bayesian's own Bayes factor, where the model declares it a martingale."""
        model = self.analyst.model
        if not model.can(Capability.MARTINGALE):
            return None
        p = np.where(model.has_martingale_sizes(), self.analyst.always_valid_p(self._log_bf10), np.nan)
        return p if self._applies(p) else None

    @property
    def always_valid_p(self) -> Real | None:
        """min(1, 1 / BF10), a p-value that holds however often the data were looked at."""
        of_a_rule = self.further_result("always_valid_p")
        return self._always_valid_p if of_a_rule is None else of_a_rule

    @property
    def margin_alpha(self) -> Real | None:
        """The level of the test that rejects when the estimate leaves the margin."""
        return self.further_result("margin_alpha")

    @property
    def tost_p_value(self) -> Real | None:
        """The larger p-value of the two one-sided tests against the ends of the margin."""
        return self.further_result("tost_p_value")

    @property
    def log_bf10_interval(self) -> Real | None:
        """The log Bayes factor for theta outside the margin against inside it."""
        return self.further_result("log_bf10_interval")

    @cached_property
    @ignore_fp_errors
    def verdicts(self) -> dict[str, Verdict]:
        """The verdict of every rule that applies, by the rule's name."""
        return {
            name: self.rows.shaped(self._where_it_applies(rule, _verdict_words))
            for name, rule in self.rules.items()
        }

    @property
    def frequentist(self) -> Verdict:
        """The verdict of the chosen frequentist rule."""
        return self.verdicts[self.judgement.chosen.frequentist.name]

    @property
    def bayesian(self) -> Verdict | None:
        """The verdict of the chosen Bayesian rule."""
        return self.verdicts.get(self.judgement.chosen.bayesian.name)

    def _where_it_applies(
        self, rule: Rule, compute: Callable[[Rule, Floats], NDArray[Element]]
    ) -> NDArray[Element]:
        """A result for each complete row, which is missing where the rule has no meaning."""
        gap = self.judgement.gaps.get(rule.name)
        if gap is None:
            return compute(rule, self._x)
        places = np.flatnonzero(~gap)
        return spread(compute(rule.take(places), self._x[..., places]), places, gap.size)


def _verdict_words(rule: Rule, x: Floats) -> NDArray[np.str_]:
    return np.array(VERDICTS)[rule.judge(x)]
