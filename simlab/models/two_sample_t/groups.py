"""What both tests of two means share: their keys, their data, and draws of groups with unequal sds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.noise import AFFECTED, Noise
from simlab.distributions.reading import Defaults
from simlab.keys.declaration import REAL, Choices, Domain, Key
from simlab.keys.reader import Reader
from simlab.models.base import SIZE_RATIO, Model, sample_size, second_size
from simlab.models.generator import THETA
from simlab.models.observation import MEAN, SD, DataUnits, FurtherResults
from simlab.models.running_mean import grow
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
SUMMARIES, NOISE_MEMORY = slice(0, 2), slice(2, 4)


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
    size_name = "the size of the first group"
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

    def check_lift(self, reader: Reader) -> None:
        message = "`sd_ratio` does not combine with a lift, which sets the ratio of the sds itself: remove it"
        reader.require(self.sd_ratio == 1, SD_RATIO, message)

    def effect_of_lift(self, lift: Real, mean: float) -> Real:
        """The first group's sd is lifted with its mean."""
        return lift * mean / np.sqrt(((1 + lift) ** 2 + 1) / 2)

    def _true_sds(self, theta: Floats, noise: Noise | None) -> tuple[Real, Real]:
        """Both groups' sds, in units in which the mean of their variances is 1."""
        if noise and (mean := noise.lifted_mean) is not None:
            half_gap = theta / mean / 2  # each group's mean is `mean` times its sd
            middle = np.sqrt(1 - half_gap**2)
            return middle + half_gap, middle - half_gap
        sd2 = np.sqrt(2 / (1 + self.sd_ratio**2))
        return self.sd_ratio * sd2, sd2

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
        """The difference of the means and both variances, each [look, replicate].

        Where neither group varies there is no t. Such a study is given t = 0, with equal variances.
        """
        n, n2 = np.array(self.sizes, float).reshape(*steps.shape, 1)
        first, second = _groups(state)
        mean, squares = grow(stream.fork("first"), first[SUMMARIES], first[NOISE_MEMORY], n, steps[:1], noise)
        mean2, squares2 = grow(
            stream.fork("second"), second[SUMMARIES], second[NOISE_MEMORY], n2, steps[1:], noise
        )
        sd, sd2 = self._true_sds(state[THETA], noise)
        squares *= sd**2 / np.maximum(n - 1, 1)
        squares2 *= sd2**2 / np.maximum(n2 - 1, 1)
        difference = state[THETA] + sd * mean - sd2 * mean2
        if noise and noise.has_ties:
            is_flat = (squares == 0) & (squares2 == 0)
            difference[is_flat], squares[is_flat], squares2[is_flat] = 0.0, 1.0, 1.0
        return difference, Spreads(n, n2, squares, squares2)


def _groups(state: Floats) -> list[Floats]:
    """A view of each group's rows."""
    return np.split(state[THETA + 1 :], 2)
