"""Two proportions from pairs: McNemar's exact test, which is a binomial test on the pairs that disagree."""

from collections.abc import Mapping, Sequence

import numpy as np

from simlab.data.sample import Sample
from simlab.data.shape import Restated
from simlab.errors import InputError
from simlab.models.binomial import SUCCESSES, Binomial

# These are in the units of the log ratio, or describe independent groups.
UNPAIRED_KEYS = ("theta0", "margin", "risk_threshold", "baseline", "ratio", "test")
PRIOR_KEYS = ("prior.family", "prior.a", "prior.b")


def mcnemar(samples: Sequence[Sample], given: Mapping[str, object]) -> Restated:
    """The binomial test of whether a pair that disagrees is as likely to go either way (McNemar, 1947).

    Parameters
    ----------
    samples
        The control's outcomes and the other's, row by row.
    given
        The user's keys. Those that mean something else for independent groups are refused.
    """
    control, other = samples
    gained = other.take(other.values > control.values).size
    lost = other.take(other.values < control.values).size
    if not gained + lost:
        raise InputError("the two outcomes are the same in every pair, so McNemar's test has nothing to test")
    _refuse_unpaired_keys(given, instead=f"`{Binomial.name} --n {gained + lost} --successes {gained}`")
    notes = [
        f"This is McNemar's exact test: the binomial test on the {gained + lost:,} of {other.size:,} "
        f"pairs that disagree. The control alone succeeded in {lost:,}, and the other alone in {gained:,}.",
        "The proportion below is the other's share of those pairs, which is 0.5 if the two rates are equal. "
        "The Bayes factor's prior is on that share, and not on the rates; beta(1, 1) makes every share "
        "equally likely.",
    ]
    return Restated({"model": Binomial.name, "n": float(gained + lost), SUCCESSES.name: float(gained)}, notes)


def _refuse_unpaired_keys(given: Mapping[str, object], instead: str) -> None:
    advice = f"To judge the share of the pairs that disagree in any other way, use {instead}"
    for key in given:
        parent = key.partition(".")[0]
        if parent in UNPAIRED_KEYS or (parent == "prior" and key not in PRIOR_KEYS):
            raise InputError(f"`{key}` does not apply to McNemar's test of pairs: remove it. {advice}", key)
    a, b = (np.asarray(given.get(key, 1.0)) for key in ("prior.a", "prior.b"))
    if str(given.get("prior.family", "beta")) != "beta" or a.shape != b.shape or np.any(a != b):
        raise InputError(
            "for McNemar's test the prior is on the share of the pairs that disagree, and not on the rates "
            f"or their ratio: it is a beta with a = b. {advice}",
            "prior.family",
        )
