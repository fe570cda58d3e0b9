"""The values that a simulated search has tried for one cell, and what they show beyond doubt."""

import numpy as np

from simlab.calibration.outcome import Found
from simlab.calibration.probe import Probe, Reading
from simlab.calibration.scale import Scale
from simlab.numerics.arrays import Real

FIRST_SHARE = 1 / 256  # of the cell's replicates
MIN_REPLICATES = 400
DECISIVE_Z = 3.0  # standard errors


class Trials:
    """They are held in the order in which changes of the goal count: sizes downwards, all else upwards."""

    def __init__(self, probe: Probe, scale: Scale, cell: int, replicates: float) -> None:
        self.probe, self.scale, self.cell, self.replicates = probe, scale, cell, replicates
        self.low, self.high = scale.low[cell], scale.high[cell]
        self.world, self.is_size = probe.cells.design.world.take(cell), probe.is_size
        self.u: Real = np.empty(0)
        self.shares: Real = np.empty(0)
        self.seen = Reading(*np.empty((4, 0)))

    def snapped(self, u: Real) -> Real:
        """Rising and distinct, at values that the key can take."""
        return np.unique(self.scale.coordinate(self.scale.value(np.clip(u, self.low, self.high))))

    def grid(self, first: float, last: float, points: int) -> Real:
        return self.snapped(np.linspace(first, last, points))

    def replicates_for(self, share: Real) -> Real:
        return np.maximum(self.replicates * share, MIN_REPLICATES)

    def read(self, u: Real, share: Real, fresh: bool = False) -> Reading:
        """Read with a share of the replicates; if `fresh`, on draws that the search has not seen."""
        purpose = "check" if fresh else "search"
        return self.probe.read(self.cell, self.scale.value(u), self.replicates_for(share), purpose)

    def visit(self, u: Real, share: Real) -> Reading:
        """Read, and keep each value's most precise reading."""
        reading = self.read(u, share)
        places, shares = np.r_[self.u, u].round(10), np.r_[self.shares, share + 0 * u]
        by_share = np.argsort(-shares, kind="stable")
        kept = by_share[np.unique(places[by_share] * (-1 if self.is_size else 1), return_index=True)[1]]
        self.u, self.shares = np.r_[self.u, u][kept], shares[kept]
        self.seen = Reading(*np.concatenate([self.seen, reading], axis=1)[:, kept])
        return reading

    @property
    def sides(self) -> Real:
        """1 where the goal is surely met, -1 where it is surely not, and 0 where that is in doubt."""
        return np.sign(self.seen.z_score) * (np.abs(self.seen.z_score) > DECISIVE_Z)

    @property
    def first_side(self) -> int:
        return int(self.sides[np.argmax(self.sides != 0)])

    def change(self) -> tuple[int, int] | None:
        """The sure trials on each side of the first change of the goal."""
        sure = np.flatnonzero(self.sides)
        changes = np.flatnonzero(np.diff(self.sides[sure]))
        return (sure[changes[0]], sure[changes[0] + 1]) if changes.size else None

    @property
    def nearest_miss(self) -> float:
        """The coordinate of the sure miss at the first change of the goal."""
        change = self.change()
        assert change
        return float(self.u[change[0] if self.first_side < 0 else change[1]])

    @property
    def unmet_direction(self) -> int:
        """Whether the goal is missed above (1) or below (-1) its first change."""
        return -1 if self.is_size else self.first_side

    def coordinate_error(self, found: Found) -> float:
        """The standard error of a solution, in the search's coordinate."""
        u, step = self.scale.coordinate(found.value), 1e-6
        slope = abs(self.scale.unrounded(u + step) - self.scale.unrounded(u)) / step
        return float(found.error / slope)

    def found(self, u: float, error: float, status: int, towards: float | None = None) -> Found:
        value = self.scale.rounded(u, (self.low + self.high) / 2 if towards is None else towards, 6)
        spread = abs(np.diff(self.scale.unrounded(u + np.array([-error, error])))[0]) / 2
        return Found(float(np.ravel(value)[0]), spread, status)
