"""The values that a simulated search has tried for one cell, and what they show beyond doubt."""

from typing import NamedTuple

import numpy as np

from simlab.calibration.outcome import Found, Status
from simlab.calibration.probe import Probe, Reading
from simlab.calibration.scale import Scale
from simlab.numerics.arrays import Floats, Real, floats

FIRST_SHARE = 1 / 256  # of the cell's replicates
MIN_REPLICATES = 400
DECISIVE_Z = 3.0  # standard errors
DIGITS = 6  # of a solution
PLACE_DECIMALS = 10  # coordinates that agree to these are one trial
SLOPE_STEP = 1e-6  # of a difference quotient, in the search's coordinate


class Bracket(NamedTuple):
    """The places in `Trials` of two sure trials, between which the goal changes."""

    unmet: int
    met: int

    @property
    def first(self) -> int:
        return min(self)

    @property
    def last(self) -> int:
        return max(self)


class Trials:
    """One cell's trials, in the order in which changes of the goal count: sizes downwards, all else upwards.

    Parameters
    ----------
    probe, scale
        Those of the cell's batch.
    cell
        Its place in the batch.
    replicates
        Those of a full run. A trial uses a share of them.

    Attributes
    ----------
    u, shares, seen
        Each trial's coordinate, its share of the replicates, and its reading.
    """

    def __init__(self, probe: Probe, scale: Scale, cell: int, replicates: float) -> None:
        self.probe, self.scale, self.cell, self.replicates = probe, scale, cell, replicates
        self.low: float = scale.low[cell]
        self.high: float = scale.high[cell]
        self.is_size = probe.is_size
        self.u: Floats = np.empty(0)
        self.shares: Floats = np.empty(0)
        self.seen = Reading(*np.empty((len(Reading._fields), 0)))

    def snapped(self, u: Real) -> Floats:
        """Coordinates made rising and distinct, and moved to values that the key can take."""
        values = self.scale.value(floats(np.clip(u, self.low, self.high)))
        return np.unique(self.scale.coordinate(values))

    def grid(self, first: float, last: float, points: int) -> Floats:
        """At most so many coordinates, evenly spread."""
        return self.snapped(np.linspace(first, last, points))

    def replicates_for(self, share: Real) -> Floats:
        return floats(np.maximum(self.replicates * share, MIN_REPLICATES))

    def read(self, u: Real, share: Real, fresh: bool = False) -> Reading:
        """Read with a share of the replicates; if `fresh`, on draws that the search has not seen."""
        purpose = "check" if fresh else "search"
        return self.probe.read(self.cell, self.scale.value(floats(u)), self.replicates_for(share), purpose)

    def visit(self, u: Floats, share: Real) -> Reading:
        """Read, and keep each value's most precise reading."""
        reading = self.read(u, share)
        all_u = np.concatenate([self.u, u])
        all_shares = np.concatenate([self.shares, np.broadcast_to(share, u.shape)])
        order = all_u.round(PLACE_DECIMALS) * (-1 if self.is_size else 1)
        by_precision = np.argsort(-all_shares, kind="stable")
        _, most_precise = np.unique(order[by_precision], return_index=True)
        kept = by_precision[most_precise]
        self.u, self.shares = all_u[kept], all_shares[kept]
        self.seen = Reading(*np.concatenate([self.seen, reading], axis=1)[:, kept])
        return reading

    @property
    def sides(self) -> Floats:
        """1 where the goal is surely met, -1 where it is surely not, and 0 where that is in doubt."""
        return np.where(np.abs(self.seen.z_score) > DECISIVE_Z, np.sign(self.seen.z_score), 0.0)

    @property
    def first_side(self) -> int:
        """The side of the first sure trial; 0 if there is none."""
        return int(self.sides[np.argmax(self.sides != 0)])

    def bracket(self) -> Bracket | None:
        """The sure trials on each side of the first change of the goal; None if no change is sure."""
        sides = self.sides
        sure = np.flatnonzero(sides)
        changes = np.flatnonzero(np.diff(sides[sure]))
        if not changes.size:
            return None
        first, last = int(sure[changes[0]]), int(sure[changes[0] + 1])
        return Bracket(unmet=first, met=last) if sides[first] < 0 else Bracket(unmet=last, met=first)

    @property
    def nearest_miss(self) -> float:
        """The coordinate of the sure miss at the first change of the goal."""
        bracket = self.bracket()
        assert bracket
        return float(self.u[bracket.unmet])

    @property
    def unmet_direction(self) -> int:
        """Whether the goal is missed above (1) or below (-1) its first change."""
        return -1 if self.is_size else self.first_side

    def coordinate_error(self, found: Found) -> float:
        """The standard error of a solution, in the search's coordinate."""
        u = self.scale.coordinate(found.value)
        slope = abs(self.scale.unrounded(u + SLOPE_STEP) - self.scale.unrounded(u)) / SLOPE_STEP
        return float(found.error / slope)

    def found(self, u: float, error: float, status: Status, towards: float | None = None) -> Found:
        """The end of a search, from its coordinate and the error of that.

        The value is rounded `towards` another coordinate, by default the middle of the range.
        """
        value = self.scale.rounded(u, (self.low + self.high) / 2 if towards is None else towards, DIGITS)
        spread = abs(self.scale.unrounded(u + error) - self.scale.unrounded(u - error)) / 2
        return Found(value.item(), spread, status)
