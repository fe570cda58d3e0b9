"""Every measure, as sums for the one estimator."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simlab.measures import tallies as column
from simlab.measures.estimator import (
    Array,
    Rate,
    Sums,
    bounded_mean_error,
    delta_error,
    magnitude_error,
    rate_error,
    ratio,
)

# Sets of outcomes, as masks over [truth, pair of verdicts].
_truth, _frequentist, _bayesian = np.indices((2, 3, 3)).reshape(3, 2, 9)
H0, H1, ALL = _truth == 0, _truth == 1, _truth >= 0
REJECTS, BAYES_REJECTS, BAYES_ACCEPTS, BAYES_UNDECIDED = (
    _frequentist == 0,
    *(_bayesian == v for v in range(3)),
)
ACCEPTS, UNDECIDED = _frequentist == 1, _frequentist == 2
LINDLEY, REVERSE = REJECTS & BAYES_ACCEPTS, BAYES_REJECTS & ~REJECTS
_ONLY_H0, _EITHER_TRUTH = np.array([True, False]), np.array([True, True])  # masks over [truth]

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
_KINDS = np.array([[event & given, ~event & given] for event, given in VERDICT_MEASURES.values()])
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


def can_occur(measure: str, frequentist: Collection[int], bayesian: Collection[int]) -> bool:
    """Whether a measure can have an event, if each school gives only the verdicts with these codes."""
    if measure not in VERDICT_MEASURES:
        return True
    event, given = VERDICT_MEASURES[measure]
    possible = np.isin(_frequentist, list(frequentist)) & np.isin(_bayesian, list(bayesian))
    return bool(np.any(event & given & possible))


@dataclass
class Sample:
    """A batch's tallies, or the exact probabilities in their place, with what weighs them."""

    tallies: Array
    weights: Array  # [cell, truth]; None if the truths were drawn
    error_cost: Array
    look_sizes: Array  # [cell, look]
    sharp_null: Array = False  # [cell]: theta is known to equal theta0 under H0

    @cached_property
    def _verdict_counts(self) -> Array:
        """[measure, kind, cell, truth]. The truths lie apart in memory, which makes sums over them quick."""
        pairs = np.ascontiguousarray(self.tallies[..., column.VERDICT_PAIRS].transpose(1, 2, 0))
        return np.einsum("mktv,tvc->mktc", _KINDS.astype(float), pairs).swapaxes(2, 3)

    @cached_property
    def _studies(self) -> Array:
        """[cell, truth]: the replicates that gave a result."""
        return np.asfortranarray(self.tallies[..., column.STUDIES])

    @cached_property
    def drawn(self) -> Array:
        """[cell, truth]: the replicates, failed ones included."""
        return np.asfortranarray(self._studies + self.tallies[..., column.FAILURES])

    @cached_property
    def _can_have_effect(self) -> Array:
        """[cell, truth]: whether theta can differ from theta0."""
        return ~(np.reshape(self.sharp_null, (-1, 1)) & _ONLY_H0)

    def weights_for(self, name: str) -> Array:
        """A measure given one truth needs no lambda, and so exists at lambda 0 and 1 too."""
        given = VERDICT_MEASURES.get(name, (ALL, ALL))[1]
        truth = 0 if given is H0 or name == MEAN_N[0] else 1 if given is H1 or name == MEAN_N[1] else None
        return self.weights if truth is None or self.weights is None else np.eye(2)[truth]

    def rate(self, name: str) -> Rate:
        """The counts behind any measure but the `MEANS`."""
        tallies, n = self.tallies, self.drawn
        if name in VERDICT_MEASURES:
            place = list(VERDICT_MEASURES).index(name)
            events, misses = self._verdict_counts[place]
            can_hit, can_miss = _KINDS[place].any(axis=2)
            value = np.where(_ONLY_H0, np.reshape(self.error_cost, (-1, 1)), 1.0) if "loss" in name else 1.0
            return Rate(events, events + misses, n, can_hit, can_miss, value)
        if name == SAMPLED_POSTERIOR:
            kept = tallies[..., column.IN_WINDOW]
            return Rate(kept * _ONLY_H0, kept, n, _ONLY_H0, ~_ONLY_H0)
        rejections = tallies[..., :3].sum(axis=2)
        events, given = {
            FAMILYWISE: (column.ANY_NULL_REJECTED, self._studies),
            "prior_conflict_rate": (column.IN_CONFLICT, self._studies),
            "wrong_sign_rate": (column.WRONG_SIGN, rejections),
            "replication_rate": (column.REPLICATED, rejections),
            "false_ship_rate": (column.FALSELY_SHIPPED, tallies[..., column.SHIPPED]),
            "bayes_false_ship_rate": (column.BAYES_FALSELY_SHIPPED, tallies[..., column.BAYES_SHIPPED]),
        }[name]
        # With no effect, no sign is wrong and no shipping is right.
        can_hit = self._can_have_effect if name == "wrong_sign_rate" else _EITHER_TRUTH
        can_miss = self._can_have_effect if name.endswith("false_ship_rate") else _EITHER_TRUTH
        return Rate(tallies[..., events], given, n, can_hit, can_miss)

    def _stops(self) -> Array:
        """[cell, truth, look]: the studies that ended there."""
        return self.tallies[..., column.STOPS :].reshape(len(self.tallies), 2, -1, 3).sum(axis=3)

    def sums(self, name: str) -> Sums:
        if name == "exaggeration":
            return Sums(self.drawn, *np.moveaxis(self.tallies[..., column.MAGNITUDES], 2, 0))
        if name not in MEAN_N:
            return self.rate(name).sums()
        stops = self._stops() * np.eye(2)[MEAN_N.index(name)][:, None]
        d, y, yy = ((stops * self.look_sizes[:, None] ** power).sum(axis=2) for power in range(3))
        return Sums(self.drawn, y, d, yy, y, d)

    def estimate(self, name: str) -> Array:
        """The measure in each cell; NaN where its condition never occurred."""
        return ratio(self.sums(name), self.weights_for(name))

    def standard_error(self, name: str, pessimistic: bool = False) -> Array:
        """The error of `estimate`. If `pessimistic`, a rate's is at least that at its Wilson bound."""
        weights = self.weights_for(name)
        if name in MEAN_N:
            return bounded_mean_error(self._stops()[:, MEAN_N.index(name)], self.look_sizes)
        if name == "exaggeration":
            discoveries = self.tallies[..., column.REAL_DISCOVERIES]
            return magnitude_error(self.sums(name), discoveries, self._can_have_effect, weights)
        rate = self.rate(name)
        error = rate_error(rate, weights)
        return np.fmax(error, delta_error(rate.pessimistic().sums(), weights)) if pessimistic else error

    def events(self, name: str) -> Array:
        """How many replicates a measure rests on."""
        if name in MEAN_N:
            counted = self._studies * np.eye(2)[MEAN_N.index(name)]
        elif name == "exaggeration":
            counted = self.tallies[..., column.REAL_DISCOVERIES]
        else:
            counted = self.rate(name).events
        return (counted * self._has_weight(name)).sum(axis=1)

    def can_have_events(self, name: str) -> Array:
        """False where lambda is 0 or 1, and the only truth that could give an event never holds."""
        if name in MEAN_N:
            return np.True_
        strata = self._can_have_effect if name == "exaggeration" else self.rate(name).can_hit
        return np.any(strata & self._has_weight(name), axis=-1)

    def _has_weight(self, name: str) -> Array:
        weights = self.weights_for(name)
        return _EITHER_TRUTH if weights is None else weights > 0
