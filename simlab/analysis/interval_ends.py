"""Standard errors from the ends of confidence intervals, on the scale on which they are symmetric."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from simlab.errors import InputError
from simlab.numerics.arrays import Floats

USUAL_LEVEL = 95.0
MAX_ASYMMETRY = 0.25  # of the estimate from the middle, in half-widths, beyond rounding
CLEARLY_LESS = 0.5  # the share of the plain asymmetry below which a log scale is taken
MAX_DECIMALS = 12


class Ends(NamedTuple):
    """Estimates and the ends of their intervals."""

    estimates: Floats
    low: Floats
    high: Floats

    def asymmetry(self) -> Floats:
        """How far each estimate is from the middle, in half-widths."""
        return np.abs(self.low + self.high - 2 * self.estimates) / (self.high - self.low)

    def errors(self, level: float) -> Floats:
        """The standard errors of normal intervals at a level in percent."""
        return (self.high - self.low) / (2 * float(special.ndtri(0.5 + level / 200)))


class Scale(NamedTuple):
    """A scale on which intervals may be symmetric."""

    transform: Callable[[Floats], Floats]
    in_words: str

    def of(self, ends: Ends) -> Ends:
        return Ends(*map(self.transform, ends))


PLAIN = Scale(np.positive, "They are symmetric about the estimates.")
LOG_RATIO = Scale(np.log, "They are symmetric as the logs of ratios, so logs were fitted.")
LOG_LIFT = Scale(np.log1p, "They are symmetric as log(1 + lift), so that was fitted.")


def stated_level(low_name: str, high_name: str) -> float:
    """The level in percent that two columns' names state, as in `lower 90%`, or in `5%` and `95%`."""
    low, high = (
        [float(number) for number in re.findall(r"\d+(?:\.\d+)?", name)] for name in (low_name, high_name)
    )
    if max(low + high, default=1) < 1:  # shares, as in `q0.05` and `q0.95`
        low, high = ([round(100 * share, 6) for share in shares] for shares in (low, high))
    low, high = low or high, high or low  # one name may state it for both
    if len(low) == len(high) == 1:
        if low == high and 50 <= low[0] < 100:
            return low[0]
        if low[0] + high[0] == 100 and 0 < low[0] <= 25:
            return high[0] - low[0]
    return USUAL_LEVEL


def symmetric_scale(ends: Ends, is_ratio: bool, place: Callable[[int], str]) -> Scale:
    """The scale on which the intervals are symmetric. An interval that is not so is refused.

    Parameters
    ----------
    ends
        With no missing value.
    is_ratio
        Whether the estimates are known to be ratios.
    place
        Where a row stands, for errors.
    """
    is_in_order = (ends.low <= ends.estimates) & (ends.estimates <= ends.high) & (ends.low < ends.high)
    if not is_in_order.all():
        row = int(np.argmin(is_in_order))
        message = "`low` must be below `high`, with the estimate between them"
        raise InputError(message, row=row, origin=place(row))
    scale = LOG_RATIO if is_ratio and np.all(ends.low > 0) else _likeliest_scale(ends)
    scaled = scale.of(ends)
    rounding = scale.transform(ends.low + _last_digit(ends)) - scaled.low
    is_lopsided = scaled.asymmetry() > MAX_ASYMMETRY + 2 * rounding / (scaled.high - scaled.low)
    if is_lopsided.any():
        row = int(np.argmax(is_lopsided))
        raise InputError(
            "this interval is not symmetric about its estimate on the scale, plain or log, that suits the "
            "others best, so it gives no standard error: correct it, or give --map se=COLUMN or the "
            "study's counts",
            row=row,
            origin=place(row),
        )
    return scale


def are_of_ratios(ends: Ends) -> bool:
    """Whether intervals are clearly more symmetric as logs than as they stand."""
    if not ends.low.size or not np.all((ends.low > 0) & (ends.low < ends.high) & (ends.estimates > 0)):
        return False
    return bool(np.mean(LOG_RATIO.of(ends).asymmetry()) < CLEARLY_LESS * np.mean(ends.asymmetry()))


def _likeliest_scale(ends: Ends) -> Scale:
    """Narrow intervals are nearly symmetric on any scale, so the place of the estimates counts too."""
    plain = np.mean(ends.asymmetry())
    if np.all(ends.low > 0):
        logged = np.mean(LOG_RATIO.of(ends).asymmetry())
        lie_around_one = np.any((ends.low < 1) & (ends.high > 1)) and np.median(ends.estimates) > 0.5
        if logged < CLEARLY_LESS * plain or (lie_around_one and plain > CLEARLY_LESS * logged):
            return LOG_RATIO
    if np.all(ends.low > -1) and np.mean(LOG_LIFT.of(ends).asymmetry()) < CLEARLY_LESS * plain:
        return LOG_LIFT
    return PLAIN


def _last_digit(ends: Ends) -> float:
    """The unit to which the numbers were rounded."""
    for decimals in range(MAX_DECIMALS):
        if np.allclose(np.round(ends, decimals), ends, rtol=1e-12, atol=0):
            return float(10.0**-decimals)
    return 0.0
