"""Exact gamma, binomial and Poisson variates, by rejection in vectorised passes.

A first pass settles most variates with a cheap squeeze. The rest are packed together for the
full test, and again for each new attempt. Every attempt reads random words of its own, so a
variate depends on the key, its row and its replicate alone.
"""

import math
from collections.abc import Callable

import numpy as np

from simlab.sampling.arrays import Floats, Integers, Unsigned
from simlab.sampling.elementary import Word, exp, horner, log, log1p, normal_pair, unit, word
from simlab.sampling.jit import inline, kernel, template

Attempt = Callable[[Word, int, float, float], float]  # (seed, replicate, two parameters) -> a variate
Scratch = tuple[Unsigned, Integers, Floats, Floats]  # places, ids, parameters, results
PENDING = -1.0  # what an attempt gives in place of a variate that it did not accept
TILE = 2048  # the scratch arrays stay in the first-level cache
SHORT_TILE = 256  # so that most have no variate pending
SMALL_MEAN = 10.0  # transformed rejection holds from here up; below, the cdf is inverted
LEAST_EXPONENT = -690.0  # the compiled `exp` holds no further
LEAST_MASS = 1e-19  # inversion stops at a count as unlikely as this, whatever rounding has left over
_STIRLING = (1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)


@template
def settle(
    quick: Attempt,
    full: Attempt,
    key: Word,
    ids: Integers,
    a: float,
    b: Floats,
    out: Floats,
    scratch: Scratch,
) -> None:
    """Fill `out` by one `quick` attempt for all, then `full` attempts for those that are still pending.

    The parameter `a` is common to the tile, and `b` has a value for each replicate.
    """
    places, packed_ids, packed_b, packed_out = scratch
    seed = word(key, 0)
    waiting = 0
    for j in range(out.size):
        out[j] = quick(seed, ids[j], a, b[j])
        waiting += out[j] < 0
    if waiting:
        waiting = 0
        for j in range(out.size):
            places[np.uint64(waiting)] = j
            waiting += out[j] < 0
    attempt = 0
    while waiting:
        seed = word(key, attempt)
        padded = (waiting + 7) // 8 * 8  # a whole vector costs less than a scalar remainder
        for j in range(padded):
            place = places[min(j, waiting - 1)]
            packed_ids[j], packed_b[j] = ids[place], b[place]
        for j in range(padded):
            packed_out[j] = full(seed, packed_ids[j], a, packed_b[j])
        tried, waiting = waiting, 0
        for j in range(tried):
            out[places[j]] = packed_out[j]
            places[np.uint64(waiting)] = places[j]
            waiting += packed_out[j] < 0
        attempt += 1


@inline
def new_scratch() -> Scratch:
    return np.empty(TILE, np.uint32), np.empty(TILE, np.int64), np.empty(TILE), np.empty(TILE)


@inline
def _gamma_squeeze(z: float, u: float, d: float) -> tuple[float, bool]:
    """The cube v that a normal gives, and whether the squeeze accepts it."""
    y = z * (1 / math.sqrt(9 * d))
    # For y > -1/2 the log acceptance ratio, 3d (log(1 + y) - y + y^2/2 - y^3/3), is >= -1.5 d y^4.
    return (1 + y) * (1 + y) * (1 + y), (y > -0.5) & (u < 1 - 1.5 * d * (y * y) * (y * y))


@inline
def _gamma_accepts(z: float, cube: float, u: float, d: float) -> bool:
    """The exact test."""
    return (cube > 0) & (log(u) < z * z / 2 + d * (1 - cube + log(cube)))


@inline
def _gamma_candidate(seed: Word, i: int, d: float) -> tuple[float, float, float, bool]:
    """Marsaglia and Tsang's normal, its cube v, the uniform that tests it, and the squeeze's verdict."""
    z = normal_pair(log(unit(word(word(seed, 0), i))), word(word(seed, 1), i))[0]
    u = unit(word(word(seed, 2), i))
    cube, squeezed = _gamma_squeeze(z, u, d)
    return z, cube, u, squeezed


@inline
def _gamma_quick(seed: Word, i: int, d: float, _: float) -> float:
    """A gamma variate of shape d + 1/3, if the squeeze accepts it."""
    _z, cube, _u, squeezed = _gamma_candidate(seed, i, d)
    return d * cube if squeezed else PENDING


@inline
def _gamma_full(seed: Word, i: int, d: float, _: float) -> float:
    """A gamma variate of shape d + 1/3, if the exact test accepts it."""
    z, cube, u, _squeezed = _gamma_candidate(seed, i, d)
    return d * cube if _gamma_accepts(z, cube, u, d) else PENDING


@kernel
def fill_gamma(key: int, ids: Integers, shapes: Floats, out: Floats) -> None:
    """Gamma(shape) for each row's shape (Marsaglia and Tsang 2000); a shape of 0 gives 0."""
    scratch, unused = new_scratch(), np.zeros(TILE)
    for row in range(shapes.size):
        shape, seed = shapes[row], word(key, row)
        d = shape + (shape < 1) - 1 / 3
        for start in range(0, ids.size, TILE):
            tile, tile_ids = out[row, start : start + TILE], ids[start : start + TILE]
            settle(_gamma_quick, _gamma_full, seed, tile_ids, d, unused, tile, scratch)
            if shape < 1:  # Gamma(a) = Gamma(a + 1) U^(1/a)
                boost = word(seed, -1)
                for j in range(tile.size):
                    power = log(unit(word(boost, tile_ids[j]))) / shape
                    tile[j] *= exp(max(power, LEAST_EXPONENT)) * (shape > 0)


@kernel
def gamma_from_normals(key: int, ids: Integers, shape: float, z: Floats) -> None:
    """Turn standard normals into gamma variates, in place, by taking them as the first candidates.

    What the squeeze leaves is settled one by one, so this suits large shapes, where that is rare.
    """
    d, first_seed, out = shape - 1 / 3, word(key, 0), np.empty(SHORT_TILE)
    for start in range(0, z.size, SHORT_TILE):
        tile, tile_ids, waiting = z[start : start + SHORT_TILE], ids[start : start + SHORT_TILE], 0
        for j in range(tile.size):
            cube, squeezed = _gamma_squeeze(tile[j], unit(word(first_seed, tile_ids[j])), d)
            out[j] = d * cube if squeezed else PENDING
            waiting += not squeezed
        for j in range(tile.size if waiting else 0):
            if out[j] < 0:
                out[j] = _finish_gamma(key, tile_ids[j], tile[j], d)
        for j in range(tile.size):
            tile[j] = out[j]


@inline
def _finish_gamma(key: int, i: int, z: float, d: float) -> float:
    """The exact test of a first candidate, and then new attempts until one is accepted."""
    u = unit(word(word(key, 0), i))
    cube = _gamma_squeeze(z, u, d)[0]
    variate, attempt = d * cube if _gamma_accepts(z, cube, u, d) else PENDING, 0
    while variate < 0:
        attempt += 1
        variate = _gamma_full(word(key, attempt), i, d, 0.0)
    return variate


@inline
def _stirling_error(k: float) -> float:
    """log k! - ((k + 1/2) log(k + 1) - (k + 1) + log(2 pi) / 2), within 2e-11."""
    x = 1 / (k + 1)
    error = x * horner(x * x, _STIRLING)
    error = 0.08106146679532726 if k == 0 else error
    error = 0.04134069595540929 if k == 1 else error
    error = 0.02767792568499834 if k == 2 else error
    return 0.02079067210376509 if k == 3 else error


@inline
def _hat(seed: Word, i: int, a: float, b: float, centre: float) -> tuple[float, float, float]:
    """Hormann's candidate, its uniform's distance from the ends, and the uniform that tests it."""
    u = unit(word(word(seed, 0), i)) - 0.5
    gap = 0.5 - abs(u)
    return np.floor((2 * a / gap + b) * u + centre), gap, unit(word(word(seed, 1), i))


@inline
def _binomial_hat(n: float, p: float) -> tuple[float, float, float]:
    """The constants a and b of BTRS, and the sd."""
    sd = math.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * sd
    return -0.0873 + 0.0248 * b + 0.01 * p, b, sd


@inline
def binomial_quick(seed: Word, i: int, n: float, p: float) -> float:
    """A binomial count, if the squeeze accepts it; 0 where the mean is left to inversion."""
    a, b, _ = _binomial_hat(n, p)
    k, gap, v = _hat(seed, i, a, b, n * p + 0.5)
    k = k if (gap >= 0.07) & (v * b <= 0.92 * b - 4.2) else PENDING
    return k if n * p >= SMALL_MEAN else 0.0


@inline
def binomial_full(seed: Word, i: int, n: float, p: float) -> float:
    """A binomial count, if the exact test accepts it."""
    a, b, sd = _binomial_hat(n, p)
    k, gap, v = _hat(seed, i, a, b, n * p + 0.5)
    m = np.floor((n + 1) * p)
    log_mass_over_mode = (
        (n - m + 0.5) * log1p((k - m) / (n - k + 1))
        - (m + 0.5) * log1p((k - m) / (m + 1))
        + (k - m) * log(p * (n - k + 1) / ((1 - p) * (k + 1)))
        + (_stirling_error(m) + _stirling_error(n - m))
        - (_stirling_error(k) + _stirling_error(n - k))
    )
    height = v * (2.83 * b + 5.1) * sd * gap * gap / (b * (a + b * gap * gap))
    return k if (k >= 0) & (k <= n) & (log(height) <= log_mass_over_mode) else PENDING


@inline
def _poisson_hat(mean: float) -> tuple[float, float]:
    """The constants a and b of PTRS."""
    b = 0.931 + 2.53 * math.sqrt(mean)
    return -0.059 + 0.02483 * b, b


@inline
def _poisson_quick(seed: Word, i: int, n: float, rate: float) -> float:
    """A Poisson count, if the squeeze accepts it; 0 where the mean is left to inversion."""
    a, b = _poisson_hat(n * rate)
    k, gap, v = _hat(seed, i, a, b, n * rate + 0.43)
    k = k if (gap >= 0.07) & (v * (b - 2) <= 0.9277 * (b - 2) - 3.6224) else PENDING
    return k if n * rate >= SMALL_MEAN else 0.0


@inline
def _poisson_full(seed: Word, i: int, n: float, rate: float) -> float:
    """A Poisson count, if the exact test accepts it."""
    mean = n * rate
    a, b = _poisson_hat(mean)
    k, gap, v = _hat(seed, i, a, b, mean + 0.43)
    excess = k + 1 - mean
    log_mass = excess - (k + 0.5) * log1p(excess / mean) - _stirling_error(k)
    height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (gap * gap) + b)
    accepted = (k >= 0) & (log(height * math.sqrt(2 * math.pi * mean)) <= log_mass)
    return k if accepted else PENDING


@inline
def _invert_small(seed: Word, ids: Integers, n: float, rates: Floats, binomial: float, out: Floats) -> None:
    """Count up through the cdf where the mean is small; `binomial` is 1, or 0 for Poisson."""
    left, mass, odds = np.empty(out.size), np.empty(out.size), np.empty(out.size)
    for j in range(out.size):
        odds[j] = rates[j] / (1 - binomial * rates[j])
        mass[j] = exp(max(n * (log1p(-rates[j]) if binomial else -rates[j]), LEAST_EXPONENT))
        left[j] = unit(word(seed, ids[j])) if n * rates[j] < SMALL_MEAN else 0.0
    k, moving = 0, 1
    while moving:
        factor, moving = (n - binomial * k) / (k + 1), 0
        k += 1
        for j in range(out.size):
            left[j] -= mass[j]
            mass[j] *= odds[j] * factor
            step = (left[j] > 0) & ((mass[j] > LEAST_MASS) | (k == 1))
            out[j] += step
            moving += step


@template
def _fill_counts(
    quick: Attempt,
    full: Attempt,
    binomial: float,
    key: int,
    ids: Integers,
    ns: Floats,
    theta: Floats,
    out: Floats,
) -> None:
    """Fill `out[row, replicate]` with counts: by rejection, or by inversion where the mean is small.

    A binomial chance above 1/2 is folded, so that the failures are drawn.
    """
    scratch, folded = new_scratch(), np.empty(TILE)
    for row in range(ns.size):
        n, seed = ns[row], word(key, row)
        for start in range(0, ids.size, TILE):
            tile, tile_ids = out[row, start : start + TILE], ids[start : start + TILE]
            rates, small = theta[start : start + TILE], 0
            for j in range(tile.size):
                folded[j] = min(rates[j], 1 - rates[j]) if binomial else rates[j]
                small += n * folded[j] < SMALL_MEAN
                tile[j] = 0
            if small < tile.size:
                settle(quick, full, seed, tile_ids, n, folded, tile, scratch)
            if small:
                _invert_small(word(seed, -1), tile_ids, n, folded, binomial, tile)
            for j in range(tile.size):
                tile[j] = tile[j] if folded[j] == rates[j] else n - tile[j]


@kernel
def fill_binomial(key: int, ids: Integers, trials: Floats, chances: Floats, out: Floats) -> None:
    """Binomial(trials[row], chances[j]) by BTRS (Hormann 1993, J. Stat. Comput. Simul. 46)."""
    _fill_counts(binomial_quick, binomial_full, 1.0, key, ids, trials, chances, out)


@kernel
def fill_poisson(key: int, ids: Integers, exposures: Floats, rates: Floats, out: Floats) -> None:
    """Poisson(exposures[row] x rates[j]) by PTRS (Hormann 1993, Insurance Math. Econom. 12)."""
    _fill_counts(_poisson_quick, _poisson_full, 0.0, key, ids, exposures, rates, out)
