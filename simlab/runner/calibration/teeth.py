"""The measures of a discrete test are a saw in n, so a goal that is met can be lost again."""

from collections.abc import Callable

import numpy as np

from simlab.models.base import Model
from simlab.numerics.batch import Real

MOST_WINDOWS = 40


def past_the_teeth(model: Model, n: float, most: float, unmet: Callable[[Real], Real], points: int) -> float:
    """The least size from n up that is followed by a whole span of teeth which meet the goal, or NaN.

    `unmet` says which of some rising sizes miss the goal; it is given at most `points` at a time.
    """
    variance, checked = min(model.null, max(1 - model.null, 0) or 1), n - 1
    for _ in range(MOST_WINDOWS):
        last = min(np.round(n + 20 + 3 * np.sqrt(n / variance) + 3 / variance), most)
        if last <= checked:
            return n
        steps = np.arange(min(last - checked, points))  # every size, or more of the near ones
        sizes = checked + 1 + steps + np.round((last - checked - steps.size) * (steps / points) ** 4)
        if not (missed := sizes[unmet(sizes)]).size:
            return n
        if missed[-1] >= most:
            break
        n, checked = missed[-1] + 1, last
    return np.nan
