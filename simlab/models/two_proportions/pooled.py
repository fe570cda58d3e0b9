"""Kernels that take two groups' successes to their score and their row in a table of verdicts.

Sizes and looks are one number, or one for each replicate. This imports Numba, so only
simulations may import it.
"""

from typing import Any

import numpy as np
from numba import extending, types
from numpy.typing import NDArray

from simlab.models.two_proportions import formulas
from simlab.models.two_proportions.table import CONTROL, TREATED
from simlab.numerics.arrays import Codes, Floats, Integers, Real, Whole
from simlab.sampling.elementary import U, log
from simlab.sampling.jit import inline, kernel

SPACING, NODES = 0.02, 2500  # in the pooled log odds, from -25 to 25
EDGES = 11  # `look_up` is written out for these 12 intervals: 4 groups of 3
_score = inline(formulas.pooled_score)


def _at(values: Any, j: Any) -> Any:
    """Replicate j's value, or the one that all share."""
    return values[j] if isinstance(values, np.ndarray) else values


@extending.overload(_at, strict=False, jit_options={"forceinline": True})  # type: ignore[untyped-decorator]
def _compiled_at(values: Any, j: Any) -> Any:
    return (lambda values, j: values[j]) if isinstance(values, types.Array) else (lambda values, j: values)


@kernel
def fill_scores(first: Floats, second: Floats, n: Real, n2: Real, out: Floats) -> None:
    """The pooled z statistic of each replicate."""
    for j in range(out.size):
        out[j] = _score(first[j], second[j], _at(n, j), _at(n2, j))


def scores(x: Floats, n: Real, n2: Real) -> Floats:
    """The same from the successes [group, replicate]."""
    out = np.empty(x.shape[1])
    fill_scores(x[CONTROL], x[TREATED], n, n2, out)
    return out


@kernel
def fill_gaps(first: Floats, second: Floats, size: Real, look: Whole, out: NDArray[np.uint32]) -> None:
    """look x NODES + the node below each pooled log odds; the outermost gaps take what lies beyond."""
    for j in range(out.size):
        total = first[j] + second[j]
        position = log((total + 1e-100) / (_at(size, j) - total + 1e-100)) * (1 / SPACING) + NODES // 2
        out[j] = np.int32(min(max(position, 0.0), NODES - 1.0)) + np.int32(_at(look, j) * NODES)


@kernel
def look_up(
    score: Floats, gaps: NDArray[np.uint32], rows: Integers, edges: Floats, answers: Codes, out: Codes
) -> None:
    """The answer for each score's interval among the EDGES sorted edges in its gap's row.

    `tally.locate_in_rows` takes rows of any width, but needs separate passes for the row and the answer.
    """
    for j in range(out.size):
        x, row = score[j], U(rows[gaps[j]])
        row = row if row < U(len(edges)) else U(0)  # another thread has added it since
        i = U(3) * (U(x >= edges[row, 2]) + U(x >= edges[row, 5]) + U(x >= edges[row, 8]))
        out[j] = answers[row, i + U(x >= edges[row, i]) + U(x >= edges[row, i + U(1)])]
