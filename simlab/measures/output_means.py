"""The means of the further numbers that a plugin's analysis returns."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from simlab.measures.base import Measure, Studies
from simlab.measures.estimator import Rate, Sums, delta_error, rate_error
from simlab.measures.exact_sums import digits, places
from simlab.measures.tallies import EITHER_TRUTH, TRUTHS, Sample
from simlab.numerics.arrays import Floats, Mask

RANGE_BITS = 240
LARGEST_OUTPUT = 1e72  # just under 2^RANGE_BITS
VALUE_PLACES, SQUARE_PLACES = places(RANGE_BITS), places(2 * RANGE_BITS)
ROUNDING = 4 * np.finfo(float).eps  # of a mean square


def output_in(measure: str) -> str | None:
    """The X of a name of the form `mean_X_h0` or `mean_X_h1`."""
    match = re.fullmatch(r"mean_(.+)_h[01]", measure)
    return match[1] if match else None


class OutputMean(Measure):
    """The mean of one number of the analysis under one truth, where the study ended.

    If the number was not finite in some study, the mean is unknown: that of the others may be biased.
    """

    schools = frozenset()
    is_rate = False
    is_signed = True
    judges_each_study = True
    needs_theta = False

    def __init__(self, output: str, truth: int) -> None:
        self.output = output
        self.name = f"mean_{output}_{TRUTHS[truth].lower()}"
        self.label = self.meaning = f"mean {output}, under {TRUTHS[truth]}"
        self.requires = f"a plugin whose analysis returns `{output}`"
        self.own_stratum: Floats = np.eye(2)[truth]
        # The two truths have their own rows of the tallies, so their measures share these columns.
        self._unusable, self._not_binary = f"output {output}.unusable", f"output {output}.not_binary"
        self._values = tuple(f"output {output}.value{place}" for place in range(VALUE_PLACES.size))
        self._squares = tuple(f"output {output}.square{place}" for place in range(SQUARE_PLACES.size))
        self.accumulators = (self._unusable, self._not_binary, *self._values, *self._squares)

    def accumulate(self, studies: Studies) -> Sequence[Floats | Mask]:
        values = studies.output(self.output)
        is_usable = np.abs(values) <= LARGEST_OUTPUT
        values = np.where(is_usable, values, 0.0)
        is_binary = (values == 0) | (values == 1)
        return [~is_usable, ~is_binary, *digits(values, VALUE_PLACES), *digits(values**2, SQUARE_PLACES)]

    def weights(self, sample: Sample) -> Floats | None:
        return None if sample.weights is None else self.own_stratum

    def sums(self, sample: Sample) -> Sums:
        total = self._total(sample, self._values, VALUE_PLACES)
        squares = self._total(sample, self._squares, SQUARE_PLACES)
        studies = self.event_counts(sample)
        return Sums(n=sample.drawn, y=total, d=studies, yy=squares, yd=total, dd=studies)

    def estimate(self, sample: Sample) -> Floats:
        return np.where(self._count(sample, self._unusable) > 0, np.nan, super().estimate(sample))

    def standard_error(self, sample: Sample) -> Floats:
        """A number that has only been 0 or 1 has the error of a rate, which allows for unseen events."""
        sums, weights = self.sums(sample), self.weights(sample)
        as_rate = rate_error(Rate(sums.y, sums.d, sums.n, EITHER_TRUTH, EITHER_TRUTH), weights)
        # A spread that is tiny beside the mean is lost in the rounding of the squares.
        as_mean = delta_error(sums._replace(yy=sums.yy * (1 + ROUNDING)), weights)
        error = np.where(self._count(sample, self._not_binary) > 0, as_mean, as_rate)
        return np.where(np.isnan(self.estimate(sample)), np.nan, error)

    def event_counts(self, sample: Sample) -> Floats:
        return sample.studies * self.own_stratum

    def why_unknown(self, sample: Sample) -> tuple[Mask, str]:
        reason = (
            f"`{self.name}` is null where some study's `{self.output}` was missing, NaN or beyond "
            f"{LARGEST_OUTPUT:g} in size, as the mean of the others may be biased: return a finite number in "
            "every study."
        )
        return self._count(sample, self._unusable) > 0, reason

    def _count(self, sample: Sample, accumulator: str) -> Floats:
        """For each cell, the sum of one accumulator under its own truth."""
        return sample.total(accumulator) @ self.own_stratum

    def _total(self, sample: Sample, accumulators: tuple[str, ...], units: Floats) -> Floats:
        """[cell, truth]: a sum, from those of its digits; 0 under the other truth."""
        by_place = sample.tallies[..., sample.layout.columns(accumulators)] * units
        total: Floats = np.cumsum(by_place, axis=-1)[..., -1]  # in one order, whatever the number of cells
        return total * self.own_stratum


def output_means(outputs: Iterable[str]) -> list[Measure]:
    """The two measures of each of these numbers."""
    return [OutputMean(output, truth) for output in outputs for truth in range(len(TRUTHS))]
