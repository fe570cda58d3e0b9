"""The log ratio of each past A/B test, for `fit`."""

import numpy as np
from scipy import special

from simlab.models.past_studies import Arm, PastStudies, StudyEstimates
from simlab.models.two_proportions.table import Table
from simlab.numerics.arrays import Floats

FEW = 5  # the least count at which a normal curve is close to the likelihood
NEAR_ZERO = 0.01  # in standard errors; nearer to 0, rounding spoils the deviance


def _deviance(table: Table) -> Floats:
    """G^2, which is twice the log of the likelihood ratio of two rates against one."""
    control, treated = table.groups
    size = control.size + treated.size
    success_rate = (control.successes + treated.successes) / size
    failure_rate = (control.failures + treated.failures) / size
    halves = [
        special.kl_div(group.successes, group.size * success_rate)
        + special.kl_div(group.failures, group.size * failure_rate)
        for group in table.groups
    ]
    deviance: Floats = 2 * np.sum(halves, axis=0)
    return deviance


def _log_ratios(control: Arm, treated: Arm) -> StudyEstimates:
    """The log ratio, with the error |estimate| / G.

    The normal curve then has the likelihood's own height at its peak, over that at 0, which is what
    decides lambda. With large counts this is the usual error; with small ones it is closer.
    """
    table = Table(
        control["successes"],
        control["n"] - control["successes"],
        treated["successes"],
        treated["n"] - treated["successes"],
    )
    estimates, usual = table.estimate(), table.width()
    is_near_zero = np.abs(estimates) < NEAR_ZERO * usual
    errors = np.where(is_near_zero, usual, np.abs(estimates) / np.sqrt(_deviance(table)))
    has_successes = table.successes + table.successes2 > 0
    return StudyEstimates(estimates, np.where(has_successes, errors, np.inf), table.least_count() < FEW)


PAST_COUNTS = PastStudies(
    control={"n": "n", "successes": "successes"},
    treated={"n": "n2", "successes": "successes2"},
    estimate=_log_ratios,
    theta="the log of the treated rate over the control's",
    rough=f"fewer than {FEW} successes or failures in an arm",
)
