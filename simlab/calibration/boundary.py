"""Where a goal begins to be met, on fixed draws.

Coarse grids use few replicates, and only trials that are in doubt get more. Three trials then
trace the curve around the change, and one long run corrects the estimate along it.
"""

import numpy as np
from numpy.polynomial import Polynomial

from simlab.calibration import outcome
from simlab.calibration.checks import check_simulated_boundary
from simlab.calibration.outcome import Found, Status
from simlab.calibration.teeth import Teeth, first_stable_n
from simlab.calibration.trials import DECISIVE_Z, FIRST_SHARE, Trials
from simlab.numerics.arrays import Real

SCAN, ZOOM, TEETH = 11, 5, 64  # points
ZOOM_SHARE, DOUBT_SHARE, CURVE_SHARE, FINAL_SHARE = 1 / 16, 1 / 4, 1 / 5, 1.2
MAX_ROUNDS = 8
REACH_ERRORS, MAX_REACH_SLACK = 4.0, 0.6  # how far the curve is traced on each side of the goal
STRAIGHT_REACH, MAX_BEND = 0.15, 0.3  # within that reach, a curve is taken as a line
MAX_FINAL_ERROR = 0.5  # of the slack: about 4 events
DIP_Z, MIN_DIP_STEP = 2.0, 1e-3  # a miss by this many errors is a dip; the least step out of it


def find_boundary(trials: Trials) -> Found:
    found = _search(trials)
    if found.status == Status.SOLVED and not trials.probe.is_smooth:
        found = _leave_dip(trials, found)
    return check_simulated_boundary(trials, found) if found.status == Status.SOLVED else found


def _search(trials: Trials) -> Found:
    _scan(trials)
    _settle_doubts(trials)
    is_step = _is_bracketed(trials) and _narrow(trials)
    if not (change := trials.change()) or not _is_bracketed(trials):
        return _no_solution(trials)
    unmet, met = change[:: -trials.first_side]
    if trials.world.model.step and trials.is_size:
        return _lasting_size(trials, unmet, met)
    if is_step and trials.probe.is_smooth and not trials.scale.is_whole:
        return trials.found(trials.u[met], np.nan, Status.NO_CROSSING)
    if is_step:
        return trials.found(trials.u[met], 0.0, Status.SOLVED, 2 * trials.u[met] - trials.u[unmet])
    return (_step_to_safety if trials.world.model.step else _follow_curve)(trials, unmet, met)


def _leave_dip(trials: Trials, found: Found) -> Found:
    """A measure that jumps can miss the goal just where its trend meets it. If so, move on past the miss."""
    start = u = trials.scale.coordinate(found.value)
    step = -trials.unmet_direction * max(trials.coordinate_error(found) / 8, MIN_DIP_STEP)
    moved = found
    for _ in range(MAX_ROUNDS):
        if trials.read(u, 1, fresh=True).z_score >= -DIP_Z:
            return moved._replace(error=np.hypot(found.error, moved.value - found.value))
        u, step = trials.scale.stepped(trials.cell, u, step), 2 * step
        moved = trials.found(u, 0.0, Status.SOLVED, 2 * u - start)
    return Found(found.value, np.nan, Status.TOO_NOISY)


def _is_bracketed(trials: Trials) -> bool:
    """There is a sure change of the right kind, and no trial before it leans the other way."""
    if not (change := trials.change()) or (trials.is_size and trials.first_side < 0):
        return False
    if trials.is_size and trials.world.model.step:  # its teeth are followed later
        return True
    before = slice(np.argmax(trials.sides != 0) * (not trials.is_size), change[0])
    return not np.any(trials.first_side * trials.seen.z_score[before] < -1)


def _scan(trials: Trials) -> None:
    """Where the cost grows with the size, sizes are tried upwards only until two surely do."""
    world, points = trials.world, max(int(trials.high - trials.low) + 2, ZOOM) if trials.is_size else SCAN
    grid = trials.grid(trials.low, trials.high, points)
    grows = world.noise or world.model.runs_python or trials.probe.cells.design.protocol.looks_grow_with_n
    for part in np.array_split(grid, grid.size // 2 if trials.is_size and grows and grid.size > 1 else 1):
        if np.all(trials.visit(part, FIRST_SHARE).z_score > DECISIVE_Z) and np.any(trials.sides < 0):
            break


def _settle_doubts(trials: Trials) -> None:
    """Look closer wherever a change of the goal could hide before the first sure one."""
    for _ in range(MAX_ROUNDS):
        change, seen, u, shares = trials.change(), trials.seen, trials.u, trials.shares
        places = np.arange(change[0] + 1 if change else u.size)
        doubts = places[(trials.sides == 0)[places] & np.isfinite(seen.slack[places])]
        doubts = doubts[np.argsort((trials.first_side or -1) * seen.z_score[doubts], kind="stable")]
        if trials.is_size and not change:  # the largest size decides, and a long plateau must not delay it
            doubts = doubts[np.argsort(doubts != 0, kind="stable")]
        doubts = doubts[:3]
        most = np.where(trials.first_side * seen.z_score[doubts] < 0, 1, DOUBT_SHARE)
        if not change or (trials.is_size and trials.first_side < 0):  # giving up is worse than a long run
            most[:1] = 1
        doubts = doubts[shares[doubts] < most]
        turns = np.intersect1d(np.flatnonzero(outcome.near_misses(seen.slack)) + 1, places)
        turns = turns[np.argsort(np.abs(seen.slack[turns]))][:1]
        gaps = np.r_[turns - 1, turns]
        if not change:  # the goal may be met just before the events run out
            gaps = np.r_[gaps, np.flatnonzero(np.diff(trials.sides == 0))[:1]]
        halves = np.setdiff1d(trials.snapped((u[gaps] + u[gaps + 1]) / 2), u)
        if not doubts.size + halves.size:
            return
        share = min(shares[np.r_[gaps, gaps + 1]].max(initial=0), ZOOM_SHARE)
        trials.visit(np.r_[u[doubts], halves], np.r_[4 * shares[doubts], np.full(halves.size, share)])


def _no_solution(trials: Trials) -> Found:
    side, seen = trials.first_side, trials.seen
    best = trials.u[outcome.around_best(seen.slack)[0]]
    if trials.change():
        return trials.found(
            best, np.nan, Status.NOT_LASTING if trials.is_size and trials.sides[0] < 0 else Status.TOO_NOISY
        )
    is_close = (side * seen.z_score < DECISIVE_Z / 2) & (seen.error < MAX_FINAL_ERROR / 2)
    if not side or np.any(is_close | (side * seen.z_score < 0)):
        return trials.found(best, np.nan, Status.TOO_NOISY)
    if side > 0:
        return trials.found(trials.low, np.nan, Status.ALWAYS_MET)
    return trials.found(best, np.nan, Status.NEVER_MET)


def _narrow(trials: Trials) -> bool:
    """Zoom in until noise limits the bracket; or until nothing lies inside it, and the change is a step."""
    share, in_steps = FIRST_SHARE, trials.world.model.step and not trials.is_size
    while share <= (DOUBT_SHARE if in_steps else ZOOM_SHARE) and (change := trials.change()):
        first, last = trials.u[list(change)]
        inner = trials.grid(first, last, ZOOM)[1:-1]
        if not inner.size or abs(last - first) < 1e-6:
            shares = trials.shares[list(change)]
            if shares[0] == shares[1]:
                return change[1] - change[0] == 1
            inner = np.array([first, last])[shares < shares.max()]  # the step may lie between two samples
            share = shares.max()
        trials.visit(inner, share)
        if np.any(trials.sides[np.isin(trials.u.round(10), inner.round(10))] == 0):
            share *= 4
    return False


def _chord(trials: Trials, unmet: int, met: int) -> tuple[float, float, float]:
    """From the best trials in the bracket: where the slack is 0, its slope, and the error of a full run."""
    places = np.arange(min(unmet, met), max(unmet, met) + 1)[:: 1 if met > unmet else -1]
    best = trials.shares[places] >= min(trials.shares[places].max(), ZOOM_SHARE)
    places = places[(best & np.isfinite(trials.seen.slack[places])) | np.isin(places, (unmet, met))]
    u, slack = trials.u[places], np.clip(trials.seen.slack[places], -50, 50)
    nearest = places[np.argmin(np.abs(slack))]
    return (
        np.interp(0, np.maximum.accumulate(slack), u),
        (slack[-1] - slack[0]) / (u[-1] - u[0]),
        trials.seen.error[nearest] * np.sqrt(trials.shares[nearest]),
    )


def _follow_curve(trials: Trials, unmet: int, met: int) -> Found:
    u, slope, error = _chord(trials, unmet, met)
    share, widest = CURVE_SHARE, abs(trials.u[met] - trials.u[unmet]) / 2
    room = min(widest / 2, STRAIGHT_REACH)  # in case an end of the bracket was a fluke
    ends = np.sort(trials.u[[unmet, met]]) + np.array([-room, room])
    reach = min(min(REACH_ERRORS * error / np.sqrt(share), MAX_REACH_SLACK) / abs(slope), widest)
    for _ in range(MAX_ROUNDS):
        least = np.log1p(1 / trials.scale.unrounded(u)) if trials.scale.is_whole else 0.0
        first, last = np.clip(u + max(reach, least) * np.array([-1, 1]), *ends)
        points = trials.grid(first, last, 3 if reach > STRAIGHT_REACH else 2)
        slack, errors, *_ = trials.read(points, share)
        rise, noise = (slack[-1] - slack[0]) * np.sign(slope), errors.mean()
        if not (2 * noise < rise < np.inf and np.isfinite(slack).all()):
            share = min(4 * share, FINAL_SHARE)
            reach = reach / 2 if np.isinf(slack).any() else min(1.5 * reach, widest)
            continue
        curve = Polynomial.fit(points, slack, points.size - 1)
        is_bent = curve.degree() == 2 and abs(curve.coef[2]) > MAX_BEND * abs(curve.coef[1]) and reach > least
        u, slope = _root(curve)
        fitting = min(REACH_ERRORS * noise, MAX_REACH_SLACK) / abs(slope)
        if is_bent:
            share, fitting = min(2 * share, FINAL_SHARE), min(fitting, reach / 2)
        elif points[0] <= u <= points[-1] and reach <= max(2 * fitting, least):
            (u,) = trials.snapped(u)
            final = trials.read(u, FINAL_SHARE)
            if final.error < MAX_FINAL_ERROR:
                u, slope = _root(curve + (final.slack - curve(u)))
                if points[0] <= u <= points[-1]:
                    found = trials.found(u, final.error / abs(slope), Status.SOLVED, u + slope)
                    whole = (np.ceil if slope > 0 else np.floor)(trials.scale.unrounded(u))
                    return found._replace(value=float(whole)) if trials.scale.is_whole else found
            if share == FINAL_SHARE:
                break
            share = FINAL_SHARE
        u, reach = np.clip(u, *ends), min(fitting, widest)
    return trials.found(np.clip(u, trials.low, trials.high), np.nan, Status.TOO_NOISY)


def _root(curve: Polynomial) -> tuple[float, float]:
    """Where a fitted curve is 0, and its slope there. Past its ends it goes on along its chord, for a way."""
    first, last = curve.domain
    chord = (curve(last) - curve(first)) / (last - first)
    if curve(first) * curve(last) >= 0:
        return np.clip(first - curve(first) / chord, 2 * first - last, 2 * last - first), chord
    places, heights = curve.linspace(1000)
    root = float(np.interp(0, np.maximum.accumulate(heights / chord), places))
    return root, float(curve.deriv()(root))


def _step_to_safety(trials: Trials, unmet: int, met: int) -> Found:
    """A discrete test has no slope to trust."""
    guess, slope, _ = _chord(trials, unmet, met)
    for u in np.linspace(guess, trials.u[met], 4):
        if (final := trials.read(u, 1)).slack >= 0:
            break
    return trials.found(
        u, max(abs(final.error / slope), abs(u - trials.u[unmet]) / 4), Status.SOLVED, u + slope
    )


def _lasting_size(trials: Trials, unmet: int, met: int) -> Found:
    below, above = trials.scale.value(trials.u[[unmet, met]])
    model, is_whole = trials.world.model, trials.scale.is_whole
    spacing = Teeth.near(model, below, is_whole).spacing
    n, spread, status = below + spacing, 0.0, Status.SOLVED
    if above - below > TEETH * (1 if is_whole else 1 / model.null):
        n, spread, status, *_ = _follow_curve(trials, unmet, met)
    doubted = [n]

    def misses(sizes: Real) -> Real:
        """Only sizes above the last sure miss matter. Those still in doubt get more replicates."""
        missed, places, share = np.zeros(sizes.size, bool), np.arange(sizes.size), FIRST_SHARE
        while places.size:
            z_score = trials.read(trials.scale.coordinate(sizes[places]), share).z_score
            missed[places] = z_score < 0
            last_miss = places[z_score < -DECISIVE_Z].max(initial=-1)
            places, share = places[(z_score <= DECISIVE_Z) & (places > last_miss)], 4 * share
            if share * places.size > 2 or share > 1:
                if missed[places].any():  # those misses may be flukes
                    doubted.append(sizes[last_miss] + spacing if last_miss >= 0 else sizes[0])
                doubted.extend(sizes[places] + spacing)
                break
        doubted.extend(sizes[missed][-1:] + spacing)
        return missed

    n = first_stable_n(model, n, trials.scale.value(trials.high), is_whole, misses, TEETH)
    if np.isnan(n):
        return Found(above, np.nan, Status.NOT_LASTING)
    errors = [np.nan_to_num(spread), np.ptp([n, *doubted[1:]]) / 2]
    if not is_whole:  # the goal may yet be missed at the tip of the next tooth, between two trials
        errors.append(min(1 / model.null, n) / 2)
        n = trials.scale.rounded(trials.scale.coordinate(n), trials.high, 6).item()
    return Found(n, float(np.linalg.norm(errors)), status)
