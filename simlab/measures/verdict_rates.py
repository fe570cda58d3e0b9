"""The measures that follow from the truth and the two verdicts alone. Every cell has them."""

from collections.abc import Collection

import numpy as np

from simlab.keys.declaration import POSITIVE, Key
from simlab.measures.base import RateMeasure
from simlab.measures.estimator import Rate
from simlab.measures.tallies import ONLY_H0, Sample
from simlab.numerics.arrays import Floats, Mask
from simlab.verdicts import ACCEPT, REJECT, SCHOOLS, UNDECIDED, VERDICTS

ERROR_COST = Key("error_cost", POSITIVE, 1.0, "the cost of a false rejection, against 1 for a miss")

# Sets of outcomes, as masks over [truth, pair of verdicts].
_truth, _frequentist, _bayesian = np.indices((2, 3, 3)).reshape(3, 2, 9)
H0: Mask = _truth == 0
H1 = ~H0
ALL = H0 | H1
REJECTS: Mask = _frequentist == REJECT
ACCEPTS: Mask = _frequentist == ACCEPT
IS_UNDECIDED: Mask = _frequentist == UNDECIDED
BAYES_REJECTS: Mask = _bayesian == REJECT
BAYES_ACCEPTS: Mask = _bayesian == ACCEPT
BAYES_IS_UNDECIDED: Mask = _bayesian == UNDECIDED
LINDLEY = REJECTS & BAYES_ACCEPTS
REVERSE = BAYES_REJECTS & ~REJECTS


class VerdictRate(RateMeasure):
    """P(event given a condition), where both are sets of outcomes."""

    def __init__(self, name: str, label: str, event: Mask, given: Mask, meaning: str = "") -> None:
        self.name, self.label, self.meaning = name, label, meaning or label
        self.hits, self.misses = event & given, ~event & given
        self.truth = next((truth for truth, mask in enumerate((H0, H1)) if given is mask), None)
        self.sets_precision = self.truth is not None or given is ALL

        # Axes: hit or miss, truth, the frequentist's verdict, the Bayesian's.
        outcomes = np.array([self.hits, self.misses]).reshape(2, 2, 3, 3)
        changes = [np.diff(outcomes, axis=axis) for axis in (2, 3)]
        self.schools = frozenset(
            school for school, change in zip(SCHOOLS, changes, strict=True) if change.any()
        )
        self.tells_acceptance = bool(changes[0][:, :, ACCEPT].any() or changes[1][..., ACCEPT].any())

    def rate(self, sample: Sample) -> Rate:
        hits, given = sample.count(self.hits), sample.count(self.hits | self.misses)
        return Rate(hits, given, sample.drawn, np.any(self.hits, axis=1), np.any(self.misses, axis=1))

    def weights(self, sample: Sample) -> Floats | None:
        """A rate given one truth needs no lambda, and so exists at lambda 0 and 1 too."""
        return sample.weights if self.truth is None or sample.weights is None else np.eye(2)[self.truth]

    def can_occur(self, frequentist: Collection[str], bayesian: Collection[str]) -> bool:
        words = np.array(VERDICTS)
        possible = np.isin(words[_frequentist], list(frequentist)) & np.isin(words[_bayesian], list(bayesian))
        return bool(np.any(self.hits & possible))


class ExpectedLoss(VerdictRate):
    """The mean of a school's two error rates, weighted by `error_cost` x lambda and by 1 - lambda."""

    keys = (ERROR_COST,)

    def __init__(self, name: str, label: str, rejects: Mask) -> None:
        meaning = "the mean of the two error rates, weighted by `error_cost` x `lambda` and 1 - `lambda`"
        super().__init__(name, label, event=(H0 & rejects) | (H1 & ~rejects), given=ALL, meaning=meaning)

    def rate(self, sample: Sample) -> Rate:
        costs = np.where(ONLY_H0, np.reshape(sample.error_cost, (-1, 1)), 1.0)
        return super().rate(sample)._replace(value=costs)


VERDICT_RATES = (
    VerdictRate("type1_error", "P(frequentist rejects | H0)", event=REJECTS, given=H0),
    VerdictRate("power", "P(frequentist rejects | H1)", event=REJECTS, given=H1),
    VerdictRate("rejection_rate", "P(frequentist rejects)", event=REJECTS, given=ALL),
    VerdictRate("false_discovery_rate", "P(H0 | frequentist rejects)", event=H0, given=REJECTS),
    VerdictRate("accept_h0", "P(frequentist accepts | H0)", event=ACCEPTS, given=H0),
    VerdictRate("accept_h1", "P(frequentist accepts | H1)", event=ACCEPTS, given=H1),
    VerdictRate("undecided_h0", "P(frequentist is undecided | H0)", event=IS_UNDECIDED, given=H0),
    VerdictRate("undecided_h1", "P(frequentist is undecided | H1)", event=IS_UNDECIDED, given=H1),
    VerdictRate("bayes_type1_error", "P(Bayesian rejects | H0)", event=BAYES_REJECTS, given=H0),
    VerdictRate("bayes_power", "P(Bayesian rejects | H1)", event=BAYES_REJECTS, given=H1),
    VerdictRate("bayes_rejection_rate", "P(Bayesian rejects)", event=BAYES_REJECTS, given=ALL),
    VerdictRate("bayes_false_discovery_rate", "P(H0 | Bayesian rejects)", event=H0, given=BAYES_REJECTS),
    VerdictRate("bayes_accept_h0", "P(Bayesian accepts | H0)", event=BAYES_ACCEPTS, given=H0),
    VerdictRate("bayes_accept_h1", "P(Bayesian accepts | H1)", event=BAYES_ACCEPTS, given=H1),
    VerdictRate("bayes_undecided_h0", "P(Bayesian is undecided | H0)", event=BAYES_IS_UNDECIDED, given=H0),
    VerdictRate("bayes_undecided_h1", "P(Bayesian is undecided | H1)", event=BAYES_IS_UNDECIDED, given=H1),
    VerdictRate("lindley_rate", "P(frequentist rejects, Bayesian accepts)", event=LINDLEY, given=ALL),
    VerdictRate("reverse_rate", "P(only the Bayesian rejects)", event=REVERSE, given=ALL),
    VerdictRate("disagreement_rate", "P(the schools disagree)", event=LINDLEY | REVERSE, given=ALL),
    VerdictRate("mismatch_rate", "P(only one school rejects)", event=REJECTS ^ BAYES_REJECTS, given=ALL),
    VerdictRate(
        "lindley_given_rejection",
        "P(Bayesian accepts | frequentist rejects)",
        event=BAYES_ACCEPTS,
        given=REJECTS,
    ),
    VerdictRate(
        "unsupported_given_rejection",
        "P(Bayesian does not reject | frequentist rejects)",
        event=~BAYES_REJECTS,
        given=REJECTS,
    ),
    VerdictRate("null_given_lindley", "P(H0 | Lindley disagreement)", event=H0, given=LINDLEY),
    ExpectedLoss("expected_loss", "the frequentist's expected loss", REJECTS),
    ExpectedLoss("bayes_expected_loss", "the Bayesian's expected loss", BAYES_REJECTS),
)
