"""Exact curves through the cells of a sweep: worked out at each of their points, and never interpolated."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from simlab.numerics.arrays import Floats
from simlab.results.reading import Results
from simlab.results.schemas import Columns

KEPT_LINES = 64  # the figures of a report draw many measures along the same lines
RELATIVE_ERROR, ABSOLUTE_ERROR = 1e-6, 1e-12  # allowed between a curve and the stored values

Along = Callable[[str, str, tuple[float, ...], bool], tuple[Floats, Columns] | None]
_ALONG: WeakKeyDictionary[Results, Along] = WeakKeyDictionary()


class Curve(NamedTuple):
    """An exact value at close places along the x axis."""

    at: Floats
    exact: Floats


def exact_curve(results: Results, cells: pd.DataFrame, x: str, column: str, is_log: bool) -> Curve | None:
    """The curve of an exact column; None if it cannot be worked out, or misses a stored value.

    Parameters
    ----------
    results, cells
        Some results, and rows of their summary that differ in `x` alone.
    x, column
        The columns along the two axes.
    is_log
        Whether the x axis has a log scale.
    """
    cells, role = cells.sort_values(x), results.details.roles.get(x)
    swept, stored = cells[x].to_numpy(float), cells[column].to_numpy(float)
    if role is None or role.key is None or len(cells) < 2 or np.isnan(stored).all():
        return None
    found = _along(results)(str(cells["cell"].iloc[0]), role.key, tuple(swept), is_log and swept[0] > 0)
    if found is None or (values := found[1].get(column)) is None:
        return None
    at = found[0]
    exact = np.broadcast_to(np.asarray(values, float), at.shape)
    at_swept = exact[np.searchsorted(at, swept)]
    agrees = np.allclose(at_swept, stored, RELATIVE_ERROR, ABSOLUTE_ERROR, equal_nan=True)
    return Curve(at, exact) if agrees else None


def _along(results: Results) -> Along:
    """`Between.along` for these results, which remembers its latest answers."""
    if results not in _ALONG:
        from simlab.runner.between import Between  # other figures need not wait for the models' imports

        between = Between(results.details.experiment)
        _ALONG[results] = lru_cache(KEPT_LINES)(
            lambda cell, key, swept, is_log: between.along(cell, key, np.array(swept), is_log)
        )
    return _ALONG[results]
