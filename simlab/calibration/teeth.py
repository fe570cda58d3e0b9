"""Measures can be a saw in n, so a goal that is met can be lost again.

A discrete test has a tooth for each critical count. Looks have one wherever they are rounded or added.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from simlab.keys.declaration import MAX_N
from simlab.numerics.arrays import Floats, Mask
from simlab.protocols.design import Design

MAX_WINDOWS = 40
SIZES_PER_TOOTH, SIZES_PER_EXPOSURE = 16, 64
SPAN_DEVIATIONS = 3  # a span is this many standard deviations of the count, and as many counts again
EXTRA_SIZES, EXTRA_TEETH = 20, 2  # added to a span of whole sizes, and to one of exposures
SPAN_PERIODS = 2  # of a schedule of looks
THINNING_POWER = 4  # the higher, the more of a span's points lie at its start


class Teeth(NamedTuple):
    """The saw near some size."""

    spacing: float  # between sizes that resolve the teeth
    span: float  # of sizes, over which the trend outgrows the teeth

    @classmethod
    def near(cls, design: Design, n: float, is_whole: bool) -> Self:
        """The saw of one cell near n, which counts observations if `is_whole`, and else an exposure."""
        period = _period_of_looks(design, n)
        if not design.world.model.step:
            return cls(1.0, SPAN_PERIODS * period)
        spacing, span = cls._of_counts(float(design.world.model.null), n, is_whole)
        return cls(spacing, max(span, SPAN_PERIODS * period) if design.protocol.looks_grow_with_n else span)

    @classmethod
    def _of_counts(cls, null: float, n: float, is_whole: bool) -> Self:
        """A tooth is about one expected count wide."""
        rate = min(null, 1 - null) if is_whole else null  # of the rarer outcome
        span = SPAN_DEVIATIONS * np.sqrt(n / rate) + SPAN_DEVIATIONS / rate
        if is_whole:
            return cls(1.0, np.round(span + EXTRA_SIZES))
        return cls(min(1 / (SIZES_PER_TOOTH * rate), n / SIZES_PER_EXPOSURE), span + EXTRA_TEETH / rate)

    def sizes(self, after: float, last: float, points: int) -> Floats:
        """Every size in (after, last] at this spacing; or, if those are too many, more of the near ones."""
        count = np.ceil((last - after) / self.spacing)
        steps = np.arange(min(count, points))
        skipped = np.round((count - steps.size) * (steps / (points - 1)) ** THINNING_POWER)
        return np.asarray(np.minimum(after + self.spacing * (1 + steps + skipped), last))


def _period_of_looks(design: Design, n: float) -> float:
    """By how much n grows until a look is added, or until evenly spaced looks are rounded as before."""
    protocol = design.protocol
    looks = int(protocol.look_counts(n))
    if not protocol.looks_grow_with_n:
        return looks
    past_n = protocol.size_at(np.array([looks - 1, looks]), MAX_N)
    return float(np.ptp(past_n))


def first_stable_n(
    design: Design, n: float, max_n: float, is_whole: bool, misses: Callable[[Floats], Mask], points: int
) -> float:
    """The least size from n up that is followed by a whole span of teeth which meet the goal, or NaN.

    `misses` says which of some rising sizes miss the goal; it is given at most `points` at a time.
    An exposure is found to within `Teeth.spacing`.
    """
    checked = n - Teeth.near(design, n, is_whole).spacing
    for _ in range(MAX_WINDOWS):
        teeth = Teeth.near(design, n, is_whole)
        last = min(n + teeth.span, max_n)
        if last <= checked:
            return n
        sizes = teeth.sizes(checked, last, points)
        missed = sizes[misses(sizes)]
        if not missed.size:
            return n
        if missed[-1] >= max_n:
            break
        n = min(missed[-1] + teeth.spacing, max_n)
        has_gaps = np.any(np.diff(sizes[sizes >= missed[-1]]) > 1.5 * teeth.spacing)
        checked = missed[-1] if has_gaps else last  # sizes just past the miss must not be skipped
    return np.nan
