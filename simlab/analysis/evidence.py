"""Both schools' judgement of data in hand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from simlab.analysis import sensitivity, table_columns, wording
from simlab.analysis.densities import Densities, prior_and_posterior
from simlab.analysis.explanation import explanation
from simlab.analysis.judgement import Judgement
from simlab.analysis.quantities import OF_THE_DATA, OF_THE_RULES, Quantities
from simlab.analysis.rows import Rows
from simlab.analysis.sampled_posterior import SampledPosterior
from simlab.data.record import DataRead
from simlab.errors import Caution, InputError
from simlab.keys.settings import Value
from simlab.numerics.arrays import Floats, Real
from simlab.numerics.batch import ignore_fp_errors
from simlab.parts import Capability
from simlab.rules.analyst import Analyst

if TYPE_CHECKING:
    from pandas import DataFrame

PLOTTED_LAMBDAS = np.linspace(0.005, 0.995, 100)
SAMPLED_NAMES = (  # in `to_dict`, for the fields of `SampledPosterior`
    "window",
    "replicates",
    "accepted",
    "sampled_posterior_null",
    "sampled_posterior_null_mcse",
    "sampled_posterior_null_exact",
)
OTHER_ENTRIES = ("inputs", "explanation", *SAMPLED_NAMES)  # of `to_dict`, which are not attributes


class PosteriorSurface(NamedTuple):
    """P(H0 given data) across other beliefs than the analyst's own."""

    lambdas: Floats
    widths: Floats | None  # None if the prior has no width to vary
    posterior: Floats  # [width, lambda]
    width_name: str
    own: tuple[float, float]  # the analyst's lambda and width


class Evidence(Quantities):
    """What both schools make of some data. `simlab.evidence` returns it; print it for a table and a summary.

    Each number is a float, or an array if any input was one, and is worked out on first use. None means
    that it does not apply. In arrays, a row to which it does not apply has NaN, or None for a verdict.
    Each of the `further_results` of your own rule is an attribute too.

    Attributes
    ----------
    estimate, interval
        theta, and the ends of its two-sided 1 - alpha confidence interval.
    difference, difference_interval
        For a t test on means, the same in the data's units.
    control_mean, treated_mean, lift, lift_interval
        For two groups: the mean or the rate of each, and the gain over the control as a share of it.
    statistic, p_value
        The test of the sharp null. With `best_of`, the p-value and every interval allow for so many tests.
    tested_df, residual_df
        The degrees of freedom of an F. A chi-square has only the first.
    always_valid_p
        min(1, 1 / BF10), where that is a p-value that holds however often the data were looked at.
    welch_p_value, student_is_unsound
        For two means with their sds: Welch's p-value, and whether Student's test is far off its level.
    log_bf10, log_bf01, bf10, bf01, posterior_null
        The Bayes factor, and P(H0 given data).
    probability_greater
        P(theta > theta0 given data) under the uncut prior with no mass on H0: the chance to beat the control.
    min_bf01, min_posterior_null
        The -e p log p bound.
    conflict_p_value
        Small when the data are unlike anything that the prior predicts.
    lambda_flip, prior_scale_flip
        The P(H0), and the width of the prior, at which the Bayesian verdict changes.
    margin_alpha, tost_p_value, log_bf10_interval
        With a `margin`: the level that it implies, the equivalence test, and outside against inside.
    sampled_posterior_null, sampled_posterior_null_mcse
        With `replicates`: the posterior by rejection sampling, and its standard error.
    further_numbers
        For a plugin: whatever else its analysis returns, by name.
    verdicts, frequentist, bayesian
        The verdict of every rule that applies, by name, and of the two that were chosen.
    cautions, notes
        What to know before trusting the numbers: as `simlab.Caution` objects, and as text. A caution's
        `row` is a position in the flattened arrays.
    data_read
        With `data`: the columns and their roles, and each sample's n, mean, sd, range, unit and
        missing values.
    shape
        The shape that the inputs broadcast to.
    """

    def __init__(
        self,
        judgement: Judgement,
        rows: Rows,
        cautions: list[Caution],
        sampled: SampledPosterior | None,
        data_read: DataRead | None = None,
    ) -> None:
        super().__init__(judgement, rows, cautions, sampled)
        self.data_read = data_read
        for name, rule in self.givers.items():
            is_taken = name in vars(self) or hasattr(Evidence, name) or name in OTHER_ENTRIES
            if is_taken and name not in OF_THE_RULES:
                message = f"the rule `{rule.name}` gives a result `{name}`, as `evidence` does: rename it"
                raise InputError(message, rule.school)

    def __getattr__(self, name: str) -> Real | None:
        """A further result of a user's rule."""
        if name in vars(self).get("givers", ()):
            return self.further_result(name)
        usual: Real | None = object.__getattribute__(self, name)  # raises the usual error
        return usual

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.givers})

    @ignore_fp_errors
    def posterior_surface(self) -> PosteriorSurface:
        """For plots: the posterior across lambda and the width of the prior, for one set of data."""
        analyst = self.analyst
        widths, log_bf10, own_width = None, self._log_bf10, np.nan
        if curve := self.bayes_factor_curve():
            widths, log_bf10, _, (own_width, _) = curve
        posterior = analyst.replace(assumed_lambda=PLOTTED_LAMBDAS).posterior_null(log_bf10[:, None])
        own = float(analyst.assumed_lambda), own_width
        return PosteriorSurface(PLOTTED_LAMBDAS.copy(), widths, posterior, analyst.prior.width_name, own)

    @ignore_fp_errors
    def bayes_factor_curve(self) -> sensitivity.BayesFactorCurve | None:
        """For plots: log BF10 across widths of the prior; None if it has no width to vary."""
        analyst = self._plotted_analyst()
        if not sensitivity.has_width(analyst.whole_prior) or not analyst.model.can(Capability.INTERVALS):
            return None
        own = float(sensitivity.width(analyst.whole_prior)), float(self._log_bf10[0])
        widths, log_bf10 = sensitivity.across_widths(analyst, self._x)
        return sensitivity.BayesFactorCurve(widths, log_bf10, analyst.prior.width_name, own)

    @ignore_fp_errors
    def densities(self) -> Densities | None:
        """For plots: the prior and the posterior of theta under H1; None if the prior is no such density."""
        analyst = self._plotted_analyst()
        has_density = sensitivity.has_width(analyst.whole_prior) and analyst.model.can(Capability.INTERVALS)
        return prior_and_posterior(analyst, self._x) if has_density else None

    def _plotted_analyst(self) -> Analyst:
        if self.shape:
            raise InputError("a plot takes one set of data, not arrays")
        if not self.analyst.has_prior:
            raise InputError("the plot is of the posterior, so it needs a `prior` and a Bayesian rule")
        return self.analyst

    def to_dict(self) -> dict[str, Any]:
        """Everything, as `--json` prints it: the `inputs` with their defaults, each result, and the notes."""
        parameters = self.judgement.parameters.values()
        found: dict[str, object] = {
            "inputs": {parameter.key.column: self._as_given(parameter.value) for parameter in parameters}
        }
        for name in (*OF_THE_DATA, *OF_THE_RULES, *self.givers, "frequentist", "bayesian", "verdicts"):
            found[name] = getattr(self, name)
        if self.further_numbers:
            found["further_numbers"] = self.further_numbers
        if self.data_read:
            found["data_read"] = self.data_read.to_dict()
        if self.sampled:
            found.update(zip(SAMPLED_NAMES, self.sampled, strict=True))
        if not self.shape:
            found["explanation"] = explanation(self)
        return found | {"notes": self.notes}

    def to_frame(self, results: Sequence[str] | str = ()) -> DataFrame:
        """A row for each study: the inputs that were given, the usual results and the verdicts.

        Parameters
        ----------
        results
            Further attributes to give columns, such as ``interval``; or ``all``.
        """
        from pandas import DataFrame

        wanted = table_columns.wanted_results(results)
        table_columns.check_results(wanted, self.givers)
        inputs = {
            name.replace(".", "_"): table_columns.as_column(self._as_given(value), self.rows.size)
            for name, value in self.judgement.settings.values.items()
        }
        return DataFrame(inputs | table_columns.result_columns(self, wanted))

    def _as_given(self, value: Value) -> Value:
        """Numbers have the shape of the inputs. A word or a plain list is the same in every row."""
        return value if isinstance(value, str | tuple) else self.rows.shaped(value)

    def __repr__(self) -> str:
        return f"Evidence of shape {self.shape}" if self.shape else wording.as_text(self)

    def _repr_html_(self) -> str | None:
        return None if self.shape else wording.as_html(self)
