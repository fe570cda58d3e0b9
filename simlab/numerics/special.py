"""Special functions that SciPy lacks, or that lose their digits there at large n."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from simlab.numerics.arrays import Floats, Real, floats
from simlab.numerics.batch import NumericalError, masked

LOG_ROOT_TWO_PI: float = 0.5 * np.log(2 * np.pi)
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188)
# Laplace's expansion of log(integral of r^(k-1) exp(a r - r^2 / 2) dr) in log r, about the mode m.
# Term j is a polynomial in w = m^2 / (m^2 + k), lowest power first, over (m^2 + k)^j.
_LAPLACE = (
    (1 / 12, 1 / 12, 5 / 6),
    (0, 0, 0, -5 / 2, 5),
    (-1 / 360, -1 / 120, -1 / 60, -1 / 36, 157 / 12, -745 / 12, 1105 / 18),
    (0, 0, 0, 0, 0, -189 / 2, 3041 / 4, -3415 / 2, 1130),
)
_STIRLING_FROM = 15
_TERMS_DROP_AT = (2e3, 3e4)  # degrees of freedom; from each, one more term of the expansion is under 1e-13
_LAPLACE_FROM = 40  # degrees of freedom; the expansion is within 1e-9 from here
_SERIES_FROM, _MAX_TERMS = 25, 60  # from this c on, the series of 2F1 needs fewer terms even at z = 1


def _polynomial(x: Real, coefficients: Sequence[float]) -> Real:
    """A polynomial's value by Horner's rule, from its coefficients with the lowest power first.

    NumPy's `polyval` allocates twice for each term, and this is the integrator's inner loop.
    """
    total = x * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        if coefficient:
            total += coefficient
        total *= x
    return total + coefficients[0]


def stirling_error(a: Real) -> Floats:
    """log Gamma(a) - ((a - 1/2) log a - a + log sqrt(2 pi)), as in Loader (2000)."""
    direct = special.gammaln(a) - (a - 0.5) * np.log(a) + a - LOG_ROOT_TWO_PI
    return np.where(a < _STIRLING_FROM, direct, _polynomial(1 / (a * a), _STIRLING) / a)


def log_cosh(x: Real) -> Floats:
    """log cosh x, with its relative accuracy kept near 0."""
    return floats(np.log1p(2 * np.sinh(x / 2) ** 2))


def log_chi_tilt(a: Real, k: Real) -> Floats:
    """log E exp(a R) - a^2 / 2, for R chi-distributed with a whole number k of degrees of freedom."""
    result = _laplace_tilt(a, np.maximum(k, _LAPLACE_FROM))
    if np.all(k >= _LAPLACE_FROM):
        return result
    result = np.array(result)
    for rising in (True, False):
        chosen = np.broadcast_to((k < _LAPLACE_FROM) & ((a >= 0) == rising), result.shape)
        if chosen.any():
            climb = _tilt_upwards if rising else _tilt_downwards
            result[chosen] = climb(masked(a, chosen), masked(k, chosen) if np.ndim(k) else k)
    return result


def _laplace_tilt(a: Real, k: Real) -> Floats:
    """`log_chi_tilt` by Laplace's expansion, for large k."""
    terms = len(_LAPLACE) - int(np.searchsorted(_TERMS_DROP_AT, np.min(k)))

    def corrections(square: Real) -> Real:
        inverse = 1 / (square + k)
        w = square * inverse
        total: Real = 0.0
        for coefficients in reversed(_LAPLACE[:terms]):
            total = (total + _polynomial(w, coefficients)) * inverse
        return total + 0.5 * np.log(inverse)

    root_k = np.sqrt(k)
    log_mode = np.arcsinh(a / (2 * root_k))
    mode = root_k * np.exp(log_mode)
    return floats(k * (log_mode + a / (2 * mode)) + (corrections(mode * mode) - corrections(k)))


def _log_chi_norm(k: Real) -> Floats:
    """log of the integral of r^(k-1) exp(-r^2 / 2) dr over r > 0."""
    return floats((k / 2 - 1) * np.log(2) + special.gammaln(k / 2))


def _tilt_upwards(a: Real, k: Real) -> Floats:
    """`log_chi_tilt` for small k and a >= 0, by I(k + 2) = a I(k + 1) + k I(k), which is stable upwards."""
    first = np.sqrt(2 * np.pi) * special.ndtr(a)
    ratio, unit = a + np.exp(-a * a / 2) / first, 1 + a
    for j in range(1, int(np.max(k))):
        first = first * np.where(j < k, ratio / unit, 1.0)
        ratio = a + j / ratio
    return floats(np.log(first) + (k - 1) * np.log(unit) - _log_chi_norm(k))


def _tilt_downwards(a: Real, k: Real) -> Floats:
    """`log_chi_tilt` for small k and a < 0, where the same recurrence is stable downwards."""
    top, above = (_laplace_tilt(a, j) + _log_chi_norm(j) for j in (_LAPLACE_FROM, _LAPLACE_FROM + 1))
    # Far out, the two logs are huge and their difference is lost; the limit of the ratio serves.
    ratio = np.where(a > -1e3, np.exp(above - top), _LAPLACE_FROM / -a)
    product, unit = np.ones_like(a), 1 - a
    for j in range(_LAPLACE_FROM - 1, int(np.min(k)) - 1, -1):
        ratio = j / (ratio - a)
        product *= np.where(j >= k, ratio * unit, 1.0)
    return floats(top - np.log(product) + (_LAPLACE_FROM - k) * np.log(unit) - _log_chi_norm(k))


def hypergeometric(a: float, b: float, c: Real, z: Real) -> Floats:
    """2F1(a, b; c; z) for small a and b and 0 <= z <= 1. SciPy's overflows at large c."""
    shape = np.broadcast_shapes(np.shape(c), np.shape(z))
    term, total, large_c = np.ones(shape), np.ones(shape), np.maximum(c, _SERIES_FROM)
    for j in range(_MAX_TERMS):
        term *= z * ((a + j) * (b + j) / ((large_c + j) * (j + 1)))
        total += term
        if not np.any(np.abs(term) > 1e-17):
            break
    else:
        raise NumericalError("the hypergeometric series did not converge")
    small = np.broadcast_to(c < _SERIES_FROM, shape)
    total[small] = special.hyp2f1(a, b, masked(c, small), masked(z, small))
    return total


def bivariate_normal(h: Real, k: Real, rho: Real, root: Real) -> Floats:
    """P(X < h, Y < k) at correlation rho, with root = sqrt(1 - rho^2), by Owen's (1956) T function."""
    if np.all(np.isinf(k)):
        return floats(special.ndtr(h) * (k > 0))
    h, k = (np.where(value == 0, 1e-150, np.clip(value, -1e3, 1e3)) for value in (h, k))
    wedges = special.owens_t(h, (k - rho * h) / (h * root)) + special.owens_t(k, (h - rho * k) / (k * root))
    return floats((special.ndtr(h) + special.ndtr(k) - (h * k < 0)) / 2 - wedges)
