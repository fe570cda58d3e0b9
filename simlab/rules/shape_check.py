"""Cut points, compared with the direct verdicts where the rule or the model is from outside the package.

A condition with the wrong shape would give wrong counts, and exact values that agree with them.
"""

import numpy as np

from simlab.errors import InputError
from simlab.models.test import AxisToData
from simlab.numerics.arrays import Floats, Integers
from simlab.numerics.batch import pick
from simlab.numerics.roots import Axis
from simlab.rules.base import Rule
from simlab.verdicts import CutPoints

CHECKED_MEMBERS = 8
# In standard errors from H0. The steps are uneven, so that no point lies on a round threshold.
GRID = 0.003 + 1.01 * np.sinh(np.linspace(-3.2, 3.2, 81))
NUDGE = 1e-3  # how far from each cut point its two sides are tried, in standard errors


def checked_cuts(rule: Rule, size: int, axis: Axis, to_data: AxisToData | None = None) -> CutPoints:
    """`Rule.search_cuts`, which is refused if the rule's own verdicts contradict it."""
    cuts = rule.search_cuts(size, axis, to_data)
    if not size or (rule.is_built_in() and rule.analyst.model.is_built_in()):
        return cuts
    members, at = _trial_points(cuts, size, axis)
    own, x = rule.take(members), to_data(members, at) if to_data else at
    if (wrong := np.flatnonzero(own.judge(x) != cuts.take(members).classify(at))).size:
        raise InputError(
            f"the rule `{rule.name}` has no cut points under model `{own.analyst.model.name}`: at a "
            f"statistic of {at[wrong[0]]:.4g} its verdict is not the one that the `shape` of its "
            "conditions implies (or `symmetric`, if one claims it)",
            rule.school,
        )
    return cuts


def _trial_points(cuts: CutPoints, size: int, axis: Axis) -> tuple[Integers, Floats]:
    """For a few members: a grid around H0, and both sides of each cut point."""
    chosen = np.unique(np.linspace(0, size - 1, CHECKED_MEMBERS).astype(np.int64))
    centre, scale, low, high = (pick(value, chosen) + np.zeros(chosen.size) for value in axis[:4])
    own_cuts = np.array(cuts.take(chosen))
    below, above = (axis.step, 0.0) if axis.step else (NUDGE * scale, NUDGE * scale)
    at = np.concatenate([centre + scale * GRID[:, None], own_cuts - below, own_cuts + above])
    at = np.round(at) if axis.step else at
    is_on_axis = np.isfinite(at) & (at >= low) & (at <= high)
    return np.broadcast_to(chosen, at.shape)[is_on_axis], at[is_on_axis]
