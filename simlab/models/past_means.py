"""The standardised difference of each past study of two means, for `fit`."""

import numpy as np

from simlab.models.past_studies import Arm, PastStudies, StudyEstimates

FEW = 10  # the least group size at which a normal curve is close to the likelihood


def _standardised_differences(control: Arm, treated: Arm) -> StudyEstimates:
    """Hedges' (1981) g = J d, with J = 1 - 3 / (4 df - 1) and d the difference over the pooled sd.

    Its variance is (sd1^2 / n1 + sd2^2 / n2) / pooled sd^2 + g^2 / (2 (n1 + n2)). Each arm has its own
    sd there, as otherwise unequal arms with unequal sds would make chance look like effects.
    """
    arms = (control, treated)
    size = control["n"] + treated["n"]
    df = size - 2
    pooled_variance = sum((arm["n"] - 1) * arm["sd"] ** 2 for arm in arms) / df
    d = (treated["mean"] - control["mean"]) / np.sqrt(pooled_variance)
    g = (1 - 3 / (4 * df - 1)) * d
    variance = sum(arm["sd"] ** 2 / arm["n"] for arm in arms) / pooled_variance + g**2 / (2 * size)
    return StudyEstimates(g, np.sqrt(variance), np.minimum(control["n"], treated["n"]) < FEW)


PAST_MEANS = PastStudies(
    treated={"n": "n", "mean": "mean", "sd": "sd"},
    control={"n": "n2", "mean": "mean2", "sd": "sd2"},
    estimate=_standardised_differences,
    theta="Cohen's d, the treated mean minus the control's over the pooled sd",
    rough=f"fewer than {FEW} observations in an arm",
)
