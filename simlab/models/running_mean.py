"""One group's mean and sum of squares from look to look."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from simlab.distributions.noise import Noise, normal_squares
from simlab.numerics.arrays import Floats
from simlab.sampling.resampling.population import ROUNDING

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

MEAN_ERROR, SQUARES = 0, 1  # the rows of a group's summaries
# A variance below these, as a share of the squared mean and in all, is the rounding of equal values.
ROUNDING_SHARE, ROUNDING_VARIANCE = 2 * ROUNDING, ROUNDING**2


def grow(
    stream: Stream, summaries: Floats, memory: Floats, sizes: Floats, steps: Floats, noise: Noise | None
) -> tuple[Floats, Floats]:
    """One group's mean error and sum of squares, each [look, replicate], for errors of sd 1.

    Each batch is pooled with those before it as Chan, Golub and LeVeque (1983) do. The group's
    `summaries` and the noise's `memory` are updated. Equal values have a sum of squares of exactly 0.
    """
    if noise:
        (means,), squares = noise.batches(stream, steps, memory)
    else:
        means, squares = stream.normals(steps.size), normal_squares(stream, steps)
    mean, total = summaries[MEAN_ERROR], summaries[SQUARES]
    for look, (step, size) in enumerate(zip(steps.ravel(), sizes.ravel(), strict=True)):
        means[look] /= np.sqrt(max(step, 1))
        if step < size:
            gap = means[look] - mean
            means[look] = mean + gap * (step / size)
            squares[look] += total + gap * gap * (step / size * (size - step))
        mean, total = means[look], squares[look]
        if noise and noise.has_ties:
            total[total <= size * (ROUNDING_SHARE * mean * mean + ROUNDING_VARIANCE)] = 0.0
    summaries[MEAN_ERROR], summaries[SQUARES] = mean, total
    return means, squares
