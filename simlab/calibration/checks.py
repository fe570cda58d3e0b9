"""What a value must pass before it is called a solution. Each check reads the measures anew."""

import numpy as np

from simlab.calibration.outcome import Found, Status
from simlab.calibration.probe import TIE, Probe
from simlab.calibration.scale import Scale
from simlab.calibration.trials import DECISIVE_Z, Trials
from simlab.numerics.arrays import Floats, Integers, Real

SMALL_STEP, LARGE_STEP = 1e-3, 1e-2  # in the search's coordinate: about 0.1% and 1% of the key
CLEAR_DIFFERENCE = 100 * TIE  # between a measure and its goal, as slack
MAX_JUMP = 0.05  # of a smooth slack, between the two sides of its root
EDGE_BISECTIONS = 24

ALLOWED_ERRORS = 4.0
CHECK_SHARES = (1 / 16, 1.0)  # of the replicates; the second settles what the first leaves in doubt
FLAT_RANGE_SHARE = 1 / 16
NEIGHBOUR_ERRORS = 6.0  # how far the other side of a simulated solution is read, in errors of that reading
MIN_NEIGHBOUR_STEP = 1e-5
STEP_GROWTH = 4  # away from a simulated minimum


def check_exact_boundary(probe: Probe, scale: Scale, cells: Integers, met: Floats, unmet: Floats) -> Integers:
    """The status of solutions `met`, given the neighbouring values that should miss the goal."""
    u, beyond = scale.coordinate(met), scale.coordinate(unmet)
    further = scale.stepped(cells, beyond, LARGE_STEP * np.sign(beyond - u))
    slack = probe.read(cells, np.array([met, unmet, scale.value(further)])).slack
    at_met, at_unmet = slack[:2]

    crosses = (at_met >= 0) & (at_unmet < probe.tie)
    if not probe.is_size:  # below some size, a test may never give the verdict that is counted
        crosses &= np.isfinite(at_unmet)
    if probe.is_smooth and not scale.is_whole:
        crosses &= at_met - at_unmet < MAX_JUMP
    levels_off = np.abs(slack[1:]).max(axis=0) < max(CLEAR_DIFFERENCE, 3 * probe.tie)
    return np.select([levels_off, ~crosses], [Status.LEVELS_OFF, Status.NO_CROSSING], Status.SOLVED)


def check_exact_minimum(probe: Probe, scale: Scale, cells: Integers, u: Floats) -> Integers:
    """The status of minima at the coordinates u: each must be lower than its neighbours on both sides."""
    steps = np.array([[-SMALL_STEP], [SMALL_STEP], [-LARGE_STEP], [LARGE_STEP]])
    neighbours = scale.value(scale.stepped(cells, u, steps))
    readings = probe.read(cells, np.vstack([scale.value(u), neighbours])).value
    least, rises = readings[0], readings[1:] - readings[0]

    is_near_end = (u - scale.low[cells] < SMALL_STEP) | (scale.high[cells] - u < SMALL_STEP)
    is_near_end |= (neighbours == scale.value(u)).any(axis=0)
    near_rises, far_rises = np.split(rises, 2)
    is_level = np.vstack([near_rises <= 0, far_rises <= TIE * np.abs(least)])
    is_level &= np.abs(scale.coordinate(neighbours) - scale.coordinate(scale.value(u))) > SMALL_STEP / 2
    is_undefined = np.isnan(readings).any(axis=0)
    return np.select(
        [is_level.any(axis=0), is_near_end | is_undefined],
        [Status.FLAT_MINIMUM, Status.NO_MINIMUM],
        Status.SOLVED,
    )


def flat_range(probe: Probe, scale: Scale, cells: Integers, u: Floats, replicates: Real = 0) -> Floats:
    """[lowest or highest, cell]: the ends of the values around u at which the measure ties with that at u."""
    least = probe.read(cells, scale.value(u), replicates).value
    inside, outside = np.array([u, u]), np.array([scale.low[cells], scale.high[cells]])
    for _ in range(EDGE_BISECTIONS):
        middle = (inside + outside) / 2
        measure = probe.read(cells, scale.value(middle), replicates).value
        ties = np.abs(measure - least) <= TIE * np.abs(least)
        inside, outside = np.where(ties, middle, inside), np.where(ties, outside, middle)
    return np.sort(scale.value(inside), axis=0)


def check_simulated_boundary(trials: Trials, found: Found) -> Found:
    """A solution stands if, on new draws, it meets its goal within 4 errors and the other side does not."""
    scale, u = trials.scale, trials.scale.coordinate(found.value)
    error = trials.coordinate_error(found)
    for share in CHECK_SHARES:
        step = trials.unmet_direction * max(NEIGHBOUR_ERRORS * error / np.sqrt(share), MIN_NEIGHBOUR_STEP)
        places = [u, scale.stepped(trials.cell, u, step).item()]
        if trials.probe.is_discrete:  # the last miss of a saw may be one tooth, which a step passes over
            places.append(trials.nearest_miss)
        reading = trials.read(np.array(places), share, fresh=True)
        # The solution and this reading each have an error.
        allowed = ALLOWED_ERRORS * np.sqrt(1 + share)
        is_met = np.isfinite(reading.slack[0]) and reading.z_score[0] >= -allowed
        if is_met and np.any(reading.z_score[1:] < 0):
            return found
    return Found(found.value, np.nan, Status.TOO_NOISY)


def check_simulated_minimum(trials: Trials, found: Found, error: float) -> Found:
    """A minimum stands if the measure is not flat there, and is decisively higher somewhere on each side.

    `error` is that of its place, in the search's coordinate.
    """
    u, step = trials.scale.coordinate(found.value), max(error, 2 * SMALL_STEP)
    if all(_ties(trials, u, step / 2, share) for share in CHECK_SHARES):  # few draws may tie by chance
        cells, replicates = np.array([trials.cell]), trials.replicates_for(FLAT_RANGE_SHARE)
        ends = flat_range(trials.probe, trials.scale, cells, np.array([u]), replicates)
        return Found(found.value, np.nan, Status.FLAT_MINIMUM, *ends.ravel())
    if found.status != Status.SOLVED:
        return found
    for direction in (-1, 1):
        if not any(_rises(trials, u, direction * step, share) for share in CHECK_SHARES):
            return Found(found.value, np.nan, Status.TOO_NOISY)
    return found


def _ties(trials: Trials, u: float, step: float, share: float) -> bool:
    """Whether the same draws give the very same measure at u and a step to either side of it."""
    neighbours = trials.scale.stepped(trials.cell, u, np.array([-step, step]))
    neighbours = neighbours[np.abs(neighbours - u) > step / 2]  # an end of the range may stop a step
    least, *others = trials.read(np.append(u, neighbours), share).value
    return least in others


def _rises(trials: Trials, u: float, step: float, share: float) -> bool:
    """Whether the measure gets decisively higher than at u, at ever longer steps in one direction."""
    centre, place = trials.read(u, share, fresh=True), u
    while True:
        step *= STEP_GROWTH
        previous, place = place, trials.scale.stepped(trials.cell, u, step).item()
        if place == previous and place in (trials.low, trials.high):
            return False
        other = trials.read(place, share, fresh=True)
        if other.value - centre.value > DECISIVE_Z * np.hypot(other.error, centre.error):
            return True
