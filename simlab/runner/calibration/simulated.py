"""Calibration on fixed draws, one cell at a time."""

import numpy as np

from simlab.runner.calibration.boundary import find_boundary
from simlab.runner.calibration.minimum import find_minimum
from simlab.runner.calibration.outcome import UNSURE, Solutions
from simlab.runner.calibration.probe import Probe
from simlab.runner.calibration.scale import Scale
from simlab.runner.calibration.trials import Trials

PILOT_REPLICATES = 1 << 15


def solve_by_simulation(probe: Probe, scale: Scale) -> Solutions:
    caps = np.broadcast_to(probe.cells.design.replicates, len(probe.cells))
    found = [_solve(probe, scale, cell, cap) for cell, cap in enumerate(caps)]
    return Solutions(*map(np.array, zip(*found, strict=True)))


def _solve(probe: Probe, scale: Scale, cell: int, cap: float) -> tuple[float, float, int, float]:
    """With `precision`, a pilot search shows how many replicates the solution needs."""
    search = find_minimum if probe.goal.minimize else find_boundary
    replicates = min(cap, PILOT_REPLICATES) if probe.cells.design.precision else cap
    while True:
        value, error, status = search(Trials(probe, scale, cell, replicates))
        wanted = replicates
        if replicates < cap:
            wanted = 16 * replicates if status == UNSURE else probe.replicates_needed(cell, value)
        if wanted <= replicates:
            return value, error, status, replicates
        replicates = min(wanted, cap)
