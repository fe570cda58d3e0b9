"""Calibration on fixed draws, one cell at a time."""

import numpy as np

from simlab.calibration.boundary import find_boundary
from simlab.calibration.minimum import find_minimum
from simlab.calibration.outcome import Found, Solutions, Status
from simlab.calibration.probe import Probe
from simlab.calibration.scale import Scale
from simlab.calibration.trials import Trials

PILOT_REPLICATES = 1 << 15
GROWTH = 16  # of the replicates, after a search that was too noisy


def solve_by_simulation(probe: Probe, scale: Scale) -> Solutions:
    """Solve every cell of a batch whose measures have no exact values."""
    caps = np.broadcast_to(probe.cells.design.replicates, len(probe.cells))
    found, replicates = zip(*(_solve(probe, scale, cell, cap) for cell, cap in enumerate(caps)), strict=True)
    value, error, status, flat_from, flat_to = np.array(found).T
    return Solutions(value, error, status.astype(np.int64), flat_from, flat_to, np.array(replicates))


def _solve(probe: Probe, scale: Scale, cell: int, cap: float) -> tuple[Found, float]:
    """One cell's solution and the replicates behind it. With `precision`, a pilot shows how many it needs."""
    search = find_minimum if probe.goal.minimize else find_boundary
    replicates = min(cap, PILOT_REPLICATES) if probe.cells.design.precision else cap
    while True:
        found = search(Trials(probe, scale, cell, replicates))
        if replicates >= cap:
            return found, replicates
        if found.status == Status.TOO_NOISY:
            wanted = GROWTH * replicates
        else:
            wanted = probe.replicates_needed(cell, found.value)
        if wanted <= replicates:
            return found, replicates
        replicates = min(wanted, cap)
