"""The Bayesian's numbers in `evidence`: Bayes factors and posterior probabilities."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, wraps

import numpy as np

from simlab.analysis import sensitivity
from simlab.analysis.frequentist_quantities import FrequentistQuantities
from simlab.analysis.quantity import Owner, quantity
from simlab.numerics.arrays import Floats, Real
from simlab.parts import Capability


def bayesian_quantity(compute: Callable[[Owner], Real | None]) -> cached_property[Real | None]:
    """A quantity that is None where there is no Bayesian side."""

    @wraps(compute)
    def if_any(self: Owner) -> Real | None:
        return compute(self) if self.analyst.has_prior else None

    return quantity(if_any)


class BayesianQuantities(FrequentistQuantities):
    """The numbers that need a prior. Each is None without one."""

    @cached_property
    def _log_bf10(self) -> Floats:
        return self.analyst.log_bf10(self._x)

    @bayesian_quantity
    def log_bf10(self) -> Real:
        """The natural log of the Bayes factor for H1 over H0."""
        return self._log_bf10

    @bayesian_quantity
    def log_bf01(self) -> Real:
        """The natural log of the Bayes factor for H0 over H1."""
        return -self._log_bf10

    @bayesian_quantity
    def bf10(self) -> Real:
        """The Bayes factor for H1 over H0. It is infinite past 1e308; `log_bf10` is not."""
        return np.exp(self._log_bf10)

    @bayesian_quantity
    def bf01(self) -> Real:
        """The Bayes factor for H0 over H1."""
        return np.exp(-self._log_bf10)

    @bayesian_quantity
    def posterior_null(self) -> Real:
        """P(H0 given data)."""
        return self.analyst.posterior_null(self._log_bf10)

    @bayesian_quantity
    def probability_greater(self) -> Real | None:
        """P(theta > theta0 given data), under the prior before any cut to one side, with no mass on H0."""
        model, prior = self.analyst.model, self.analyst.whole_prior
        is_signed = model.has_sides and not self.judgement.observation.is_unsigned
        if not (is_signed and model.can(Capability.PRIOR) and prior.has_spread):
            return None
        return np.exp(self.analyst.log_posterior_tail(self._x, model.null, below=False, prior=prior))

    @bayesian_quantity
    def min_posterior_null(self) -> Real | None:
        """P(H0 given data) if the Bayes factor were `min_bf01`."""
        return None if self.p_value is None else self.analyst.posterior_null(-np.log(self._min_bf01))

    @bayesian_quantity
    def conflict_p_value(self) -> Real | None:
        """Small when the data are far from anything that the prior under H1 predicts."""
        if not self.analyst.model.can(Capability.PREDICTIONS):
            return None
        return self.analyst.model.conflict_p_value(self._x, self.analyst.prior)

    @bayesian_quantity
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
