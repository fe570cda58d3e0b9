"""Draws of F and chi-square statistics, at a cost that depends on neither the rows nor the predictors.

With fixed predictors, rotate the data so that each coefficient has one coordinate with a standard normal
error, and the true effect lies along the first. The tested coordinates' sum of squares is Wald's statistic;
F divides it by the residual mean square.

With looks, X'X is proportional to the rows, so each batch brings a vector of errors of its own. The pooled
vector is a weighted sum of the old and the new, and their contrast joins the residual sum of squares. Errors
have no preferred direction, so of all the coordinates but the first, only two lengths need be carried.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.families import Point
from simlab.models.generator import THETA, Draws, running_totals
from simlab.numerics.arrays import Floats, Real, floats

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

# The rows of the state after THETA
SIGNAL_ERROR = 1  # the error of the coordinate along the true effect
TESTED_SQUARES = 2  # the sum of squares of the other tested coordinates
KEPT_SQUARES = 3  # that of the errors of the intercept and the kept predictors
RESIDUAL_SQUARES = 4
STATE_ROWS = 5

FEW_DF = 9  # up to here, a product of uniforms is quicker than rejection


@dataclass(frozen=True)
class Sampler:
    """The sampler of one cell. `rows` and `residual_df` are those of its full size, or of some looks.

    Attributes
    ----------
    rows
        All the observations together. The noncentrality is this times theta^2.
    tested_df, residual_df
        The degrees of freedom; the second is infinite for a chi-square.
    wald_per_unit
        What turns x into Wald's statistic.
    """

    rows: Real
    tested_df: int
    residual_df: Real
    wald_per_unit: float

    @property
    def is_studentised(self) -> bool:
        return bool(np.isfinite(self.residual_df).all())

    def draw(self, stream: Stream, theta: Distribution, with_theta: bool) -> Draws:
        """A noncentral chi-square; for an F, over an independent chi-square."""
        from simlab.models.omnibus import kernels  # it loads Numba

        drawn: Floats | None
        if isinstance(theta, Point):
            effect, drawn = theta.loc, theta.draw(stream) if with_theta else None
        else:
            effect = drawn = theta.draw(stream)
        x = _half_wald(stream, self.tested_df, effect * np.sqrt(self.rows))
        if self.is_studentised:
            df = float(self.residual_df)
            kernels.scale_ratio(x, stream.one_gamma(df / 2), df / self.wald_per_unit)
        else:
            x *= 2 / self.wald_per_unit
        return Draws(x, drawn)

    def advance(self, stream: Stream, state: Floats, added: Floats) -> Floats:
        """x[look, replicate] after `added[look]` more rows. It updates the state in place."""
        from simlab.models.omnibus import kernels  # it loads Numba

        looks = added.size
        rows = self.rows + np.zeros(looks)
        shares = added / rows
        wald, between = np.empty((2, looks, stream.size))
        kernels.walk_signal(
            stream.normals(looks), shares, rows, state[THETA], state[SIGNAL_ERROR], wald, between
        )
        if self.tested_df > 1:
            wald += _walk_errors(stream, self.tested_df - 1, shares, state[TESTED_SQUARES], between)
        if self.is_studentised:
            coefficients = round(float(np.max(rows - self.residual_df)))
            _walk_errors(stream, coefficients - self.tested_df, shares, state[KEPT_SQUARES], between)
            gains = _residual_gains(stream, between, added, coefficients)
            wald /= running_totals(gains, state[RESIDUAL_SQUARES])
            wald *= np.reshape(self.residual_df / self.wald_per_unit, (-1, 1))
        else:
            wald /= self.wald_per_unit
        return wald


def _half_wald(stream: Stream, df: int, shift: Real) -> Floats:
    """Half of a chi-square of noncentrality shift^2, for one shift or one for each replicate."""
    from simlab.models.omnibus import kernels  # it loads Numba

    if np.ndim(shift) == 0 and shift == 0:
        return floats(_half_chi_squares(stream, df)[0])
    signal = stream.normal() + shift if np.ndim(shift) else stream.normal(float(shift))
    if df % 2 and df <= FEW_DF:
        kernels.square_and_add_pairs(stream.next_seed(), stream.ids, df // 2, signal[np.newaxis])
        return signal
    halves = floats(_half_chi_squares(stream, df - 1)[0])
    kernels.add_half_squares(signal, halves)
    return halves


def _half_chi_squares(stream: Stream, df: int, rows: int = 1) -> Floats:
    """Half of chi-square variates, as an array [row, replicate]."""
    from simlab.models.omnibus import kernels  # it loads Numba

    if df > FEW_DF:
        return stream.one_gamma(df / 2)[np.newaxis] if rows == 1 else stream.gamma(np.full(rows, df / 2))
    if df % 2:
        halves = stream.normal()[np.newaxis] if rows == 1 else stream.normals(rows)
    else:
        halves = np.zeros((rows, stream.size))
    if df:
        kernels.square_and_add_pairs(stream.next_seed(), stream.ids, df // 2, halves)
    return halves


def _walk_errors(stream: Stream, dimensions: int, shares: Floats, square: Floats, between: Floats) -> Floats:
    """The squared length [look, replicate] of a pooled vector of errors. It updates the last two arrays."""
    from simlab.models.omnibus import kernels  # it loads Numba

    squares = _half_chi_squares(stream, dimensions - 1, shares.size)
    kernels.walk_length(stream.normals(shares.size), squares, shares, square, between)
    return squares


def _residual_gains(stream: Stream, between: Floats, added: Floats, coefficients: int) -> Floats:
    """What each batch adds to the residual sum of squares: a chi-square with a degree of freedom a row.

    It is made, in place, from the contrast `between` the batch and the rows before it, which has one for each
    coefficient. A larger batch adds its own residuals. A smaller one cannot have X'X proportional to the
    whole, and brings the part of the contrast that lies in as many random directions as it has rows. So F
    keeps its exact law at each look.
    """
    if (is_large := added > coefficients).any():
        within = stream.gamma((added[is_large] - coefficients) / 2)
        within *= 2
        for look, own in zip(np.flatnonzero(is_large), within, strict=True):
            between[look] += own
    for look in np.flatnonzero(added < coefficients):
        seen = _half_chi_squares(stream, round(added[look]))[0]
        unseen = _half_chi_squares(stream, coefficients - round(added[look]))[0]
        between[look] *= seen / (seen + unseen)
    return between
