"""The models' likelihoods and tails in mpmath, straight from their definitions, for very large samples."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import mpmath as mp
import numpy as np

DIGITS = 40  # a log likelihood is near 1e13, and 1e-12 of it is wanted
GAUSS_RULE = list(zip(*np.polynomial.legendre.leggauss(20), strict=True))


def integral(function, ends):
    """By Gauss's 20-point rule between each pair of neighbouring ends."""
    return mp.fsum(
        (high - low) / 2 * weight * function(low + (high - low) / 2 * (1 + mp.mpf(node)))
        for low, high in pairwise(ends)
        for node, weight in GAUSS_RULE
    )


def tail_area(log_density, start, mode, sd, upward):
    """The area above or below `start` of a nearly normal density."""
    side = 1 if start > mode else -1
    length = sd / (1 + abs(start - mode) / sd / 3)
    ends = [start + side * length * k for k in (0, 2, 5, 12)]
    outer = abs(integral(lambda x: mp.exp(log_density(x)), ends))
    return outer if upward == (side > 0) else 1 - outer


@dataclass(frozen=True)
class Z:
    n: float
    null = 0.25

    def keys(self):
        return {"model": "z", "n": self.n, "theta0": self.null, "sigma": 2}

    @property
    def error(self):
        """The standard error under H0."""
        return 2 / mp.sqrt(self.n)

    def data(self, x):
        return {"statistic": x}

    def statistic(self, errors):
        """The x that lies so many standard errors from H0."""
        return errors

    def estimate(self, x):
        return self.null + x * self.error

    def log_likelihood(self, x, theta):
        return -((x - (theta - self.null) / self.error) ** 2) / 2

    def tail(self, x, theta, upward):
        """P(X >= x), or P(X <= x)."""
        return mp.ncdf(((theta - self.null) / self.error - x) * (1 if upward else -1))


class T(Z):
    """t = (Z + theta / error) / S, where df S^2 is chi-square."""

    null = 0.0

    def keys(self):
        return {"model": "t", "n": self.n}

    @property
    def df(self):
        return self.n - 1

    @property
    def error(self):
        return 1 / mp.sqrt(self.n)

    def log_likelihood(self, x, theta):
        """The mean over S of S phi(x S - shift), by Laplace's method, which errs by 1 / df."""
        df, shift, x = mp.mpf(self.df), theta / self.error, mp.mpf(x)
        total = df + x * x
        s = (x * shift + mp.sqrt((x * shift) ** 2 + 4 * df * total)) / (2 * total)
        return df * (mp.log(s) - s * s / 2) - (x * s - shift) ** 2 / 2 - mp.log(df / (s * s) + total) / 2

    def tail(self, x, theta, upward):
        side, shift = 1 if upward else -1, theta / self.error
        return mp.fsum(weight * mp.ncdf(side * (shift - x * s)) for s, weight in _chi_grid(self.df))


@cache
def _chi_grid(df):
    """Values of S and their weights, for the trapezoid rule."""
    values = [1 + k * mp.mpf(0.75) / mp.sqrt(2 * df) for k in range(-14, 15)]
    heights = [mp.exp((df - 1) * mp.log(s) - df * (s * s - 1) / 2) for s in values]
    return [(s, height / mp.fsum(heights)) for s, height in zip(values, heights, strict=True)]


class TwoSampleT(T):
    def keys(self):
        return {"model": "two-sample-t", "n": self.n, "n2": self.n / 4}

    @property
    def df(self):
        return self.n + self.n / 4 - 2

    @property
    def error(self):
        return mp.sqrt(5 / mp.mpf(self.n))


class Correlation(T):
    def keys(self):
        return {"model": "correlation", "n": self.n}

    def estimate(self, x):
        return x / mp.sqrt(self.n - 2 + mp.mpf(x) ** 2)

    def _log_density(self, r, rho):
        """Hotelling (1953), with two terms of the series 2F1; the next is 1 / n^2."""
        n, rho = mp.mpf(self.n), mp.mpf(rho)
        return (
            mp.log((n - 2) / mp.sqrt(2 * mp.pi) * (1 + (1 + rho * r) / (8 * n - 4)))
            + _log_gamma(n - 1)
            - _log_gamma(n - 0.5)
            + (n - 1) / 2 * mp.log(1 - rho * rho)
            + (n - 4) / 2 * mp.log(1 - r * r)
            - (n - 1.5) * mp.log(1 - rho * r)
        )

    def log_likelihood(self, x, theta):
        return self._log_density(self.estimate(x), theta)

    def tail(self, x, theta, upward):
        return tail_area(lambda r: self._log_density(r, theta), self.estimate(x), theta, self.error, upward)


_log_gamma = cache(mp.loggamma)


class Poisson(Z):
    null = 0.3

    def keys(self):
        return {"model": "poisson", "n": self.n, "theta0": self.null}

    @property
    def error(self):
        return mp.sqrt(mp.mpf(self.null) / self.n)

    def data(self, x):
        return {"count": x}

    def statistic(self, errors):
        return round(self.n * float(self.null + errors * self.error))

    def estimate(self, x):
        return mp.mpf(x) / self.n

    def log_likelihood(self, x, theta):
        x, mean = mp.mpf(x), self.n * mp.mpf(theta)
        return x * mp.log(mean) - mean - _log_gamma(x + 1)

    def _log_slope(self, x, theta):
        """The derivative of P(X >= x) in theta is x / theta times P(X = x), for both counts."""
        return mp.log(x / theta) + self.log_likelihood(x, theta)

    def tail(self, x, theta, upward):
        x, theta = x if upward else x + 1, mp.mpf(theta)
        return tail_area(lambda at: self._log_slope(x, at), theta, self.estimate(x), self.error, not upward)


class Binomial(Poisson):
    def keys(self):
        return {"model": "binomial", "n": self.n, "theta0": self.null}

    @property
    def error(self):
        return mp.sqrt(self.null * (1 - mp.mpf(self.null)) / self.n)

    def data(self, x):
        return {"successes": x}

    def log_likelihood(self, x, theta):
        x = mp.mpf(x)
        ways = _log_gamma(self.n + 1) - _log_gamma(x + 1) - _log_gamma(self.n - x + 1)
        return ways + x * mp.log(theta) + (self.n - x) * mp.log(1 - mp.mpf(theta))


class RareBinomial(Binomial):
    null = 2e-4


MODELS = (Z, T, TwoSampleT, Correlation, Binomial, RareBinomial, Poisson)
