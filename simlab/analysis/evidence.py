"""Both schools' judgement of data in hand."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any

import numpy as np
from scipy import special

from simlab.analysis import sensitivity, wording
from simlab.decisions import rules
from simlab.decisions.analyst import (
    BAYESIAN_RULES,
    FREQUENTIST_RULES,
    MARGIN_RULES,
    SPREAD_RULES,
    read_analyst,
    straddles_margin,
)
from simlab.distributions.families import Point
from simlab.errors import InputError
from simlab.experiment.observed import read_observation
from simlab.models import BUILT_IN
from simlab.models.t import TTest
from simlab.models.two_proportions import LogRatio
from simlab.numerics.batch import Real, quietly
from simlab.settings import PROBABILITY, Settings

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


def _quantity(compute: Callable[[Evidence], Any]) -> cached_property[Any]:
    """Worked out on first use, and shaped as the inputs were."""

    @wraps(compute)
    @quietly
    def shaped(self: Evidence) -> Any:
        value = compute(self)
        return tuple(map(self.shaped, value)) if isinstance(value, tuple) else self.shaped(value)

    return cached_property(shaped)


class Evidence:
    """Each quantity is a float, or an array if any input was one. None means that it does not apply."""

    @quietly
    def __init__(self, settings: Settings, shape: tuple[int, ...], notes: list[str]) -> None:
        self.settings, self.shape, self.notes = settings, shape, notes
        model = BUILT_IN[settings.choice("model", BUILT_IN)].read(settings)
        self.analyst = read_analyst(
            settings, model, settings.number("lambda", PROBABILITY, 0.5), every_rule=True
        )
        _, value, to_x = read_observation(settings, self.analyst, "")
        self.x = to_x(value) + np.zeros(settings.size)
        settings.require(
            np.abs(self.x) < 1e50, "mean", "the data are too many standard errors from H0: check their units"
        )
        self.sampled: dict[str, Any] = {}

    def shaped(self, value: Real) -> Any:
        if value is None:
            return None
        array = np.broadcast_to(value, self.settings.size).reshape(self.shape)
        return array.copy() if self.shape else array.item()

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
        used = self.settings.used
        return None if self.data_unit is None else used["mean"] - used.get("mean2", 0.0)

    @_quantity
    def difference_interval(self) -> tuple[Real, Real] | None:
        model = self.analyst.model
        if self.data_unit is None or not isinstance(model, TTest):
            return None
        reach = model.null_quantile(self.analyst.alpha / 2) * self.data_unit / model.precision
        return np.ravel(self.difference) - reach, np.ravel(self.difference) + reach

    @_quantity
    def statistic(self) -> Real:
        return self.analyst.model.statistic(self.x)

    @_quantity
    def p_value(self) -> Real:
        return self.analyst.p_value(self.x)

    @_quantity
    def log_bf10(self) -> Real:
        return self._log_bf10

    @_quantity
    def log_bf01(self) -> Real:
        return -self._log_bf10

    @_quantity
    def bf10(self) -> Real:
        """Infinite past 1e308; `log_bf10` is not."""
        return np.exp(self._log_bf10)

    @_quantity
    def bf01(self) -> Real:
        return np.exp(-self._log_bf10)

    @_quantity
    def posterior_null(self) -> Real:
        return self.analyst.posterior_null(self._log_bf10)

    @_quantity
    def min_bf01(self) -> Real:
        """-e p log p, for p < 1/e (Sellke, Bayarri and Berger 2001)."""
        return np.e * special.entr(np.minimum(np.ravel(self.p_value), 1 / np.e))

    @_quantity
    def min_posterior_null(self) -> Real:
        return self.analyst.posterior_null(-np.log(np.ravel(self.min_bf01)))

    @_quantity
    def conflict_p_value(self) -> Real:
        """Small when the data are far from anything that the prior under H1 predicts."""
        return None if isinstance(self.analyst.prior, LogRatio) else self.analyst.conflict_p_value(self.x)

    @_quantity
    def lambda_flip(self) -> Real:
        """The P(H0) at which the posterior equals `posterior_threshold`."""
        return special.expit(self._log_bf10 + special.logit(self._as("posterior").posterior_threshold))

    @_quantity
    def prior_scale_flip(self) -> Real:
        """The nearest width of the prior at which the Bayesian verdict changes; NaN if none does."""
        return sensitivity.flipping_width(self.analyst, self.x)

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
        return np.maximum(test(self.x, low, True), test(self.x, high, False))

    @_quantity
    def log_bf10_interval(self) -> Real:
        """For theta outside the margin against inside it."""
        return self.analyst.log_bf10_interval(self.x) if self._applies("interval") else None

    def _applies(self, rule: str) -> bool:
        if (rule in MARGIN_RULES and not self._has_margin) or (
            rule in SPREAD_RULES and isinstance(self.analyst.prior, Point)
        ):
            return False
        if rule == "directional":
            return self.analyst.bayesian == rule
        return rule != "interval" or bool(np.all(straddles_margin(self.analyst)))

    def _as(self, rule: str) -> Any:
        """The threshold of `directional` is not one for the posterior of H0."""
        borrowed = rule == "posterior" and self.analyst.bayesian == "directional"
        return self.analyst.replace(posterior_threshold=0.5) if borrowed else self.analyst

    @cached_property
    @quietly
    def verdicts(self) -> dict[str, Any]:
        """Of every rule that applies."""
        return {
            rule: self.shaped(np.array(rules.VERDICTS)[rules.verdicts(self._as(rule), rule, self.x)])
            for rule in filter(self._applies, (*FREQUENTIST_RULES, *BAYESIAN_RULES))
        }

    @property
    def frequentist(self) -> Any:
        return self.verdicts[self.analyst.frequentist]

    @property
    def bayesian(self) -> Any:
        return self.verdicts[self.analyst.bayesian]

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
