"""The z statistics of a study's looks under H0: the chance of crossing bounds, and bounds for given chances.

`information` rises from look to look, in any units. Chances are carried as logs, so bounds stay finite
and accurate however far out they are.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from simlab.errors import InputError
from simlab.numerics.arrays import Floats, Mask, floats
from simlab.numerics.batch import no_nan

MAX_LOOKS = 10_000  # if they are evenly spaced
MAX_WORK = MAX_LOOKS**1.5
TOO_MUCH_WORK = (
    f"a boundary takes at most {MAX_LOOKS:,} `looks`, and no `looks` that all but coincide: look less often"
)


class Crossings(NamedTuple):
    """The upper bound at each look, and the log of the chance that a study stops above it there."""

    bounds: Floats
    log_chances: Floats


def normal_bound(log_tail: Floats | float) -> Floats:
    """The z beyond which the normal tail has this log."""
    return floats(-special.ndtri_exp(log_tail))


def is_within_reach(information: Floats) -> bool:
    """Whether a walk takes seconds at most. Its nodes are as dense as the steps beside a look are short."""
    if information.size > MAX_LOOKS:
        return False
    steps = information[1:] - information[:-1]
    if not steps.size or steps.min() * MAX_LOOKS >= information[-1]:
        return True
    sd = np.sqrt(np.r_[1.0, steps / information[1:]])
    density = 1 / np.minimum(sd[:-1], sd[1:])
    return bool(np.sum(density * sd[:-1] * np.r_[1.0, density[:-1]]) <= MAX_WORK)


def log_crossing_chances(
    information: Floats, bounds: Floats, tails: int, lower: Floats | None = None
) -> Floats:
    """The log of the chance of stopping above the bound, at each look.

    With two tails a study also stops below minus the bound; with one, below `lower`.
    """
    is_sought = np.zeros(bounds.size, bool)
    return _walk(information, lower, bounds.copy(), special.log_ndtr(-bounds), is_sought, tails).log_chances


def spend(
    information: Floats, log_due: Floats, tails: int, lower: Floats | None = None, last: float | None = None
) -> Crossings:
    """The bounds above which a study stops with the chances that are due. The `last` may be given instead.

    Where too few studies are left for that, all of them stop, and the later looks have no chance.
    """
    bounds, is_sought = normal_bound(log_due), np.ones(log_due.size, bool)
    if last is not None:
        bounds[-1], is_sought[-1] = last, False
        log_due = np.append(log_due[:-1], special.log_ndtr(-last))
    return _walk(information, lower, bounds, log_due, is_sought, tails)


def _walk(
    information: Floats, lower: Floats | None, upper: Floats, log_due: Floats, is_sought: Mask, tails: int
) -> Crossings:
    from simlab.protocols.walk import kernels  # it loads Numba

    if not is_within_reach(information):
        raise InputError(TOO_MUCH_WORK, "looks")
    log_chances = np.full(upper.size, -np.inf)
    lower = np.full(upper.size, -np.inf) if lower is None else lower.copy()
    # Copies are writable and contiguous, so one compiled version serves every call.
    kernels.walk(information.copy(), lower, upper, log_due, is_sought, tails == 2, log_chances)
    return Crossings(upper, no_nan(log_chances, "a boundary"))
