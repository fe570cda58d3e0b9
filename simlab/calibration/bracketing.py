"""The first stage of a search on fixed draws: two sure trials with the change of the goal between them.

Coarse grids use few replicates, and only trials that are in doubt get more.
"""

import numpy as np

from simlab.calibration import outcome
from simlab.calibration.outcome import Found, Status
from simlab.calibration.trials import DECISIVE_Z, FIRST_SHARE, PLACE_DECIMALS, Bracket, Trials
from simlab.numerics.arrays import Integers

SCAN_POINTS, ZOOM_POINTS = 11, 5
ZOOM_SHARE, DOUBT_SHARE = 1 / 16, 1 / 4  # of the replicates, at most
GROWTH = 4  # of the replicates of a trial that is in doubt, which halves its error
MAX_ROUNDS = 8
DOUBTS_PER_ROUND = 3
LEANING_Z = 1.0  # a trial this far on one side speaks for it, though not surely
MAX_CLOSE_ERROR = 0.25  # of the slack: about 16 events
STEP_WIDTH = 1e-6  # in the search's coordinate; a narrower bracket holds a jump


def scan(trials: Trials) -> None:
    """Try the whole range. Where the cost grows with the size, stop once two sizes surely meet the goal."""
    points = max(int(trials.high - trials.low) + 2, ZOOM_POINTS) if trials.is_size else SCAN_POINTS
    grid = trials.grid(trials.low, trials.high, points)
    for part in np.array_split(grid, max(grid.size // 2, 1) if trials.probe.cost_grows else 1):
        is_met = np.all(trials.visit(part, FIRST_SHARE).z_score > DECISIVE_Z)
        if is_met and np.any(trials.sides < 0):
            break


def settle_doubts(trials: Trials) -> None:
    """Look closer wherever a change of the goal could hide before the first sure one."""
    for _ in range(MAX_ROUNDS):
        bracket, u, shares = trials.bracket(), trials.u, trials.shares
        doubts, gaps = _doubtful_trials(trials, bracket), _doubtful_gaps(trials, bracket)
        middles = np.setdiff1d(trials.snapped((u[gaps] + u[gaps + 1]) / 2), u)
        if not doubts.size and not middles.size:
            return
        middle_share = min(np.maximum(shares[gaps], shares[gaps + 1]).max(initial=0), ZOOM_SHARE)
        trials.visit(
            np.concatenate([u[doubts], middles]),
            np.concatenate([GROWTH * shares[doubts], np.full(middles.size, middle_share)]),
        )


def settle_small_sizes(trials: Trials) -> None:
    """Where large sizes meet the goal and none surely misses it, give each doubtful one a full run.

    A small size may have shown no event in its first few draws, which is no sign that it meets the goal.
    """
    if not (trials.is_size and trials.first_side > 0):
        return
    is_doubtful = (trials.seen.z_score < DECISIVE_Z / 2) & (trials.shares < 1)
    for u in trials.u[is_doubtful]:
        if trials.bracket():
            return
        trials.visit(np.array([u]), 1)


def _doubtful_trials(trials: Trials, bracket: Bracket | None) -> Integers:
    """The few trials before the bracket that most deserve more replicates."""
    z_score, side = trials.seen.z_score, trials.first_side
    is_doubtful = (trials.sides == 0) & np.isfinite(trials.seen.slack)
    doubts = np.flatnonzero(is_doubtful[: bracket.first + 1] if bracket else is_doubtful)
    doubts = doubts[np.argsort((side or -1) * z_score[doubts], kind="stable")]  # the most contrary first
    if trials.is_size and not bracket:  # the largest size decides, and a long plateau must not delay it
        doubts = np.concatenate([doubts[doubts == 0], doubts[doubts != 0]])
    doubts = doubts[:DOUBTS_PER_ROUND]
    max_shares = np.where(side * z_score[doubts] < 0, 1, DOUBT_SHARE)
    if not bracket or (trials.is_size and side < 0):  # giving up is worse than a long run
        max_shares[:1] = 1
    return doubts[trials.shares[doubts] < max_shares]


def _doubtful_gaps(trials: Trials, bracket: Bracket | None) -> Integers:
    """The trials after which another is wanted: those around the slack's nearest turn towards 0."""
    slack = trials.seen.slack
    turns = np.flatnonzero(outcome.near_misses(slack)) + 1
    if bracket:
        turns = turns[turns <= bracket.first]
    nearest = turns[np.argsort(np.abs(slack[turns]))][:1]
    gaps = [nearest - 1, nearest]
    if not bracket:  # the goal may be met just before the events run out
        gaps.append(np.flatnonzero(np.diff(trials.sides == 0))[:1])
    return np.concatenate(gaps)


def trusted_bracket(trials: Trials) -> Bracket | None:
    """The bracket, if its change is of the right kind and no trial before it leans the other way."""
    bracket = trials.bracket()
    if not bracket or (trials.is_size and trials.first_side < 0):
        return None
    if trials.is_size and trials.probe.is_discrete:  # its teeth are followed later
        return bracket
    start = 0 if trials.is_size else int(np.argmax(trials.sides != 0))
    earlier = trials.seen.z_score[start : bracket.first]
    return None if np.any(trials.first_side * earlier < -LEANING_Z) else bracket


def narrow(trials: Trials) -> bool:
    """Zoom in on the bracket until noise limits it, or nothing lies inside it. True if it holds a jump."""
    max_share = DOUBT_SHARE if trials.probe.is_discrete and not trials.is_size else ZOOM_SHARE
    share = FIRST_SHARE
    while share <= max_share and (bracket := trials.bracket()):
        places = [bracket.first, bracket.last]
        ends, shares = trials.u[places], trials.shares[places]
        inner = trials.grid(ends[0], ends[1], ZOOM_POINTS)[1:-1]
        if not inner.size or np.ptp(ends) < STEP_WIDTH:
            if shares[0] == shares[1]:
                return bracket.last - bracket.first == 1
            share = shares.max()
            inner = ends[shares < share]  # the jump may be one between two samples
        trials.visit(inner, share)
        is_new = np.isin(trials.u.round(PLACE_DECIMALS), inner.round(PLACE_DECIMALS))
        if np.any(trials.sides[is_new] == 0):
            share *= GROWTH
    return False


def why_unsolved(trials: Trials) -> Found:
    """The end of a search that has no bracket to trust, at its best trial."""
    side, seen = trials.first_side, trials.seen
    best = trials.u[outcome.around_best(seen.slack)[0]].item()
    if trials.bracket():
        is_lost_again = trials.is_size and trials.sides[0] < 0
        return trials.found(best, np.nan, Status.NOT_LASTING if is_lost_again else Status.TOO_NOISY)
    is_close = (side * seen.z_score < DECISIVE_Z / 2) & (seen.error < MAX_CLOSE_ERROR)
    is_contrary = side * seen.z_score < 0
    is_unknown = trials.is_size & (side > 0) & (seen.z_score < DECISIVE_Z / 2)  # however few its events
    if not side or np.any(is_close | is_contrary | is_unknown):
        return trials.found(best, np.nan, Status.TOO_NOISY)
    if side > 0:
        return trials.found(trials.low, np.nan, Status.ALWAYS_MET)
    return trials.found(_surely_best(trials), np.nan, Status.NEVER_MET)


def _surely_best(trials: Trials) -> float:
    """The coordinate of the trial whose slack has the highest lower confidence limit.

    The highest slack itself is often the luck of a trial with a handful of events.
    """
    limits = trials.seen.slack - DECISIVE_Z * trials.seen.error
    first, _ = outcome.around_best(np.where(np.isnan(limits), -np.inf, limits))
    return float(trials.u[first])
