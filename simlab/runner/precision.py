"""When a cell has been drawn to its `precision`."""

from typing import Any

import numpy as np

from simlab.measures.definitions import UNCONDITIONAL, Sample
from simlab.numerics.batch import quietly
from simlab.protocols.design import Design


@quietly
def error_over_target(design: Design, sample: Sample) -> Any:
    """Judged at each rate's Wilson bound: stopping on the plain error would bias rare rates low."""
    assert design.precision
    if name := design.precision.relative_to:
        errors = sample.standard_error(name, pessimistic=True) / sample.estimate(name)
    else:
        names = [name for name in design.measures if name in UNCONDITIONAL]
        errors = np.fmax.reduce([sample.standard_error(name, pessimistic=True) for name in names])
        errors = (
            errors + 0 * sample.estimate(names[0]) if design.observed else errors
        )  # NaN until one is kept
    return np.nan_to_num(errors / design.precision.target, nan=np.inf)
