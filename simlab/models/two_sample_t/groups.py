"""What both tests of two means share: their keys, their data, and draws of groups with unequal sds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.noise import AFFECTED, Noise, normal_squares
from simlab.distributions.reading import Defaults
from simlab.keys.declaration import REAL, Choices, Domain, Key
from simlab.keys.reader import Reader
from simlab.models.base import SIZE_RATIO, Model, sample_size, second_size
from simlab.models.generator import THETA
from simlab.models.observation import MEAN, SD, DataUnits, FurtherResults
from simlab.models.scalar import ScalarModel
from simlab.models.t import DEFAULT_PRIOR, NULL_MEAN
from simlab.models.two_sample_t.summaries import Spreads, t_p_value
from simlab.numerics.arrays import Floats, Real

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

SECOND_SIZE = second_size(2)
TEST = Key(
    "test",
    Choices(("student", "welch")),
    "student",
    "`student`, which pools the variances; or `welch`, which lets them differ",
    role="analyst",
)
SD_RATIO = Key(
    "sd_ratio",
    Domain(1e-6, 1e6, "from 1e-6 to 1e6"),
    1.0,
    "the first group's true sd over the second's",
    role="world",
    splits_batches=True,  # equal sds have their own draws, and exact values
    solvable=False,
    simulation_only=True,
)
MEAN2 = Key("mean2", REAL, help="the second group's mean", in_data_units=True)
FIRST_SD = replace(SD, domain=Domain(0, 1e50, "0 or more"))  # one of two groups may be flat
SECOND_SD = replace(FIRST_SD, name="sd2", help="the second group's sd")

# After THETA, the state has these rows for one group, and then for the other.
MEAN_ERROR, SQUARES, NOISE_MEMORY = 0, 1, slice(2, 4)


@dataclass(frozen=True, kw_only=True)
class TwoGroups(Model, abstract=True):
    """theta is the first group's mean less the second's, over the root of the mean of their variances."""

    n2: Real
    null_mean: Real = 0.0
    sd_ratio: Real = 1.0

    name = "two-sample-t"
    theta_name = "Cohen's d"
    theta_order = "first minus second"
    size_key = sample_size(2)
    keys: ClassVar[tuple[Key, ...]] = (SECOND_SIZE, SIZE_RATIO, NULL_MEAN, TEST, SD_RATIO)
    data_keys = (MEAN, FIRST_SD, MEAN2, SECOND_SD, *ScalarModel.data_keys)
    percentages = "refused"

    def prior_defaults(self) -> Defaults:
        return DEFAULT_PRIOR

    @property
    def sizes(self) -> Sequence[Real]:
        return [self.n, self.n2]

    def at(self, n: Real) -> Self:
        return self.replace(n=n, n2=np.maximum(np.round(n * self.n2 / self.n), 1))

    # Observed data

    def read_spreads(self, reader: Reader, parent: str) -> Spreads:
        """Both groups' variances, from their sds."""
        sd, sd2 = reader.number(FIRST_SD.under(parent)), reader.number(SECOND_SD.under(parent))
        spreads = Spreads(self.n, self.n2, sd**2, sd2**2)
        message = "both groups have no variance; a t test needs data that vary"
        reader.require(spreads.pooled_variance > 0, FIRST_SD.under(parent), message)
        return spreads

    def comparison_of_tests(self, units: DataUnits, spreads: Spreads, alternative: str) -> FurtherResults:
        """What `evidence` gives whichever test was chosen."""
        t = (units.difference - self.null_mean) / spreads.welch_error
        return {
            "welch_p_value": lambda: t_p_value(t, spreads.welch_df, alternative),
            "student_is_unsound": spreads.student_is_unsound,
        }

    # Draws that keep the groups apart

    def start_groups(self, stream: Stream, theta: Distribution, noise: Noise | None) -> Floats:
        """The state for `advance_groups`. A study has `noise` in both of its groups, or in neither."""
        rows = NOISE_MEMORY.stop if noise else NOISE_MEMORY.start
        state = np.zeros((1 + 2 * rows, stream.size))
        state[THETA] = theta.draw(stream)
        if noise:
            first, second = (group[NOISE_MEMORY] for group in _groups(state))
            noise.start(stream.fork("noise"), first)
            noise.start(stream.fork("noise2"), second)
            second[AFFECTED] = first[AFFECTED]
        return state

    def advance_groups(
        self, stream: Stream, state: Floats, steps: Floats, noise: Noise | None
    ) -> tuple[Floats, Spreads]:
        """The difference of the means and both variances, each [look, replicate]."""
        n, n2 = np.array(self.sizes, float).reshape(*steps.shape, 1)
        first, second = _groups(state)
        mean, squares = _grow(stream.fork("first"), first, n, steps[:1], noise)
        mean2, squares2 = _grow(stream.fork("second"), second, n2, steps[1:], noise)
        sd2 = np.sqrt(2 / (1 + self.sd_ratio**2))  # so that the mean of the true variances is 1
        sd = self.sd_ratio * sd2
        squares *= sd**2 / (n - 1)
        squares2 *= sd2**2 / (n2 - 1)
        return state[THETA] + sd * mean - sd2 * mean2, Spreads(n, n2, squares, squares2)


def _groups(state: Floats) -> list[Floats]:
    """A view of each group's rows."""
    return np.split(state[THETA + 1 :], 2)


def _grow(
    stream: Stream, group: Floats, sizes: Floats, steps: Floats, noise: Noise | None
) -> tuple[Floats, Floats]:
    """One group's mean error and sum of squares at each look, for errors of sd 1. It updates the `group`.

    Each batch is pooled with those before it as Chan, Golub and LeVeque (1983) do.
    """
    if noise:
        (means,), squares = noise.batches(stream, steps, group[NOISE_MEMORY])
    else:
        means, squares = stream.normals(steps.size), normal_squares(stream, steps)
    mean, total = group[MEAN_ERROR], group[SQUARES]
    for look, (step, size) in enumerate(zip(steps.ravel(), sizes.ravel(), strict=True)):
        means[look] /= np.sqrt(max(step, 1))
        if step < size:
            gap = means[look] - mean
            means[look] = mean + gap * (step / size)
            squares[look] += total + gap * gap * (step / size * (size - step))
        mean, total = means[look], squares[look]
    group[MEAN_ERROR], group[SQUARES] = mean, total
    return means, squares
