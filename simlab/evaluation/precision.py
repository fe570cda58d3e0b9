"""When a cell has been drawn to its `precision`."""

import numpy as np

from simlab.measures.tallies import Sample
from simlab.numerics.arrays import Floats
from simlab.numerics.batch import ignore_fp_errors
from simlab.protocols.design import Design


@ignore_fp_errors
def error_over_target(design: Design, sample: Sample) -> Floats:
    """Each cell's largest error over its target, so that it may stop at 1 or less."""
    assert design.precision
    if measure := design.precision.relative_to:
        errors = measure.pessimistic_error(sample) / np.abs(measure.estimate(sample))
    else:
        errors = np.fmax.reduce([m.pessimistic_error(sample) for m in design.measures if m.sets_precision])
    return np.where(np.isnan(errors), np.inf, errors / design.precision.target)
