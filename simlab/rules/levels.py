"""alpha, which several rules share."""

from scipy import special

from simlab.keys.declaration import FRACTION, Domain, Key
from simlab.keys.reader import Reader
from simlab.numerics.arrays import Real
from simlab.rules.analyst import Analyst

ALPHA = Key(
    "alpha",
    FRACTION,
    0.05,
    "the level; with `looks`, that of each unless there is a `boundary`",
    kind="level",
)
ALPHA_SIGMA = Key(
    "alpha.sigma", Domain(1e-6, 37, "above 0 and at most 37"), help="the level, in standard deviations"
)
ALPHA_KEYS = (ALPHA, ALPHA_SIGMA)


def read_alpha(reader: Reader, analyst: Analyst) -> Real:
    """`alpha`, or the normal tails beyond `alpha.sigma`."""
    if not reader.has(ALPHA_SIGMA):
        return reader.number(ALPHA)
    reader.refuse_both(ALPHA, ALPHA_SIGMA)
    alpha: Real = special.ndtr(-reader.number(ALPHA_SIGMA)) * analyst.tails
    reader.show(ALPHA, alpha)
    return alpha
