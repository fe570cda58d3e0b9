"""Which search each cell gets: on exact values as far as they reach, and otherwise on draws."""

from typing import NamedTuple

import numpy as np

from simlab.calibration.exact import find_exact_boundary
from simlab.calibration.exact_minimum import find_exact_minimum
from simlab.calibration.joint import JointProbe, exact_thresholds, solve_in_turn
from simlab.calibration.outcome import Solutions, Status
from simlab.calibration.probe import Probe
from simlab.calibration.scale import Scale, exact_range
from simlab.calibration.simulated import solve_by_simulation
from simlab.evaluation.scheduler import RunContext
from simlab.keys.declaration import Domain
from simlab.spec.cells import CellBatch
from simlab.spec.goal import Goal


class Searched(NamedTuple):
    """What was found for a goal's own key, and for its threshold if it has one."""

    own: Solutions
    threshold: Solutions | None = None


def search(cells: CellBatch, goal: Goal, scale: Scale, context: RunContext) -> Searched:
    """Solve each cell. One whose exact values end before a solution is found is searched anew on draws."""
    found, thresholds = Solutions.unsearched(len(cells)), Solutions.unsearched(len(cells))
    exact = exact_range(cells, goal, scale)
    is_all_exact = (exact.low == scale.low) & (exact.high == scale.high)
    for is_exact in (True, False):
        is_open = (
            is_all_exact | (exact.low < exact.high)
            if is_exact
            else ~is_all_exact & (found.status != Status.SOLVED)
        )
        if not (index := np.flatnonzero(is_open)).size:
            continue
        probe = Probe(cells.take(index), goal, context, is_exact)
        part = _on_exact_values(probe, exact.take(index)) if is_exact else _on_draws(probe, scale.take(index))
        found.put(index, part.own)
        if part.threshold:
            thresholds.put(index, part.threshold)
    if cells.key(goal.solve).kind == "size" and scale.is_whole:
        # The least size that the model allows is a solution, not the end of a search.
        domain = cells.key(goal.solve).domain
        assert isinstance(domain, Domain)
        is_least = found.value == max(np.ceil(domain.low), 1)
        found.status[(found.status == Status.ALWAYS_MET) & is_least] = Status.SOLVED
    return Searched(found, thresholds if goal.threshold else None)


def _on_exact_values(probe: Probe, scale: Scale) -> Searched:
    cells, goal, context = probe.cells, probe.goal, probe.context
    if goal.minimize:
        return Searched(find_exact_minimum(probe, scale))
    if not goal.threshold:
        return Searched(find_exact_boundary(probe, scale))
    sizes = find_exact_boundary(JointProbe(cells, goal, context, is_exact=True), scale)
    at_sizes = probe.cells_at(np.arange(len(cells)), sizes.value)
    return Searched(sizes, exact_thresholds(at_sizes, goal.threshold, context))


def _on_draws(probe: Probe, scale: Scale) -> Searched:
    if probe.goal.threshold:
        return Searched(*solve_in_turn(probe, scale))
    return Searched(solve_by_simulation(probe, scale))
