"""Where a goal begins to be met, on fixed draws.

Once `bracketing` has enclosed the change, three trials trace the curve around it, and one long run
corrects the estimate along that curve.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from simlab.calibration import bracketing
from simlab.calibration.bracketing import GROWTH, MAX_ROUNDS, ZOOM_SHARE
from simlab.calibration.checks import check_simulated_boundary
from simlab.calibration.outcome import Found, Status
from simlab.calibration.teeth import Teeth, first_stable_n
from simlab.calibration.trials import DECISIVE_Z, DIGITS, FIRST_SHARE, Bracket, Trials
from simlab.numerics.arrays import Floats, Mask

CURVE_SHARE, FINAL_SHARE = 1 / 5, 1.2  # of the replicates
REACH_ERRORS, MAX_REACH_SLACK = 4.0, 0.6  # how far the curve is traced on each side of the goal
STRAIGHT_REACH = 0.15  # within it, a curve is taken as a line
MAX_BEND = 0.3  # of a parabola's square term over its linear one
WIDENING = 1.5  # of the reach, when the curve's rise is lost in noise
LEAST_SLOPE_SHARE = 0.7  # a chord that is flatter than this share of the slope spans a bend
MAX_SLACK = 50.0  # stands for an infinite slack in a chord
MAX_FINAL_ERROR = 0.5  # of the slack: about 4 events
DIP_Z, MIN_DIP_STEP = 2.0, 1e-3  # a miss by this many errors is a dip; the least step out of it
CURVE_POINTS, SAFETY_POINTS, TEETH_POINTS = 1000, 4, 64
MAX_TEETH_SHARE = 2.0  # of the replicates, for all the sizes of one round together


class Chord(NamedTuple):
    """The line through the best trials in a bracket."""

    root: float  # the coordinate at which the slack is 0
    slope: float
    error: float  # of the slack there, in a full run


def find_boundary(trials: Trials) -> Found:
    """Search one cell for the value at which its goal begins to be met, and check that on new draws."""
    found = _search(trials)
    if found.status == Status.SOLVED and not trials.probe.is_smooth:
        found = _leave_dip(trials, found)
    return check_simulated_boundary(trials, found) if found.status == Status.SOLVED else found


def _search(trials: Trials) -> Found:
    """Bracket the change of the goal, and place it in the way that suits the measure."""
    bracketing.scan(trials)
    bracketing.settle_doubts(trials)
    bracketing.settle_small_sizes(trials)
    is_jump = bracketing.trusted_bracket(trials) is not None and bracketing.narrow(trials)
    bracket = bracketing.trusted_bracket(trials)
    if not bracket:
        return bracketing.why_unsolved(trials)
    if trials.probe.is_discrete and trials.is_size:
        return _lasting_size(trials, bracket)
    if not is_jump:
        return (_step_to_safety if trials.probe.is_discrete else _follow_curve)(trials, bracket)
    met, unmet = trials.u[bracket.met], trials.u[bracket.unmet]
    if trials.probe.is_smooth and not trials.scale.is_whole:
        return trials.found(met, np.nan, Status.NO_CROSSING)
    return trials.found(met, 0.0, Status.SOLVED, towards=2 * met - unmet)


def _leave_dip(trials: Trials, found: Found) -> Found:
    """Move on past a miss, as a measure that jumps can miss the goal just where its trend meets it."""
    start = u = trials.scale.coordinate(found.value)
    step = -trials.unmet_direction * max(trials.coordinate_error(found) / 8, MIN_DIP_STEP)
    moved = found
    for _ in range(MAX_ROUNDS):
        if trials.read(u, 1, fresh=True).z_score >= -DIP_Z:
            return moved._replace(error=np.hypot(found.error, moved.value - found.value))
        u = trials.scale.stepped(trials.cell, u, step).item()
        step *= 2
        moved = trials.found(u, 0.0, Status.SOLVED, towards=2 * u - start)
    return Found(found.value, np.nan, Status.TOO_NOISY)


def _chord(trials: Trials, bracket: Bracket) -> Chord:
    """Join the bracket's ends and the most precise trials between them."""
    direction = 1 if bracket.met > bracket.unmet else -1
    places = np.arange(bracket.unmet, bracket.met + direction, direction)
    is_precise = trials.shares[places] >= min(trials.shares[places].max(), ZOOM_SHARE)
    places = places[(is_precise & np.isfinite(trials.seen.slack[places])) | np.isin(places, bracket)]
    u, slack = trials.u[places], np.clip(trials.seen.slack[places], -MAX_SLACK, MAX_SLACK)
    nearest = places[np.argmin(np.abs(slack))]
    return Chord(
        root=np.interp(0, np.maximum.accumulate(slack), u),
        slope=(slack[-1] - slack[0]) / (u[-1] - u[0]),
        error=trials.seen.error[nearest] * np.sqrt(trials.shares[nearest]),
    )


def _follow_curve(trials: Trials, bracket: Bracket) -> Found:
    """Fit the slack within some reach of its root, and adapt the reach and the replicates until it fits."""
    u, slope, error = chord = _chord(trials, bracket)
    low, high = np.sort(trials.u[list(bracket)])
    widest = (high - low) / 2
    room = min(widest / 2, STRAIGHT_REACH)  # in case an end of the bracket was a fluke
    low, high = low - room, high + room
    share = CURVE_SHARE
    reach = min(_suitable_reach(error / np.sqrt(share), slope), widest)
    for _ in range(MAX_ROUNDS):
        least = np.log1p(1 / trials.scale.unrounded(u)) if trials.scale.is_whole else 0.0  # one unit
        first, last = np.clip([u - max(reach, least), u + max(reach, least)], low, high)
        points = trials.grid(first, last, 3 if reach > STRAIGHT_REACH else 2)
        reading = trials.read(points, share)
        slack, noise = reading.slack, reading.error.mean()
        rise = (slack[-1] - slack[0]) * np.sign(slope)
        if not (np.isfinite(slack).all() and rise > 2 * noise):
            share = min(GROWTH * share, FINAL_SHARE)
            reach = reach / 2 if np.isinf(slack).any() else min(WIDENING * reach, widest)
            continue
        curve = Polynomial.fit(points, slack, points.size - 1)
        u, slope = _root(curve)
        suitable = _suitable_reach(noise, slope)
        if _is_bent(curve) and reach > least:
            share, suitable = min(2 * share, FINAL_SHARE), min(suitable, reach / 2)
        elif points[0] <= u <= points[-1] and reach <= max(2 * suitable, least):
            u = trials.snapped(u).item()
            final = trials.read(u, FINAL_SHARE)
            if final.error < MAX_FINAL_ERROR:
                u, slope = _root(curve + (final.slack.item() - curve(u)))
                if points[0] <= u <= points[-1]:
                    return _solution(trials, u, _cautious_slope(slope, chord), final.error.item())
            if share == FINAL_SHARE:
                break
            share = FINAL_SHARE
        u, reach = np.clip(u, low, high), min(suitable, widest)
    return trials.found(np.clip(u, trials.low, trials.high), np.nan, Status.TOO_NOISY)


def _suitable_reach(error: float, slope: float) -> float:
    """How far from its root the slack stands clear of its error."""
    return min(REACH_ERRORS * error, MAX_REACH_SLACK) / abs(slope)


def _is_bent(curve: Polynomial) -> bool:
    return curve.degree() == 2 and bool(abs(curve.coef[2]) > MAX_BEND * abs(curve.coef[1]))


def _cautious_slope(slope: float, chord: Chord) -> float:
    """A fitted slope that is too steep by chance understates the error, so a flatter chord lowers it."""
    return slope * float(np.clip(chord.slope / slope, LEAST_SLOPE_SHARE, 1))


def _solution(trials: Trials, root: float, slope: float, slack_error: float) -> Found:
    """The value at a root of the slack, rounded to the side that meets the goal."""
    found = trials.found(root, slack_error / abs(slope), Status.SOLVED, towards=root + slope)
    if not trials.scale.is_whole:
        return found
    value = trials.scale.unrounded(root)
    return found._replace(value=float(np.ceil(value) if slope > 0 else np.floor(value)))


def _root(curve: Polynomial) -> tuple[float, float]:
    """Where a fitted curve is 0, and its slope there. Past its ends it goes on along its chord, for a way."""
    first, last = curve.domain
    chord = (curve(last) - curve(first)) / (last - first)
    if curve(first) * curve(last) >= 0:
        return np.clip(first - curve(first) / chord, 2 * first - last, 2 * last - first), chord
    places, heights = curve.linspace(CURVE_POINTS)
    root = float(np.interp(0, np.maximum.accumulate(heights / chord), places))
    return root, curve.deriv()(root)


def _step_to_safety(trials: Trials, bracket: Bracket) -> Found:
    """Step from the chord's root until a full run meets the goal: a discrete test has no slope to trust."""
    chord = _chord(trials, bracket)
    for u in np.linspace(chord.root, trials.u[bracket.met], SAFETY_POINTS):
        final = trials.read(u, 1)
        if final.slack >= 0:
            break
    error = max(abs(final.error / chord.slope).item(), abs(u - trials.u[bracket.unmet]) / SAFETY_POINTS)
    return trials.found(u, error, Status.SOLVED, towards=u + chord.slope)


def _lasting_size(trials: Trials, bracket: Bracket) -> Found:
    """The least size from which a discrete test keeps meeting the goal."""
    scale, design = trials.scale, trials.probe.cells.design.take(trials.cell)
    below, above = scale.value(trials.u[[bracket.unmet, bracket.met]])
    spacing = Teeth.near(design, below, scale.is_whole).spacing
    tooth = 1.0 if scale.is_whole else 1 / float(design.world.model.null)
    start = Found(below + spacing, 0.0, Status.SOLVED)
    if above - below > TEETH_POINTS * tooth:
        on_trend = _follow_curve(trials, bracket)
        if on_trend.status != Status.TOO_NOISY:  # large teeth can hide the trend, and are then followed alone
            start = on_trend

    misses = _MissedSizes(trials, spacing)
    n = first_stable_n(design, start.value, scale.value(trials.high), scale.is_whole, misses, TEETH_POINTS)
    if np.isnan(n):
        return Found(above, np.nan, Status.NOT_LASTING)
    errors = [np.nan_to_num(start.error), np.ptp([n, *misses.rivals]) / 2]
    if not scale.is_whole:  # the goal may yet be missed at the tip of the next tooth, between two trials
        errors.append(min(tooth, n) / 2)
        n = scale.rounded(scale.coordinate(n), trials.high, DIGITS).item()
    return Found(n, float(np.linalg.norm(errors)), start.status)


class _MissedSizes:
    """Says which of some rising sizes miss the goal. `rivals` gathers what other draws might have found."""

    def __init__(self, trials: Trials, spacing: float) -> None:
        self.trials, self.spacing = trials, spacing
        self.rivals: list[float] = []

    def __call__(self, sizes: Floats) -> Mask:
        """Only sizes above the last sure miss matter. Those still in doubt get more replicates."""
        missed, doubts, share = np.zeros(sizes.size, bool), np.arange(sizes.size), FIRST_SHARE
        while doubts.size:
            z_score = self.trials.read(self.trials.scale.coordinate(sizes[doubts]), share).z_score
            missed[doubts] = z_score < 0
            last_miss = doubts[z_score < -DECISIVE_Z].max(initial=-1)
            doubts = doubts[(z_score <= DECISIVE_Z) & (doubts > last_miss)]
            share *= GROWTH
            if share * doubts.size > MAX_TEETH_SHARE or share > 1:
                if missed[doubts].any():  # those misses may be flukes
                    self.rivals.append(sizes[last_miss] + self.spacing if last_miss >= 0 else sizes[0])
                self.rivals.extend(sizes[doubts] + self.spacing)
                break
        self.rivals.extend(sizes[missed][-1:] + self.spacing)
        return missed
