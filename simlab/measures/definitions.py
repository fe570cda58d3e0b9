"""Every measure, as sums for the one estimator."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simlab.measures import tallies as column
from simlab.measures.estimator import Array, Rate, Sums, ratio, standard_error

# Sets of outcomes, as masks over [truth, pair of verdicts].
_truth, _frequentist, _bayesian = np.indices((2, 3, 3)).reshape(3, 2, 9)
H0, H1, ALL = _truth == 0, _truth == 1, _truth >= 0
REJECTS, BAYES_REJECTS, BAYES_ACCEPTS, BAYES_UNDECIDED = (
    _frequentist == 0,
    *(_bayesian == v for v in range(3)),
)
ACCEPTS, UNDECIDED = _frequentist == 1, _frequentist == 2
LINDLEY, REVERSE = REJECTS & BAYES_ACCEPTS, BAYES_REJECTS & ~REJECTS

VERDICT_MEASURES = {  # name: (event, condition)
    "type1_error": (REJECTS, H0),
    "power": (REJECTS, H1),
    "rejection_rate": (REJECTS, ALL),
    "false_discovery_rate": (H0, REJECTS),
    "accept_h0": (ACCEPTS, H0),
    "accept_h1": (ACCEPTS, H1),
    "undecided_h0": (UNDECIDED, H0),
    "undecided_h1": (UNDECIDED, H1),
    "bayes_type1_error": (BAYES_REJECTS, H0),
    "bayes_power": (BAYES_REJECTS, H1),
    "bayes_rejection_rate": (BAYES_REJECTS, ALL),
    "bayes_false_discovery_rate": (H0, BAYES_REJECTS),
    "bayes_accept_h0": (BAYES_ACCEPTS, H0),
    "bayes_accept_h1": (BAYES_ACCEPTS, H1),
    "bayes_undecided_h0": (BAYES_UNDECIDED, H0),
    "bayes_undecided_h1": (BAYES_UNDECIDED, H1),
    "lindley_rate": (LINDLEY, ALL),
    "reverse_rate": (REVERSE, ALL),
    "disagreement_rate": (LINDLEY | REVERSE, ALL),
    "mismatch_rate": (REJECTS != BAYES_REJECTS, ALL),
    "lindley_given_rejection": (BAYES_ACCEPTS, REJECTS),
    "unsupported_given_rejection": (~BAYES_REJECTS, REJECTS),
    "null_given_lindley": (H0, LINDLEY),
    "expected_loss": (H0 == REJECTS, ALL),
    "bayes_expected_loss": (H0 == BAYES_REJECTS, ALL),
}
_KINDS = np.array([[event & given, ~event & given, ~given] for event, given in VERDICT_MEASURES.values()])
MEAN_N = ("mean_n_h0", "mean_n_h1")
OPTIONAL = (
    "wrong_sign_rate",
    "false_ship_rate",
    "bayes_false_ship_rate",
    "exaggeration",
    "replication_rate",
    "prior_conflict_rate",
)
MEANS = (*MEAN_N, "exaggeration")  # the measures that are not rates
FAMILYWISE, SAMPLED_POSTERIOR = "familywise_error", "sampled_posterior_null"
ALL_MEASURES = (*VERDICT_MEASURES, *MEAN_N, FAMILYWISE, *OPTIONAL, SAMPLED_POSTERIOR)
UNCONDITIONAL = (
    *(name for name, (_, given) in VERDICT_MEASURES.items() if any(given is mask for mask in (H0, H1, ALL))),
    FAMILYWISE,
    "prior_conflict_rate",
    SAMPLED_POSTERIOR,  # conditional, but the only measure of its cells
)


def verdicts_needed(measure: str) -> set[str]:
    """Whose verdicts a measure depends on, and "acceptance" if it tells the Bayesian's other two apart."""
    if measure not in VERDICT_MEASURES:
        return set() if measure in MEAN_N else {"bayesian" if measure.startswith("bayes") else "frequentist"}
    masks = np.array(VERDICT_MEASURES[measure]).reshape(2, 2, 3, 3)
    changes = {
        "frequentist": np.diff(masks, axis=2),
        "bayesian": np.diff(masks),
        "acceptance": np.diff(masks[..., 1:]),
    }
    return {name for name, changed in changes.items() if changed.any()}


@dataclass
class Sample:
    """A batch's tallies, or the exact probabilities in their place, with what weighs them."""

    tallies: Array
    weights: Array  # [cell, truth]; None if the truths were drawn
    error_cost: Array
    look_sizes: Array  # [cell, look]

    @cached_property
    def _verdict_counts(self) -> Array:
        """[measure, kind, cell, truth]. The truths lie apart in memory, which makes sums over them quick."""
        pairs = np.ascontiguousarray(self.tallies[..., column.VERDICT_PAIRS].transpose(1, 2, 0))
        return np.einsum("mktv,tvc->mktc", _KINDS[:, :2].astype(float), pairs).swapaxes(2, 3)

    @cached_property
    def _studies(self) -> Array:
        return np.asfortranarray(self.tallies[..., column.STUDIES])

    def weights_for(self, name: str) -> Array:
        """A measure given one truth needs no lambda, and so exists at lambda 0 and 1 too."""
        given = VERDICT_MEASURES.get(name, (ALL, ALL))[1]
        truth = 0 if given is H0 or name == MEAN_N[0] else 1 if given is H1 or name == MEAN_N[1] else None
        return self.weights if truth is None or self.weights is None else np.eye(2)[truth]

    def rate(self, name: str) -> Rate:
        tallies, n = self.tallies, self._studies
        if name in VERDICT_MEASURES:
            place = list(VERDICT_MEASURES).index(name)
            (events, misses), kinds = self._verdict_counts[place], _KINDS[place]
            cost = np.where([True, False], np.reshape(self.error_cost, (-1, 1)), 1.0)
            return Rate(events, events + misses, n, kinds.any(axis=2), cost if name.endswith("loss") else 1.0)
        if name == SAMPLED_POSTERIOR:
            kept = tallies[..., column.IN_WINDOW]
            return Rate(kept * [1, 0], kept, n, np.array([[1, 0], [0, 1], [1, 1]]))
        rejections = tallies[..., :3].sum(axis=2)
        events, given = {
            FAMILYWISE: (column.ANY_NULL_REJECTED, n),
            "prior_conflict_rate": (column.IN_CONFLICT, n),
            "wrong_sign_rate": (column.WRONG_SIGN, rejections),
            "replication_rate": (column.REPLICATED, rejections),
            "false_ship_rate": (column.FALSELY_SHIPPED, tallies[..., column.SHIPPED]),
            "bayes_false_ship_rate": (column.BAYES_FALSELY_SHIPPED, tallies[..., column.BAYES_SHIPPED]),
        }[name]
        return Rate(tallies[..., events], given, n, np.array([[1, 1], [1, 1], [given is not n] * 2]))

    def sums(self, name: str, extra_stops: float = 0.0) -> Sums:
        n = self._studies
        if name == "exaggeration":
            return Sums(n, *np.moveaxis(self.tallies[..., column.MAGNITUDES], 2, 0))
        if name not in MEAN_N:
            return self.rate(name).sums()
        stops = self.tallies[..., column.STOPS :].reshape(len(n), 2, -1, 3).sum(axis=3)
        stops[..., [0, -1]] += extra_stops
        n = stops.sum(axis=2)
        stops = stops * np.eye(2)[MEAN_N.index(name)][:, None]
        d, y, yy = ((stops * self.look_sizes[:, None] ** power).sum(axis=2) for power in range(3))
        return Sums(n, y, d, yy, y, d)

    def estimate(self, name: str) -> Array:
        return ratio(self.sums(name), self.weights_for(name))

    def standard_error(self, name: str, pessimistic: bool = False) -> Array:
        if name in MEAN_N:  # half a stop more at the first look and at the last, as for rates
            return standard_error(self.sums(name, 0.5), self.weights_for(name))
        if name == "exaggeration":  # the spread is itself estimated: Student's t has this variance
            k = self.events(name)
            widening = np.sqrt(k / np.where(k > 3, k - 3, np.nan))
            return widening * standard_error(self.sums(name), self.weights_for(name))
        rate = self.rate(name).pessimistic() if pessimistic else self.rate(name)
        return standard_error(rate.smoothed().sums(), self.weights_for(name))

    def events(self, name: str) -> Array:
        """How many replicates a measure rests on."""
        if name in MEANS:
            counted = self.tallies[..., column.STUDIES if name in MEAN_N else column.REAL_DISCOVERIES]
        else:
            counted = self.rate(name).events
        weights = self.weights_for(name)
        return (counted if weights is None else counted * (weights > 0)).sum(axis=1)
