"""All the results of `evidence`: both schools' numbers, and what the rules give."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from simlab.analysis.bayesian_quantities import BayesianQuantities, bayesian_quantity
from simlab.numerics.arrays import Floats, Real
from simlab.numerics.batch import ignore_fp_errors
from simlab.parts import Capability
from simlab.rules.base import Rule
from simlab.verdicts import VERDICTS

Verdict = str | NDArray[np.str_] | NDArray[np.object_]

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


class Quantities(BayesianQuantities):
    """The numbers of `simlab.Evidence`, which describes them. It adds the ways to show them."""

    @cached_property
    def further_numbers(self) -> dict[str, Real]:
        """What a plugin's analysis returns besides the usual results, by name."""
        numbers = self.judgement.observation.further_numbers
        return {name: self.rows.shaped(values) for name, values in numbers.items()}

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

    @bayesian_quantity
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
    def frequentist(self) -> Verdict | None:
        """The verdict of the chosen frequentist rule."""
        return self.verdicts.get(self.judgement.chosen.frequentist.name)

    @property
    def bayesian(self) -> Verdict | None:
        """The verdict of the chosen Bayesian rule."""
        return self.verdicts.get(self.judgement.chosen.bayesian.name)


def _verdict_words(rule: Rule, x: Floats) -> NDArray[np.str_]:
    return np.array(VERDICTS)[rule.judge(x)]
