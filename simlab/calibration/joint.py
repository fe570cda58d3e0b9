"""A threshold and a size together: at each size the threshold meets its goal, and the size meets its own."""

from dataclasses import replace

import numpy as np

from simlab.calibration.checks import ALLOWED_ERRORS
from simlab.calibration.exact import find_exact_boundary
from simlab.calibration.outcome import Solutions, Status
from simlab.calibration.probe import Probe, Reading, with_values
from simlab.calibration.scale import Scale, search_scale
from simlab.calibration.simulated import solve_by_simulation
from simlab.calibration.trials import MIN_REPLICATES
from simlab.evaluation.scheduler import RunContext
from simlab.numerics.arrays import Floats, Integers, Real, Whole
from simlab.spec.cells import CellBatch
from simlab.spec.goal import Goal

HOLDS = (Status.SOLVED, Status.ALWAYS_MET)  # the ends of a search whose value meets the goal
SHARES = (1 / 16, 1 / 16, 1.0, 1.0, 1.0, 1.0)  # of the replicates, in each round on draws
SETTLED_ERRORS = 2.0  # a size that moves by fewer of its standard errors has settled
SLOPE_ERRORS, SLOPE_SHARE = 4.0, 1 / 4  # how far a threshold is moved to see its effect, and on what draws


def exact_thresholds(cells: CellBatch, goal: Goal, context: RunContext) -> Solutions:
    """Solve the threshold's own goal in each cell, at the size that the cell has."""
    return find_exact_boundary(Probe(cells, goal, context, is_exact=True), search_scale(cells, goal))


class JointProbe(Probe):
    """Reads exact values at trial sizes, each with the threshold that meets its goal there."""

    @property
    def cost_grows(self) -> bool:
        """Each trial is a search of its own, so with looks none is made that can be spared."""
        return self.has_looks

    def read(self, index: Whole, values: Real, replicates: Real = 0, purpose: str = "search") -> Reading:
        """As for any probe. A size at which no threshold meets its goal has the least slack."""
        goal = self.goal.threshold
        assert goal
        owners, sizes = map(np.ravel, np.broadcast_arrays(index, values))
        cells = self.cells_at(owners, sizes)
        thresholds = exact_thresholds(cells, goal, self.context)
        at_thresholds = Probe(with_values(cells, goal.solve, thresholds.value), self.goal, self.context, True)
        reading = at_thresholds.read(np.arange(sizes.size), sizes)
        reading.slack[~np.isin(thresholds.status, HOLDS)] = -np.inf
        return Reading(*(field.reshape(np.shape(values)) for field in reading))


def solve_in_turn(probe: Probe, scale: Scale) -> tuple[Solutions, Solutions]:
    """The sizes and the thresholds of cells that have no exact values."""
    sizes, thresholds = Solutions.unsearched(len(probe.cells)), Solutions.unsearched(len(probe.cells))
    for cell in np.arange(len(probe.cells))[:, None]:
        size, threshold = _Turns(probe, scale, cell).solve()
        sizes.put(cell, size)
        thresholds.put(cell, threshold)
    return sizes, thresholds


class _Turns:
    """One cell's threshold and size, each solved on draws at the latest value of the other.

    A threshold depends only weakly on the size, so this settles in a few rounds.
    """

    def __init__(self, probe: Probe, scale: Scale, cell: Integers) -> None:
        assert probe.goal.threshold
        self.size_goal, self.threshold_goal = replace(probe.goal, threshold=None), probe.goal.threshold
        self.cells, self.scale = probe.cells.take(cell), scale.take(cell)
        self.context, self.streams = probe.context, probe.streams[cell]

    def solve(self) -> tuple[Solutions, Solutions]:
        """The size, and the threshold at that size."""
        size = Solutions.unsearched(1)
        for share in SHARES:
            previous, threshold = size.value, self._solve(self.threshold_goal, share)
            size = self._solve(self.size_goal, share)
            if share < 1:
                continue
            if size.status != Status.SOLVED:
                return size, threshold
            if threshold.status == Status.SOLVED:
                size.error = np.hypot(size.error, self._error_passed_on(threshold, size))
            has_settled = np.abs(size.value - previous) <= SETTLED_ERRORS * size.error + self.scale.is_whole
            if has_settled and (threshold.status != Status.SOLVED or self._still_holds(threshold)):
                return size, threshold
        size.status[:] = Status.UNSETTLED
        return size, threshold

    def _probe(self, goal: Goal, share: float = 1.0) -> Probe:
        """Every round sees the same random numbers, so that the rounds do not chase their noise."""
        design = self.cells.design
        replicates = np.maximum(design.replicates * share, np.minimum(design.replicates, MIN_REPLICATES))
        probe = Probe(
            replace(self.cells, design=design.replace(replicates=replicates)), goal, self.context, False
        )
        probe.streams = self.streams
        return probe

    def _solve(self, goal: Goal, share: float) -> Solutions:
        """Solve for one key with a share of the replicates, and move the cell to what was found."""
        scale = self.scale if goal is self.size_goal else search_scale(self.cells, goal)
        found = solve_by_simulation(self._probe(goal, share), scale)
        self.cells = with_values(self.cells, goal.solve, found.value)
        return found

    def _error_passed_on(self, threshold: Solutions, size: Solutions) -> Floats:
        """How far one standard error of the threshold moves the size, by the delta method."""
        key = self.threshold_goal.solve
        scale = search_scale(self.cells, self.threshold_goal)
        u = scale.coordinate(threshold.value)
        error = np.abs(np.nan_to_num(scale.coordinate(threshold.value + threshold.error) - u))
        places = scale.stepped(0, u, np.array([-SLOPE_ERRORS, SLOPE_ERRORS]) * error)
        if not np.ptp(places):
            return np.zeros(1)
        probe = self._probe(replace(self.size_goal, solve=key))
        reading = probe.read(0, scale.value(places), size.replicates * SLOPE_SHARE)
        moved = np.ptp(reading.slack) / np.ptp(places) * error
        # The size's own error is that of the slack in a full run, over the slack's slope in the size.
        passed_on: Floats = size.error * moved / (reading.error.mean() * np.sqrt(SLOPE_SHARE))
        return np.nan_to_num(passed_on, posinf=0.0)

    def _still_holds(self, threshold: Solutions) -> bool:
        """Whether the threshold meets its goal on new draws, now that the size has moved."""
        reading = self._probe(self.threshold_goal).read(0, threshold.value, threshold.replicates, "check")
        return bool(reading.z_score >= -ALLOWED_ERRORS * np.sqrt(2))  # the search and this each have an error
