"""Both schools' judgement of data in hand."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from simlab.analysis import sensitivity, wording
from simlab.decisions import rules
from simlab.decisions.analyst import (
    BAYESIAN_RULES,
    FREQUENTIST_RULES,
    MARGIN_RULES,
    SPREAD_RULES,
    Analyst,
    read_bayesian_rule,
    read_beliefs,
    read_lambda_as_belief,
    read_rules,
    straddles_margin,
)
from simlab.distributions.families import Point
from simlab.errors import InputError
from simlab.experiment.observed import read_observation
from simlab.models import BUILT_IN
from simlab.models.t import TTest
from simlab.models.two_proportions import LogRatio
from simlab.numerics.batch import Real, quietly
from simlab.settings import Settings

QUANTITIES = (
    *(
        "estimate",
        "interval",
        "difference",
        "difference_interval",
        "statistic",
        "p_value",
        "log_bf10",
        "log_bf01",
        "bf10",
        "bf01",
    ),
    *(
        "posterior_null",
        "min_bf01",
        "min_posterior_null",
        "conflict_p_value",
        "lambda_flip",
        "prior_scale_flip",
    ),
    *("margin_alpha", "tost_p_value", "log_bf10_interval"),
)


MOST_ROWS_NAMED = 5


class Rows(NamedTuple):
    """The shape that the inputs broadcast to, and the flat positions of the rows with no missing value."""

    shape: tuple[int, ...]
    complete: NDArray[np.intp]

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    def _index(self, position: int) -> str:
        index = [int(i) for i in np.unravel_index(position, self.shape)]
        return str(index[0] if len(index) == 1 else tuple(index))

    def name(self, row: int) -> str:
        """One of the complete rows, by its index in the user's arrays."""
        return f"row {self._index(self.complete[row])}"

    def notes(self) -> list[str]:
        if self.complete.size == self.size:
            return []
        missing = np.setdiff1d(np.arange(self.size), self.complete)
        named = ", ".join(map(self._index, missing[:MOST_ROWS_NAMED]))
        more = f" and {missing.size - MOST_ROWS_NAMED:,} more" if missing.size > MOST_ROWS_NAMED else ""
        return [f"Rows with a missing value have no results: {named}{more}."]


def _spread(values: Real, places: NDArray[np.intp], size: int) -> Real:
    """Values at their places among `size`; elsewhere NaN for numbers, and None for words."""
    values = np.broadcast_to(values, places.size)
    if places.size == size:
        return values.copy()
    spread = np.full(size, np.nan) if values.dtype.kind == "f" else np.full(size, None)
    spread[places] = values
    return spread


def _quantity(compute: Callable[[Evidence], Any]) -> cached_property[Any]:
    """Worked out on first use, and shaped as the inputs were."""

    @wraps(compute)
    @quietly
    def shaped(self: Evidence) -> Any:
        value = compute(self)
        return tuple(map(self.shaped, value)) if isinstance(value, tuple) else self.shaped(value)

    return cached_property(shaped)


def _bayesian_quantity(compute: Callable[[Evidence], Any]) -> cached_property[Any]:
    """A quantity that is None under `bayesian: none`."""

    @wraps(compute)
    def if_any(self: Evidence) -> Any:
        return None if self.analyst.bayesian == "none" else compute(self)

    return _quantity(if_any)


class Evidence:
    """Each quantity is a float, or an array if any input was one. None means that it does not apply.

    In arrays, a row to which a quantity does not apply has NaN, or None for a verdict.
    """

    @quietly
    def __init__(self, settings: Settings, rows: Rows, notes: list[str]) -> None:
        self.settings, self.rows, self.shape, self.notes = settings, rows, rows.shape, notes
        model = BUILT_IN[settings.choice("model", BUILT_IN)].read(settings)
        bayesian = read_bayesian_rule(settings, model)
        analyst = read_beliefs(settings, model, with_prior=bayesian != "none")
        if bayesian != "none":
            analyst = analyst.replace(assumed_lambda=read_lambda_as_belief(settings))
        else:
            settings.ignored |= dict.fromkeys(("lambda", "assumed_lambda"), "a `prior` and a Bayesian rule")
        self.analyst = read_rules(settings, analyst, bayesian, every_rule=True)
        _, value, to_x = read_observation(settings, self.analyst, "")
        self.x = to_x(value) + np.zeros(settings.size)
        settings.require(
            np.abs(self.x) < 1e50, "mean", "the data are too many standard errors from H0: check their units"
        )
        self.sampled: dict[str, Any] = {}

    def shaped(self, value: Real) -> Any:
        if value is None:
            return None
        array = _spread(value, self.rows.complete, self.rows.size).reshape(self.shape)
        return array if self.shape else array.item()

    @cached_property
    def _p_value(self) -> Real:
        return self.analyst.p_value(self.x)

    @cached_property
    def _min_bf01(self) -> Real:
        return np.e * special.entr(np.minimum(self.analyst.raw_p_value(self.x), 1 / np.e))

    @cached_property
    def _difference(self) -> Real:
        used = self.settings.used
        return None if self.data_unit is None else used["mean"] - used.get("mean2", 0.0)

    @cached_property
    def _log_bf10(self) -> Real:
        return self.analyst.log_bf10(self.x)

    @cached_property
    def _has_margin(self) -> bool:
        return "margin" in self.settings.used

    @_quantity
    def estimate(self) -> Real:
        """Of theta."""
        return self.analyst.model.estimate(self.x)

    @_quantity
    def interval(self) -> tuple[Real, Real]:
        """The two-sided 1 - alpha confidence interval of theta, by inverting the one-sided tests."""
        return self.analyst.model.interval(self.x, self.analyst.alpha)

    @cached_property
    def data_unit(self) -> Real:
        """The (pooled) sd, if a t test was given means."""
        model = self.analyst.model
        return (
            model.read_spread(self.settings, "")[1]
            if isinstance(model, TTest) and self.settings.has("mean")
            else None
        )

    @_quantity
    def difference(self) -> Real:
        """For the t models: the mean, or the difference of the means, in the data's units."""
        return self._difference

    @_quantity
    def difference_interval(self) -> tuple[Real, Real] | None:
        model = self.analyst.model
        if self.data_unit is None or not isinstance(model, TTest):
            return None
        reach = model.null_quantile(self.analyst.alpha / 2) * self.data_unit / model.precision
        return self._difference - reach, self._difference + reach

    @_quantity
    def statistic(self) -> Real:
        return self.analyst.model.statistic(self.x)

    @_quantity
    def p_value(self) -> Real:
        return self._p_value

    @_bayesian_quantity
    def log_bf10(self) -> Real:
        return self._log_bf10

    @_bayesian_quantity
    def log_bf01(self) -> Real:
        return -self._log_bf10

    @_bayesian_quantity
    def bf10(self) -> Real:
        """Infinite past 1e308; `log_bf10` is not."""
        return np.exp(self._log_bf10)

    @_bayesian_quantity
    def bf01(self) -> Real:
        return np.exp(-self._log_bf10)

    @_bayesian_quantity
    def posterior_null(self) -> Real:
        return self.analyst.posterior_null(self._log_bf10)

    @_quantity
    def min_bf01(self) -> Real:
        """-e p log p, for p < 1/e (Sellke, Bayarri and Berger 2001).

        It is the least BF01 when p is uniform under H0 and beta(a, 1) under H1. Other priors can go lower.
        """
        return self._min_bf01

    @_bayesian_quantity
    def min_posterior_null(self) -> Real:
        return self.analyst.posterior_null(-np.log(self._min_bf01))

    @_bayesian_quantity
    def conflict_p_value(self) -> Real:
        """Small when the data are far from anything that the prior under H1 predicts."""
        return None if isinstance(self.analyst.prior, LogRatio) else self.analyst.conflict_p_value(self.x)

    @_bayesian_quantity
    def lambda_flip(self) -> Real:
        """The P(H0) at which the posterior equals `posterior_threshold`."""
        return special.expit(self._log_bf10 + special.logit(self._as("posterior").posterior_threshold))

    @_bayesian_quantity
    def prior_scale_flip(self) -> Real:
        """The nearest width of the prior at which the Bayesian verdict changes; NaN if none does."""
        return self._where_it_applies(self.analyst.bayesian, sensitivity.flipping_width)

    @_quantity
    def margin_alpha(self) -> Real:
        """The level of the test that rejects when the estimate leaves the margin."""
        if not self._has_margin:
            return None
        below, above = self.analyst.model.margin_tails(self.x, self.analyst.margin)
        return {"two-sided": below + above, "greater": above, "less": below}[self.analyst.alternative]

    @_quantity
    def tost_p_value(self) -> Real:
        """The larger p-value of the two one-sided tests against the ends of the margin."""
        if not self._has_margin:
            return None
        (low, high), test = self.analyst.limits, self.analyst.model.one_sided_p
        return self.analyst.adjusted(np.maximum(test(self.x, low, True), test(self.x, high, False)))

    @_quantity
    def log_bf10_interval(self) -> Real:
        """For theta outside the margin against inside it."""
        if not self._applies("interval"):
            return None
        return self._where_it_applies("interval", Analyst.log_bf10_interval)

    def _where_it_applies(self, rule: str, compute: Callable[[Analyst, Real], Real]) -> Real:
        """A result for each row. `interval` has none where the margin does not divide the prior."""
        analyst, size = self._as(rule), self.settings.size
        if rule != "interval":
            return compute(analyst, self.x)
        rows = np.flatnonzero(np.broadcast_to(straddles_margin(analyst), size))
        return _spread(compute(analyst.take(rows), self.x[..., rows]), rows, size)

    def _applies(self, rule: str) -> bool:
        if rule in BAYESIAN_RULES and self.analyst.bayesian == "none":
            return False
        if (rule in MARGIN_RULES and not self._has_margin) or (
            rule in SPREAD_RULES and isinstance(self.analyst.prior, Point)
        ):
            return False
        if rule == "directional":
            return self.analyst.bayesian == rule
        return rule != "interval" or bool(np.any(straddles_margin(self.analyst)))

    def _as(self, rule: str) -> Any:
        """The threshold of `directional` is not one for the posterior of H0."""
        borrowed = rule == "posterior" and self.analyst.bayesian == "directional"
        return self.analyst.replace(posterior_threshold=0.5) if borrowed else self.analyst

    @cached_property
    @quietly
    def verdicts(self) -> dict[str, Any]:
        """Of every rule that applies."""
        rules_in_use = filter(self._applies, (*FREQUENTIST_RULES, *BAYESIAN_RULES))
        return {rule: self.shaped(self._verdicts_of(rule)) for rule in rules_in_use}

    def _verdicts_of(self, rule: str) -> Real:
        words = np.array(rules.VERDICTS)
        return self._where_it_applies(rule, lambda analyst, x: words[rules.verdicts(analyst, rule, x)])

    @property
    def frequentist(self) -> Any:
        return self.verdicts[self.analyst.frequentist]

    @property
    def bayesian(self) -> Any:
        return self.verdicts.get(self.analyst.bayesian)

    @property
    def sampled_posterior_null(self) -> Any:
        """By rejection sampling, if `replicates` was given."""
        return self.sampled.get("sampled_posterior_null")

    @property
    def sampled_posterior_null_mcse(self) -> Any:
        return self.sampled.get("sampled_posterior_null_mcse")

    @quietly
    def posterior_surface(self) -> tuple[Real, Real, Real, str, tuple[float, float]]:
        """For plots: lambdas, prior widths (None if it has none), the posterior [width, lambda], what
        the width is called, and this analysis's own lambda and width."""
        if self.shape:
            raise InputError("a plot takes one set of data, not arrays")
        if self.analyst.bayesian == "none":
            raise InputError("the plot is of the posterior, so it needs a `prior` and a Bayesian rule")
        analyst, lambdas, widths = self.analyst, np.linspace(0.005, 0.995, 100), None
        log_bf10, own = self._log_bf10, (float(analyst.assumed_lambda), np.nan)
        if sensitivity.has_width(analyst.whole_prior):
            widths, log_bf10 = sensitivity.across_widths(analyst, self.x)
            own = own[0], float(sensitivity.width(analyst.whole_prior))
        posterior = analyst.replace(assumed_lambda=lambdas).posterior_null(log_bf10[:, None])
        return lambdas, widths, posterior, wording.width_name(self), own

    def to_dict(self) -> dict[str, Any]:
        inputs = {
            key.replace(".", "_"): v if isinstance(v, str) else self.shaped(v)
            for key, v in self.settings.used.items()
        }
        found = {name: getattr(self, name) for name in (*QUANTITIES, "frequentist", "bayesian", "verdicts")}
        explanation = {} if self.shape else {"explanation": wording.explanation(self)}
        return {"inputs": inputs, **found, **self.sampled, **explanation, "notes": self.notes}

    def __repr__(self) -> str:
        return f"Evidence of shape {self.shape}" if self.shape else wording.as_text(self)

    def _repr_html_(self) -> str | None:
        return None if self.shape else wording.as_html(self)
