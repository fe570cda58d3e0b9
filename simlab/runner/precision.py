"""The errors that a run states, and when a cell has been drawn to its `precision`."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from simlab.measures.definitions import UNCONDITIONAL, Sample
from simlab.numerics.batch import quietly
from simlab.protocols.design import Design


def knowing_the_null(design: Design, sample: Sample) -> Sample:
    """The sample, told where H0 is theta = theta0 exactly. That rules out events of the further measures."""
    if not design.optional_measures:
        return sample
    low, high = design.world.null.support
    return replace(sample, sharp_null=(low == high) & (low == design.world.model.null))


@quietly
def error_over_target(design: Design, sample: Sample) -> NDArray[np.float64]:
    """Judged at each rate's Wilson bound: stopping on the plain error would bias rare rates low."""
    assert design.precision
    sample = knowing_the_null(design, sample)
    if name := design.precision.relative_to:
        errors = sample.standard_error(name, pessimistic=True) / sample.estimate(name)
    else:
        names = [name for name in design.measures if name in UNCONDITIONAL]
        errors = np.fmax.reduce([sample.standard_error(name, pessimistic=True) for name in names])
        if design.observed:  # there is no estimate until a draw falls in the window
            errors = np.where(np.isnan(sample.estimate(names[0])), np.inf, errors)
    return np.where(np.isnan(errors), np.inf, errors / design.precision.target)
