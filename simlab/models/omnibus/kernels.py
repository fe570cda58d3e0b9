"""Compiled steps of the F and chi-square samplers. `drawing` explains the laws."""

import math

import numpy as np

from simlab.sampling.arrays import Floats, Integers
from simlab.sampling.elementary import log, multiply_add, unit, word
from simlab.sampling.jit import inline, kernel

TILE = 1024


@kernel
def square_and_add_pairs(key: int, ids: Integers, pairs: int, z: Floats) -> None:
    """Turn each `z[row, replicate]` into half the sum of its square and those of some pairs of new normals.

    Half the squares of a pair are exponential, so all the pairs give -log of a product of uniforms.
    """
    product = np.empty(TILE)
    for row in range(z.shape[0]):
        for start in range(0, ids.size, TILE):
            tile, tile_ids = z[row, start : start + TILE], ids[start : start + TILE]
            product[:] = 1.0
            for pair in range(pairs):
                seed = word(word(key, row), pair)
                for j in range(tile.size):
                    product[j] *= unit(word(seed, tile_ids[j]))
            for j in range(tile.size):
                tile[j] = multiply_add(0.5 * tile[j], tile[j], -log(product[j]))


@kernel
def add_half_squares(z: Floats, total: Floats) -> None:
    """Add z^2 / 2 to each total."""
    for j in range(total.size):
        total[j] = multiply_add(0.5 * z[j], z[j], total[j])


@kernel
def scale_ratio(numerator: Floats, denominator: Floats, factor: float) -> None:
    """Turn each numerator into factor x numerator / denominator."""
    for j in range(numerator.size):
        numerator[j] *= factor / denominator[j]


@inline
def _pool(old: float, new: float, share: float) -> tuple[float, float]:
    """Rotate two standard errors into their pooled one, and their contrast, which is independent of it.

    `share` is the part of all the rows that the new error rests on.
    """
    old_weight, new_weight = math.sqrt(1 - share), math.sqrt(share)
    return multiply_add(old_weight, old, new_weight * new), multiply_add(new_weight, old, -old_weight * new)


@kernel
def walk_signal(
    z: Floats, shares: Floats, rows: Floats, theta: Floats, error: Floats, explained: Floats, between: Floats
) -> None:
    """Follow the coordinate along the true effect, through some looks.

    Parameters
    ----------
    z
        [look, replicate]: each batch's standard normal error.
    shares, rows
        [look]: the part of the rows that is new, and their number.
    theta
        Each replicate's effect size.
    error
        Each replicate's pooled error. It is updated.
    explained, between
        [look, replicate]: they receive the square of the coordinate, and of the contrast.
    """
    for look in range(shares.size):
        share, root = shares[look], math.sqrt(rows[look])
        new, square, gap = z[look], explained[look], between[look]
        for j in range(error.size):
            pooled, contrast = _pool(error[j], new[j], share)
            coordinate = multiply_add(root, theta[j], pooled)
            error[j], square[j], gap[j] = pooled, coordinate * coordinate, contrast * contrast


@kernel
def walk_length(z: Floats, half_rest: Floats, shares: Floats, square: Floats, between: Floats) -> None:
    """Follow the squared length of a vector of pure errors, through some looks.

    Parameters
    ----------
    z
        [look, replicate]: each batch's error along the vector so far.
    half_rest
        [look, replicate]: half the sum of squares of its errors in the other directions.
        It is overwritten by the vector's squared length.
    shares
        [look]: the part of the rows that is new.
    square
        Each replicate's squared length so far. It is updated.
    between
        [look, replicate]: the squared length of the contrast is added to it.
    """
    for look in range(shares.size):
        share, new, other, gap = shares[look], z[look], half_rest[look], between[look]
        for j in range(square.size):
            pooled, contrast = _pool(math.sqrt(square[j]), new[j], share)
            rest = 2 * other[j]
            gap[j] += multiply_add(contrast, contrast, (1 - share) * rest)
            square[j] = other[j] = multiply_add(pooled, pooled, share * rest)
