"""The F test of some terms of a linear model beside others, by Householder's QR decomposition.

With the columns in the order intercept, kept, tested, outcome, the last column of R splits the outcome's
sum of squares: no sum is found as a difference (Golub and Van Loan, Matrix Computations, section 5.3).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from simlab.data.groups import listed, quoted
from simlab.data.summary import ROUNDING
from simlab.errors import InputError
from simlab.numerics.arrays import Floats, Integers

BLOCK_ROWS = 4096  # the design matrix is never held whole
LEAST_SHARE = 1e-6  # of the greatest coefficient, for a column to be named as part of a dependence


@dataclass(frozen=True)
class Variable:
    """A column of the table, coded for a design matrix.

    Attributes
    ----------
    coding
        For numbers, a row for each observation; for categories, a row for each level.
    levels
        For categories, the level of each observation.
    rounding
        How far rounding may have moved a coded value.
    """

    coding: Floats
    levels: Integers | None
    rounding: float

    @classmethod
    def of_numbers(cls, values: Floats) -> "Variable":
        """Centred, and scaled by a power of 2. Neither changes F, and after them no digits are lost."""
        scale = math.ldexp(1, math.frexp(np.ptp(values))[1])
        centred = (values - values.mean()) / scale
        return cls(centred[:, None], None, ROUNDING * float(np.abs(values).max()) / scale)

    @classmethod
    def of_categories(cls, levels: Integers, count: int) -> "Variable":
        """As contrasts that sum to zero: each level against the last."""
        return cls(np.vstack([np.eye(count - 1), -np.ones(count - 1)]), levels, ROUNDING)

    def block(self, rows: slice) -> Floats:
        """Its columns of the design matrix, for some rows."""
        return self.coding[rows if self.levels is None else self.levels[rows]]


class CodedTerm(NamedTuple):
    """A variable, or the interaction of several."""

    name: str
    variables: Sequence[Variable]

    @property
    def df(self) -> int:
        """The number of its coefficients."""
        return math.prod(variable.coding.shape[1] for variable in self.variables)

    def block(self, rows: slice) -> Floats:
        """Each product of one column from each variable, for some rows."""
        return reduce(_products, (variable.block(rows) for variable in self.variables))


def _products(first: Floats, second: Floats) -> Floats:
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)


def f_statistic(
    outcome: CodedTerm, tested: Sequence[CodedTerm], kept: Sequence[CodedTerm], rows: int
) -> float:
    """F for adding the `tested` terms to an intercept and the `kept` ones. There must be rows to spare."""
    terms = [*kept, *tested, outcome]
    triangle = _triangular_factor(terms, rows)
    _check_independent(triangle, terms, rows)
    tested_df = sum(term.df for term in tested)
    residual_df = rows - (len(triangle) - 1)
    explained = np.sum(triangle[-1 - tested_df : -1, -1] ** 2)
    return float(explained / tested_df / (triangle[-1, -1] ** 2 / residual_df))


def _triangular_factor(terms: Sequence[CodedTerm], rows: int) -> Floats:
    """R of the intercept and the terms, updated with one block of rows at a time."""
    triangle = np.empty((0, 1 + sum(term.df for term in terms)))
    for start in range(0, rows, BLOCK_ROWS):
        blocks = [term.block(slice(start, start + BLOCK_ROWS)) for term in terms]
        design = np.hstack([np.ones((len(blocks[0]), 1)), *blocks])
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, design]), mode="r"))
    return triangle


def _check_independent(triangle: Floats, terms: Sequence[CodedTerm], rows: int) -> None:
    """Refuse the first column that those before it give, to within the rounding of them all."""
    owners = np.repeat(np.arange(len(terms)), [term.df for term in terms])
    of_terms = np.array([sum(variable.rounding for variable in term.variables) for term in terms])
    # The decomposition's own error grows with the rows: for categories it reaches 1e-13 at a million.
    rounding = np.append(0, of_terms[owners]) + ROUNDING * math.sqrt(rows)
    inverse = np.zeros_like(triangle)  # of the columns that have passed
    for column in range(len(triangle)):
        coefficients = inverse[:column, :column] @ triangle[:column, column]
        noise = rounding[column] + np.abs(coefficients) @ rounding[:column]
        if abs(triangle[column, column]) <= noise * math.sqrt(rows):
            sizes = np.abs(coefficients[1:])
            involved = np.unique(owners[: column - 1][sizes > LEAST_SHARE * sizes.max(initial=0)])
            raise _dependence(terms, owners[column - 1], involved)
        inverse[: column + 1, column] = np.append(-coefficients, 1) / triangle[column, column]


def _dependence(terms: Sequence[CodedTerm], dependent: int, involved: Integers) -> InputError:
    name = quoted(terms[dependent].name)
    others = listed([terms[place].name for place in involved if place != dependent]) or "the intercept"
    if dependent == len(terms) - 1:
        return InputError(
            f"the fit is perfect: the outcome {name} can be worked out from {others}, "
            "which leaves no error to judge an effect by",
            "data",
        )
    return InputError(
        f"{name} is collinear with {others}, so their effects cannot be told apart: remove one", "data"
    )
