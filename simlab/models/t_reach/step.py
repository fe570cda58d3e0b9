"""One step of the recursion.

Let r = t / sqrt(df), let primes mark the earlier look, and let w be its share of the information. Given r,
the residuals point in a uniformly random direction, so that

    r' = (sqrt(w) r / cos b + sqrt(1 - w) sin a) / cos a,

for independent angles with densities proportional to cos(a)^(df' - 1) and cos(b)^df' sin(b)^(df - df' - 2).
If df = df' + 1, then b = 0. So the double integral over a and b is two single ones, taken in turn.
With two groups, this holds however the new observations are split between them.
"""

import math
from typing import NamedTuple

import numpy as np

from simlab.models.t_reach import fitting
from simlab.models.t_reach.angles import Angle, angle_law
from simlab.models.t_reach.panels import COLUMNS, CONSTANT, HIGH, LOW, MIRROR, constant_panel
from simlab.numerics.arrays import Floats
from simlab.numerics.batch import NumericalError

TOLERANCE = 1e-6  # of a panel's last Legendre coefficients. Integrals of h err by far less.
MAX_PANELS = 1000


class Step(NamedTuple):
    """From one look to the next: both degrees of freedom, and the earlier share of the information."""

    earlier_df: float
    df: float
    share: float


def next_reach(going_on: Floats, step: Step, is_even: bool) -> Floats:
    """h at a look, as a table of panels in r.

    Parameters
    ----------
    going_on
        The table of the earlier h, where studies went on.
    step
        The sizes of the two looks.
    is_even
        Whether the function in `going_on` is even, which halves the work.
    """
    if not np.isfinite(going_on[:, [LOW, HIGH]]).any():  # no study has stopped, or all have
        return going_on
    lean = math.sqrt(1 - step.share)
    spread = lean / math.sqrt(step.df)  # roughly the sd of r' given r
    table = _mean_over(going_on, angle_law(lean, step.earlier_df - 1, 0.0), spread, is_even)
    if step.df > step.earlier_df + 1:
        angle = angle_law(0.0, step.earlier_df, step.df - step.earlier_df - 2)
        table = _mean_over(table, angle, spread, is_even)
    table[:, :CONSTANT] /= math.sqrt(step.share)
    return table


def _mean_over(table: Floats, angle: Angle, spread: float, is_even: bool) -> Floats:
    """The table of a function's mean over an angle. It has the same limits at infinity."""
    if not len(table):
        return table
    fitted = np.empty((MAX_PANELS, COLUMNS))
    count = fitting.fill_mean(table, angle, 0.0 if is_even else -np.inf, spread, TOLERANCE, fitted)
    if count == MAX_PANELS:
        raise NumericalError("the recursion over the looks did not reach its accuracy")
    if not count:
        return fitted[:0]
    parts = [fitted[:count]]
    if is_even:
        mirrored = parts[0][::-1] * MIRROR
        mirrored[:, [LOW, HIGH]] = mirrored[:, [HIGH, LOW]]
        parts.insert(0, mirrored)
    if table[0, LOW] == -np.inf:
        parts.insert(0, constant_panel(-np.inf, parts[0][0, LOW], table[0, CONSTANT]))
    if table[-1, HIGH] == np.inf:
        parts.append(constant_panel(parts[-1][-1, HIGH], np.inf, table[-1, CONSTANT]))
    return np.concatenate(parts)
