"""Both schools' judgement of data in hand."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from simlab.analysis import sensitivity, wording
from simlab.errors import InputError
from simlab.keys.reader import Reader
from simlab.keys.settings import Settings
from simlab.numerics.arrays import Floats, Real
from simlab.numerics.batch import ignore_fp_errors
from simlab.parts import Capability
from simlab.protocols.rejection import read_observation
from simlab.rules.analyst import ASSUMED_LAMBDA, LAMBDA, read_analyst, read_lambda_as_belief
from simlab.rules.base import Rule
from simlab.rules.choice import choose_bayesian, read_every_rule, read_rules
from simlab.rules.levels import read_alpha
from simlab.spec.cells import unused_key_error, unused_keys
from simlab.spec.design import choose_model
from simlab.verdicts import VERDICTS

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


MAX_ROWS_NAMED = 5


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

    def name(self, position: int) -> str:
        """A row, by its index in the user's arrays."""
        return f"row {self._index(position)}"

    def notes(self) -> list[str]:
        if self.complete.size == self.size:
            return []
        missing = np.setdiff1d(np.arange(self.size), self.complete)
        named = ", ".join(map(self._index, missing[:MAX_ROWS_NAMED]))
        more = f" and {missing.size - MAX_ROWS_NAMED:,} more" if missing.size > MAX_ROWS_NAMED else ""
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
    @ignore_fp_errors
    def shaped(self: Evidence) -> Any:
        value = compute(self)
        return tuple(map(self.shaped, value)) if isinstance(value, tuple) else self.shaped(value)

    return cached_property(shaped)


def _bayesian_quantity(compute: Callable[[Evidence], Any]) -> cached_property[Any]:
    """A quantity that is None under `bayesian: none`."""

    @wraps(compute)
    def if_any(self: Evidence) -> Any:
        return compute(self) if self.analyst.has_prior else None

    return _quantity(if_any)


class Evidence:
    """Each quantity is a float, or an array if any input was one. None means that it does not apply.

    In arrays, a row to which a quantity does not apply has NaN, or None for a verdict.
    """

    @ignore_fp_errors
    def __init__(self, settings: Settings, rows: Rows, notes: list[str]) -> None:
        self.settings, self.rows, self.shape, self.notes = settings, rows, rows.shape, notes
        reader = Reader(settings)
        model = choose_model(reader).read(reader)
        bayesian = choose_bayesian(reader, model, by_threshold=True)
        self.analyst = read_analyst(reader, model, with_prior=bool(bayesian.verdicts))
        if self.analyst.has_prior:
            self.analyst = self.analyst.replace(assumed_lambda=read_lambda_as_belief(reader))
        else:
            for key in (LAMBDA, ASSUMED_LAMBDA):
                reader.ignore(key, "a `prior` and a Bayesian rule")
        self.chosen = read_rules(reader, self.analyst, bayesian)
        for rule in (self.chosen.frequentist, self.chosen.bayesian):
            reader.require(
                np.any(rule.applies()), *rule.why_not()
            )  # among many sets of data, one fails alone
        self.rules = {
            name: rule
            for name, rule in read_every_rule(reader, self.chosen).items()
            if np.any(rule.applies())
        }
        self.alpha = read_alpha(reader, self.analyst)
        self.observation = read_observation(reader, self.analyst, "")
        self.x = self.observation.x + np.zeros(settings.size)
        message = "the data are too many standard errors from H0: check their units"
        reader.require(np.all(np.abs(np.atleast_2d(self.x)) < 1e50, axis=0), self.observation.key, message)
        self.parameters = reader.parameters
        for name in unused_keys(settings, reader.parameters, reader.ignored):
            raise unused_key_error(name, settings, reader.parameters, reader.ignored)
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
    def _log_bf10(self) -> Real:
        return self.analyst.log_bf10(self.x)

    @_quantity
    def estimate(self) -> Real:
        """Of theta."""
        return self.analyst.model.estimate(self.x)

    @_quantity
    def interval(self) -> tuple[Real, Real]:
        """The two-sided 1 - alpha confidence interval of theta, by inverting the one-sided tests."""
        return self.analyst.model.interval(self.x, self.alpha)

    @_quantity
    def difference(self) -> Real | None:
        """Where theta is standardised: the mean, or the difference of the means, in the data's units."""
        units = self.observation.data_units
        return units.difference if units else None

    @_quantity
    def difference_interval(self) -> tuple[Real, Real] | None:
        if not (units := self.observation.data_units):
            return None
        reach = self.analyst.model.null_quantile(self.alpha / 2) * units.standard_error
        return units.difference - reach, units.difference + reach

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
        model = self.analyst.model
        return (
            model.conflict_p_value(self.x, self.analyst.prior) if model.can(Capability.PREDICTIONS) else None
        )

    @_bayesian_quantity
    def prior_scale_flip(self) -> Real:
        """The nearest width of the prior at which the Bayesian verdict changes; NaN if none does."""
        return self._where_it_applies(self.chosen.bayesian, sensitivity.flipping_width)

    @_quantity
    def lambda_flip(self) -> Real | None:
        """The P(H0) at which the posterior equals `posterior_threshold`."""
        return self._from_a_rule("lambda_flip")

    @_quantity
    def margin_alpha(self) -> Real | None:
        """The level of the test that rejects when the estimate leaves the margin."""
        return self._from_a_rule("margin_alpha")

    @_quantity
    def tost_p_value(self) -> Real | None:
        """The larger p-value of the two one-sided tests against the ends of the margin."""
        return self._from_a_rule("tost_p_value")

    @_quantity
    def log_bf10_interval(self) -> Real | None:
        """For theta outside the margin against inside it."""
        return self._from_a_rule("log_bf10_interval")

    def _from_a_rule(self, name: str) -> Real | None:
        """One of the rules' `further_results`; None if no rule in use gives it."""
        for rule in self.rules.values():
            if compute := rule.further_results().get(name):
                return self._where_it_applies(rule, compute)
        return None

    def _where_it_applies(self, rule: Rule, compute: Callable[[Rule, Floats], Real]) -> Real:
        """A result for each row in which a rule has a meaning."""
        rows = np.flatnonzero(np.broadcast_to(rule.applies(), self.settings.size))
        if rows.size == self.settings.size:
            return compute(rule, self.x)
        return _spread(compute(rule.take(rows), self.x[..., rows]), rows, self.settings.size)

    @cached_property
    @ignore_fp_errors
    def verdicts(self) -> dict[str, Any]:
        """Of every rule that applies."""
        words = np.array(VERDICTS)
        return {
            name: self.shaped(self._where_it_applies(rule, lambda rule, x: words[rule.judge(x)]))
            for name, rule in self.rules.items()
        }

    @property
    def frequentist(self) -> Any:
        return self.verdicts[self.chosen.frequentist.name]

    @property
    def bayesian(self) -> Any:
        return self.verdicts.get(self.chosen.bayesian.name)

    @property
    def sampled_posterior_null(self) -> Any:
        """By rejection sampling, if `replicates` was given."""
        return self.sampled.get("sampled_posterior_null")

    @property
    def sampled_posterior_null_mcse(self) -> Any:
        return self.sampled.get("sampled_posterior_null_mcse")

    @ignore_fp_errors
    def posterior_surface(self) -> tuple[Real, Real, Real, str, tuple[float, float]]:
        """For plots: lambdas, prior widths (None if it has none), the posterior [width, lambda], what
        the width is called, and this analysis's own lambda and width."""
        if self.shape:
            raise InputError("a plot takes one set of data, not arrays")
        if not self.analyst.has_prior:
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
            key.column: value if isinstance(value, str) else self.shaped(value)
            for key, value, _, _ in self.parameters.values()
        }
        found = {name: getattr(self, name) for name in (*QUANTITIES, "frequentist", "bayesian", "verdicts")}
        explanation = {} if self.shape else {"explanation": wording.explanation(self)}
        return {"inputs": inputs, **found, **self.sampled, **explanation, "notes": self.notes}

    def __repr__(self) -> str:
        return f"Evidence of shape {self.shape}" if self.shape else wording.as_text(self)

    def _repr_html_(self) -> str | None:
        return None if self.shape else wording.as_html(self)
