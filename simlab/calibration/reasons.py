"""Why a cell has no solution, in words."""

import numpy as np

from simlab.calibration.outcome import Solutions, Status
from simlab.calibration.scale import Scale
from simlab.numerics.arrays import Floats
from simlab.spec.goal import Goal

REASONS = {
    Status.NEVER_MET: (
        "No {key} from {low} to {high} gives {goal}; the best is {measure} = {best}, at {key} = {at}."
    ),
    Status.ALWAYS_MET: (
        "The goal is met everywhere, so there is nothing to solve. Every {key} from {low} to {high} gives "
        "{goal}; {measure} is {best} at {key} = {at}."
    ),
    Status.NOT_LASTING: (
        "The goal {goal} is met at some {key}, such as {at} ({measure} = {best}), but does not stay met up "
        "to {high}."
    ),
    Status.NO_MINIMUM: (
        "{measure} has no minimum between {key} = {low} and {high}: it is least, {best}, towards {key} = "
        "{at}."
    ),
    Status.FLAT_MINIMUM: (
        "{measure} has no single minimum: it is flat, at {best}, for {key} from {flat_from} to {flat_to}."
    ),
    Status.NO_CROSSING: (
        "The goal {goal} does not fix {key}: at {key} = {at} the measure jumps or stops being defined, "
        "and it crosses the goal nowhere else."
    ),
    Status.LEVELS_OFF: (
        "The goal {goal} does not fix {key}: near {key} = {at} the measure has levelled off at the goal, "
        "and differs from it by no more than rounding. Move the goal a little."
    ),
    Status.UNSETTLED: (
        "The draws did not settle on one {key} that gives {goal}: {measure} is about {best} at {key} = {at}. "
        "Raise `replicates`, or solve for one key at a time."
    ),
    Status.TOO_NOISY: (
        "The draws cannot tell whether any {key} gives {goal}: {measure} is about {best} at {key} = {at}. "
        "Raise `replicates`."
    ),
}


def why_unsolved(goal: Goal, scale: Scale, found: Solutions, best: Floats) -> list[str | None]:
    """The reason for each cell; None where it is solved. `best` is the measure where its search ended."""
    reasons: list[str | None] = [None] * found.status.size
    ends = scale.value(scale.low), scale.value(scale.high)
    numbers = {
        "low": np.minimum(*ends),
        "high": np.maximum(*ends),
        "best": best,
        "at": found.value,
        "flat_from": found.flat_from,
        "flat_to": found.flat_to,
    }
    for cell in np.flatnonzero(found.status != Status.SOLVED):
        texts = {name: _text(values[cell]) for name, values in numbers.items()}
        template = REASONS[found.status[cell]]
        reasons[cell] = template.format(key=goal.solve, goal=goal, measure=goal.measures[0], **texts)
    return reasons


def _text(value: float) -> str:
    return "undefined" if np.isnan(value) else f"{value:.4g}"
